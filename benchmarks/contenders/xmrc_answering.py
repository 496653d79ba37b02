"""spacy-xmrc from text to answers, through `nlp.pipe` or through `ask`."""

import time
from collections.abc import Iterator
from typing import Any

from spacy.tokens import Doc
from worker import Job, Work, pairs, serve

import spacy_xmrc
from spacy_xmrc.pipeline.api import get_answerer


def prepare(job: Job) -> Work:
    gpu_id = -1 if job["device"] == "cpu" else 0
    nlp = spacy_xmrc.load(job["model"], gpu_id=gpu_id)
    spacy_xmrc.ask(nlp, "Who won?", "Bo won.")
    encoder: Any = get_answerer(nlp).reader.encoder
    logits, passes = encoder.compute_logits, []

    def timed_logits(batch: Any) -> Any:
        started = time.perf_counter()
        result = logits(batch)
        passes.append(time.perf_counter() - started)
        return result

    encoder.compute_logits = timed_logits

    def docs() -> Iterator[Doc]:
        for text, questions in job["passages"]:
            doc = nlp.make_doc(text)
            doc._.questions = questions
            yield doc

    def work() -> dict[str, float]:
        passes.clear()
        if job.get("ask"):
            count = len([spacy_xmrc.ask(nlp, question, text) for question, text in pairs(job)])
        else:
            count = sum(len(doc._.answers) for doc in nlp.pipe(docs()))
        # A GPU computes after the call has returned, so there its time says nothing.
        return {"count": count} | ({"encoder_seconds": sum(passes)} if gpu_id < 0 else {})

    return work


if __name__ == "__main__":
    serve(prepare)
