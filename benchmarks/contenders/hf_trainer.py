"""transformers' Trainer, for one epoch on windows that are already tokenised."""

import transformers
from worker import Job, Work, serve


def prepare(job: Job) -> Work:
    tokenizer = transformers.AutoTokenizer.from_pretrained(job["model"])
    padding = {"padding": "max_length", "max_length": 384} if job["padded"] else {}
    arguments = transformers.TrainingArguments(
        job["scratch"],
        num_train_epochs=1,
        save_strategy="no",
        report_to="none",
        use_cpu=job["device"] == "cpu",
        **job["arguments"],
    )
    trainer = transformers.Trainer(
        transformers.AutoModelForQuestionAnswering.from_pretrained(job["model"]),
        arguments,
        data_collator=transformers.DataCollatorWithPadding(tokenizer, **padding),
        train_dataset=job["windows"],
    )

    def work() -> dict[str, float]:
        trainer.train()
        return {"count": len(job["windows"])}

    return work


if __name__ == "__main__":
    serve(prepare)
