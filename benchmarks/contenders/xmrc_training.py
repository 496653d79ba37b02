"""What `spacy xmrc train` does between loading and saving, tokenising included."""

from pathlib import Path

import torch
from worker import Job, Work, serve

from spacy_xmrc.data.dataset import read_dataset
from spacy_xmrc.pipeline.api import get_answerer
from spacy_xmrc.training.loop import Trainer
from spacy_xmrc.training.recipe import Recipe


def prepare(job: Job) -> Work:
    recipe = Recipe.load(None, job["overrides"], model=job["model"])
    answerer = get_answerer(recipe.create_pipeline(torch.device(job["device"])))
    passages = read_dataset(Path(job["data"])).passages

    def work() -> dict[str, float]:
        Trainer(answerer, passages, recipe, Path(job["scratch"])).run()
        return {"count": len(job["windows"])}

    return work


if __name__ == "__main__":
    serve(prepare)
