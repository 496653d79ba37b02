"""A transformers encoder alone, on windows that are already tokenised and on the device."""

import torch
import transformers
from worker import Job, Work, pairs, serve


def prepare(job: Job) -> Work:
    model = transformers.AutoModelForQuestionAnswering.from_pretrained(
        job["model"], dtype=job["dtype"]
    )
    model.to(job["device"]).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(job["model"])
    questions, texts = map(list, zip(*pairs(job), strict=True))
    cutting = {"truncation": "only_second", "max_length": 384, "stride": 128}
    windows = tokenizer(questions, texts, return_overflowing_tokens=True, **cutting)["input_ids"]
    padding = {"padding": "max_length", "max_length": 384} if job["padded"] else {}
    windows.sort(key=len)
    size = job["batch_size"]
    batches = [
        tokenizer.pad({"input_ids": windows[start : start + size]}, return_tensors="pt", **padding)
        for start in range(0, len(windows), size)
    ]
    batches = [batch.to(job["device"]) for batch in batches]

    @torch.inference_mode()
    def work() -> dict[str, float]:
        logits = [model(**batch).start_logits for batch in batches]
        logits[-1].cpu()  # waits for a GPU
        return {"count": len(questions)}

    return work


if __name__ == "__main__":
    serve(prepare)
