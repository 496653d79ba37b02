"""The readers of a self-training run, trained when they are needed and not on disk."""

import gc
import random
from collections.abc import Sequence
from pathlib import Path

import torch
from spacy.language import Language

from ..console import msg
from ..distributed import process_group
from ..errors import InputError
from ..pipeline.api import get_answerer
from ..pipeline.component import QuestionAnswerer
from ..pipeline.model_card import record_training
from ..reader.answerability_head import add_head, has_head
from ..records import Passage
from ..training.abstention_drift import DriftCorrector
from ..training.loop import Trainer
from ..training.recipe import Recipe
from ..training.scoring import calibrate_and_score
from .pseudo_labelling import add_sampled_variants
from .round_result import START_ROUND
from .run_data import RunData
from .run_directory import LABELS_FILE, RunDirectory, get_round_directory


class RoundModels:
    """Member 0 is the reader, and the others are its partners.

    Training on demand is all there is to resuming, to pruning, and to never training a partner
    that no later round needs.
    """

    def __init__(
        self,
        directory: RunDirectory,
        names: Sequence[str],
        data: RunData,
        recipe: Recipe,
        device: torch.device,
    ) -> None:
        self._directory, self._names, self._data = directory, names, data
        self._recipe, self._device = recipe, device

    def load_teachers(self, number: int) -> list[QuestionAnswerer]:
        """The reader and the partners of this round."""
        members = range(len(self._names))
        for member in members:  # first, so that no teacher takes up memory in training
            self.ensure_saved(number, member)
        return [get_answerer(self.load(number, member)) for member in members]

    def ensure_saved(self, number: int, member: int = 0) -> None:
        if self._is_unchanged(number, member) or self._directory.has_model(number, member):
            return
        if member:
            msg.info(f"Training the partner {self._names[member]}")
        else:
            msg.info(f"The reader of round {number} is not on disk, so it is trained again")
        nlp = self.train(number, member)
        if self._data.dev is not None and not member:
            calibrate_and_score(nlp, self._data.dev)
        self._directory.save_model(number, member, nlp)

    def train(self, number: int, member: int = 0) -> Language:
        """A fresh copy of round 0's reader, trained on the round's labels and any gold answers."""
        data, settings = self._data, self._recipe.selftrain
        if number == START_ROUND:
            return self.create_pipeline(self._names[member])
        if number:
            self.ensure_saved(0, member)
            nlp = self.load(0, member)
            examples = self._build_examples(number, member, get_answerer(nlp))
        else:
            nlp = self.create_pipeline(self._names[member])
            examples = list(data.source) if data.trains_source and not member else []
        if examples or data.gold:
            answerer = get_answerer(nlp)
            gold = add_sampled_variants(data.gold, answerer, settings)
            # A partner never decides whether to abstain.
            drift = DriftCorrector(answerer, () if member else data.pool)
            path, is_round = self._directory.path, number > 0
            Trainer(answerer, examples, self._recipe, path, gold, is_round=is_round).run()
            drift.correct()
            partners = self._names[1:] if number else ()
            record_training(nlp, examples, () if number else gold, partners=partners)
        return nlp

    def load(self, number: int, member: int = 0) -> Language:
        if self._is_unchanged(number, member):
            return self.create_pipeline(self._names[member])
        saved = self._directory.get_model_path(number, member)
        nlp = self.create_pipeline(
            saved if process_group.is_main_process() else self._names[member]
        )
        reader = get_answerer(nlp).reader
        reader.metadata = process_group.compute_on_main_process(lambda: reader.metadata)
        network = reader.require_torch().network
        if process_group.compute_on_main_process(lambda: has_head(network)) and not has_head(
            network
        ):
            add_head(network)
        process_group.broadcast_tensors(network.parameters())
        return nlp

    def create_pipeline(self, weights: str | Path) -> Language:
        gc.collect()  # a pipeline has reference cycles, and may hold gigabytes of optimiser state
        return self._recipe.create_pipeline(self._device, weights=weights)

    def _is_unchanged(self, number: int, member: int) -> bool:
        """In round 0, a partner trains only on gold answers."""
        return bool(member and not number and not self._data.gold)

    def _build_examples(self, number: int, member: int, student: QuestionAnswerer) -> list[Passage]:
        labels = self._directory.read_labels(number)
        if labels is None:
            path = get_round_directory(self._directory.path, number)
            raise InputError(f"{path / LABELS_FILE} is missing. Delete {path} to run it again.")
        settings = self._recipe.selftrain
        if student.reader.metadata.translation:  # which is of whole passages
            settings = settings.model_copy(update={"noise": None})
        rng = random.Random(f"{self._recipe.seed} {number} {member}")
        return self._data.build_examples(labels, settings, rng)
