import random

import pytest

from spacy_xmrc.data.formats.writers import write_passages
from spacy_xmrc.records import Answer, Item, Passage, Question

from ..conftest import FAST_TRAINING_OPTIONS, run_xmrc
from ..tiny import CITIES, FILLERS, NAMES

WHO, WHERE = "Who won?", "Where is it?"


def generate_passages(count, seed, question=WHO, answerable=True):
    """Each passage names a winner and a city, but an unanswerable one omits the one asked for."""
    rng = random.Random(seed)
    passages = []
    for index in range(count):
        name, city = rng.choice(NAMES), rng.choice(CITIES)
        facts = {WHO: f"{name} won.", WHERE: f"It is in {city}."}
        sentences = [fact for asked, fact in facts.items() if answerable or asked != question]
        sentences += rng.choices(FILLERS, k=rng.randint(1, 3))
        text = " ".join(rng.sample(sentences, len(sentences)))
        answer = name if question == WHO else city
        start = text.find(answer)
        answers = (Answer(answer, start, start + len(answer)),) if answerable else ()
        passages.append(Passage(text, (Item(Question(question, f"{seed}-{index}"), answers),)))
    return passages


def write_data(path, passages):
    write_passages(passages, path)
    return path


@pytest.fixture(scope="session")
def abstaining_model(tmp_path_factory, encoder_path):
    """A pipeline with no answerability head, which has learned `WHO` and decides on its score."""
    directory = tmp_path_factory.mktemp("abstaining")
    paths = {
        name: write_data(
            directory / f"{name}.json",
            generate_passages(count, seed) + generate_passages(count, seed + 1, answerable=False),
        )
        for name, count, seed in (("train", 100, 0), ("dev", 40, 2))
    }
    options = ["--training.max_epochs", 6, "--components.xmrc_qa.model.freeze_embeddings", "false"]
    data = ["--train", paths["train"], "--dev", paths["dev"]]
    run_xmrc(
        "train", directory / "run", *data, "--from", encoder_path, *FAST_TRAINING_OPTIONS, *options
    )
    return directory / "run/model-best"
