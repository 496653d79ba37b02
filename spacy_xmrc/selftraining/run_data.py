"""The data sets of a self-training run, and the examples that a round makes of them."""

import random
from collections.abc import Sequence
from typing import NamedTuple

from ..console import msg
from ..data.overlap import find_overlap, remove_shared_passages
from ..data.split import split_by_article
from ..errors import InputError
from ..evaluation.metrics import Benchmark
from ..records import Passage, count_questions, filter_questions, iter_items, sample_passages
from ..storage.fingerprint import FingerprintInput
from ..training.holdout import remove_dev_passages
from ..training.recipe import SelftrainSection

# A tenth of the source is set aside, within these bounds: fewer questions would say nothing.
_MIN_HOLDOUT_SIZE, _MAX_HOLDOUT_SIZE = 100, 1000


class RunData(NamedTuple):
    """source: labelled questions in another language, to replay and, if asked, to train on first.

    gold: a few labelled questions in the target language.
    first_labels: round 1's, if already made; not used with gold answers.
    held_out: answerable source questions that no reader of the run trains on.
    """

    pool: Sequence[Passage]
    source: Sequence[Passage] = ()
    trains_source: bool = True
    gold: Sequence[Passage] = ()
    dev: Benchmark | None = None
    first_labels: Sequence[Passage] | None = None
    held_out: Benchmark | None = None

    def prepare_for_training(self, settings: SelftrainSection) -> "RunData":
        """With no gold answer in the pool, and nothing to train on that also scores."""
        _check_labels(self.first_labels or (), self.pool)
        gold, labels, source = self.gold, self.first_labels, self.source
        if gold and labels:
            msg.info("Round 1's labels will be made again, once the gold answers are learned")
            labels = None
        pool = remove_dev_passages([passage.remove_labels() for passage in self.pool], self.dev)
        if self.dev is not None:
            labels = labels and remove_shared_passages(labels, self.dev.passages)
            gold = gold and remove_dev_passages(gold, self.dev, "gold")
            source = source and remove_dev_passages(source, self.dev, "source")
        gold = filter_questions(gold, lambda item: item.is_trainable)
        pool = _remove_gold_questions(pool, gold)
        if not count_questions(pool):
            raise InputError("Every target question has a gold answer. Use spacy xmrc train.")
        source, held_out = _split_holdout(source) if settings.guard else (source, None)
        return RunData(pool, source, self.trains_source, gold, self.dev, labels, held_out)

    @property
    def dev_scoring(self) -> str | None:
        """The dev set's schemes and languages: its signature without the package version."""
        return self.dev.signature.partition("|version:")[0] if self.dev else None

    def list_fingerprint_inputs(self, dev_signature: str | None) -> list[FingerprintInput]:
        """The order is part of the stored fingerprints."""
        held_out, dev = (own.passages if own else None for own in (self.held_out, self.dev))
        source = (self.source, str(self.trains_source), held_out)
        return [self.pool, self.gold, self.first_labels, *source, dev_signature, dev]

    def build_examples(
        self, labels: Sequence[Passage], settings: SelftrainSection, rng: random.Random
    ) -> list[Passage]:
        examples = list(labels)
        label_count = sum(item.is_trainable for item in iter_items(labels))
        if self.source and (replay_count := round(settings.replay * label_count)):
            examples += sample_passages(self.source, replay_count, seed=rng.getrandbits(32))
        if settings.noise is None:
            return examples
        return [settings.noise(p, i, rng) for p in examples for i in p.items if i.is_trainable]


def _check_labels(labels: Sequence[Passage], pool: Sequence[Passage]) -> None:
    if any(item.gold_texts is not None for item in iter_items(labels)):
        raise InputError("The labels hold gold answers. Give those as --gold.")
    known = {passage.text for passage in pool}
    if any(passage.text not in known for passage in labels):
        raise InputError("The labels are for other passages than the target's. Label it again.")


def _remove_gold_questions(
    passages: Sequence[Passage], gold: Sequence[Passage]
) -> Sequence[Passage]:
    """A prediction for a question that has a gold answer could only contradict it."""
    if not gold:
        return passages
    answered = set(find_overlap(passages, gold).questions)
    return filter_questions(passages, lambda item: item.question.id not in answered)


def _split_holdout(source: Sequence[Passage]) -> tuple[Sequence[Passage], Benchmark | None]:
    size = count_questions(source)
    if size < 10 * _MIN_HOLDOUT_SIZE or len({passage.text for passage in source}) < 10:
        return source, None
    fraction = min(0.1, _MAX_HOLDOUT_SIZE / size)
    kept, holdout = split_by_article(source, dev_fraction=fraction, seed=0, use_titles=False)
    answerable = filter_questions(holdout, lambda item: item.gold_texts)
    if not answerable:
        return source, None
    msg.info(f"Setting {count_questions(holdout)} source questions aside, to notice any forgetting")
    return kept, Benchmark(answerable)
