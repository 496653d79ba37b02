"""transformers 4.57's question answering pipeline, the last release that has one."""

import transformers
from worker import Job, Work, pairs, serve


def prepare(job: Job) -> Work:
    options = {"device": job["device"], "dtype": job.get("dtype", "float32")}
    answer = transformers.pipeline("question-answering", job["model"], **options)
    inputs = [{"question": question, "context": text} for question, text in pairs(job)]
    answer(question="Who won?", context="Bo won.")

    def work() -> dict[str, float]:
        answer(inputs)
        return {"count": len(inputs)}

    return work


if __name__ == "__main__":
    serve(prepare)
