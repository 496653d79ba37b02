"""Haystack's extractive reader."""

from haystack import Document
from haystack.utils import ComponentDevice
from haystack_integrations.components.readers.transformers import TransformersExtractiveReader
from worker import Job, Work, pairs, serve


def prepare(job: Job) -> Work:
    device = ComponentDevice.from_str(job["device"])
    reader = TransformersExtractiveReader(job["model"], device=device, top_k=1)
    reader.warm_up()
    reader.run("Who won?", [Document(content="Bo won.")])

    def work() -> dict[str, float]:
        answers = [reader.run(question, [Document(content=text)]) for question, text in pairs(job)]
        return {"count": len(answers)}

    return work


if __name__ == "__main__":
    serve(prepare)
