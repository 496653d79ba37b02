"""Build the training files of both readers. They depend only on the sources and the seed."""

from collections.abc import Iterator
from pathlib import Path
from random import Random

from spacy_xmrc.console import msg
from spacy_xmrc.data.formats.writers import write_passages
from spacy_xmrc.storage.guard import OutputGuard

from .document_augmentation import augment_documents, generate_cross_document_questions
from .examples import Example, build_examples, group_into_passages
from .holdout import Holdout
from .passage_augmentation import augment_passages, generate_near_misses, mix_languages
from .sources import NATIVE_SETS, SQUAD1, SQUAD2, TRANSLATIONS, Sources

# The large reader trains on the first file. It labels the third into base/teacher.json.gz, and
# the base reader then trains on the directory base/.
CORPUS_FILES = ("large.json.gz", "base/gold.json.gz", "unlabelled.json.gz")
# Each draw is one epoch's worth of examples, with augmentations of its own.
_DRAW_COUNT = 3


class _ExampleSampler:
    def __init__(self, sources: Sources) -> None:
        holdout = Holdout(sources)
        squad1, squad2 = map(holdout.read_training_passages, (SQUAD1, SQUAD2))
        self._english = {
            item.question.id: example
            for passage in [*squad1, *squad2]
            for item in passage.items
            for example in build_examples([passage._replace(items=(item,))])
        }
        self._translations = [sources.read(name) for name in TRANSLATIONS]
        self._example_sets = [
            build_examples(squad1),
            # SQuAD 1.1 dev already has the answerable questions.
            [example for example in build_examples(squad2) if not example.answers],
            *(build_examples(holdout.read_training_passages(name)) for name in NATIVE_SETS),
        ]
        self._documents = holdout.read_training_documents()

    def _sample_example_sets(self, rng: Random) -> list[list[Example]]:
        mixed = [list(mix_languages(t, self._english, rng)) for t in self._translations]
        return self._example_sets + mixed

    def sample_labelled(self, rng: Random) -> Iterator[Example]:
        for examples in self._sample_example_sets(rng):
            yield from augment_passages(examples, rng)
        yield from augment_documents(self._documents, rng)

    def sample_unlabelled(self, rng: Random) -> Iterator[Example]:
        for examples in self._sample_example_sets(rng):
            yield from generate_near_misses(examples, rng)
        yield from generate_cross_document_questions(self._documents, rng)


def build_corpus(sources: Sources, seed: int) -> tuple[list[Example], list[Example], list[Example]]:
    """The examples of each of CORPUS_FILES."""
    sampler, rng = _ExampleSampler(sources), Random(seed)
    labelled = [example for _ in range(_DRAW_COUNT) for example in sampler.sample_labelled(rng)]
    base_gold, unlabelled = [], list(sampler.sample_unlabelled(rng))
    # In expectation, this equals a loss that is half gold and half the teacher's on every example.
    for example in labelled:
        if rng.random() < 0.5:
            base_gold.append(example)
        else:
            unlabelled.append(example._replace(answers=None, kind=None))
    return labelled, base_gold, unlabelled


def write_corpus(sources: Sources, output_directory: Path, seed: int) -> None:
    paths = [output_directory / name for name in CORPUS_FILES]
    guard = OutputGuard("starter data")
    guard.check_files(*paths)
    corpus = build_corpus(sources, seed)
    with guard.write_files(*paths) as staged_paths:
        for examples, path in zip(corpus, staged_paths, strict=True):
            id_prefix = path.name.split(".")[0] + "-"
            write_passages(group_into_passages(examples, id_prefix), path)
    for examples, path in zip(corpus, paths, strict=True):
        unanswerable_count = sum(example.answers == () for example in examples)
        msg.good(f"Wrote {len(examples)} examples to {path} ({unanswerable_count} unanswerable)")
