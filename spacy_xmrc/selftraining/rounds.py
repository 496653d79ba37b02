"""Self-training: each round's readers label the pool for fresh copies of the first."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch
from spacy.language import Language

from ..console import msg
from ..distributed import process_group
from ..pipeline.api import get_answerer
from ..pipeline.model_card import get_base_model, get_public_name
from ..records import Answer, Passage, count_questions
from ..storage.fingerprint import hash_inputs
from ..storage.guard import OutputGuard
from ..training.recipe import Recipe
from ..training.scoring import calibrate_and_score
from . import diagnostics
from .pseudo_labelling import LabelCounts, PseudoLabeller
from .released_runs import check_released_run
from .round_models import RoundModels
from .round_result import START_ROUND, RoundResult, get_round_name
from .run_data import RunData
from .run_directory import (
    BEST_SPANS_FILE,
    DEV_FILE,
    LABELS_FILE,
    METRICS_FILE,
    PREDICTIONS_FILE,
    PROBE_FILE,
    RunDirectory,
)
from .teachers import create_teacher, get_teacher_names


class SelfTrainer:
    """The constructor checks the inputs, the models and `out`; `run` does the long work."""

    def __init__(
        self, out: Path, data: RunData, recipe: Recipe, device: torch.device, guard: OutputGuard
    ) -> None:
        self._data = data = data.prepare_for_training(recipe.selftrain)
        self._settings = recipe.selftrain
        nlp = recipe.create_pipeline(device)
        reader = get_answerer(nlp).reader
        self.device_name = reader.require_torch().describe_runtime()
        trains_round_0 = data.gold or (data.source and data.trains_source)
        if not trains_round_0:
            reader.require_trained()
        scores_start = trains_round_0 and reader.metadata.trained and data.dev is not None
        self._round_numbers = range(START_ROUND if scores_start else 0, self._settings.rounds + 1)
        self.partners = get_teacher_names(nlp, recipe)
        names = [recipe.model, *self.partners]
        models = [reader.compute_fingerprint()]
        models += [_compute_teacher_fingerprint(name, recipe, device) for name in self.partners]
        key = hash_inputs("", *models, recipe.key, *data.list_fingerprint_inputs(data.dev_scoring))
        process_group.require_same_fingerprint(key)
        check_released = partial(
            check_released_run,
            out,
            recipe=recipe,
            data=data,
            model_names=names,
            model_fingerprints=models,
        )
        self._directory = RunDirectory(out, key, self._round_numbers, guard, check_released)
        self._models = RoundModels(self._directory, names, data, recipe, device)
        self._results: dict[int, RoundResult] = {}
        self._about = {
            "model": get_base_model(nlp),
            "partners": list(map(get_public_name, self.partners)),
            "pool_questions": count_questions(data.pool),
            "gold_questions": count_questions(data.gold),
            "scheme": data.dev and data.dev.scheme,
        }

    def run(self, *, prune: bool = False) -> tuple[list[RoundResult], RoundResult]:
        """Every round, after the starting model if it was scored, and the one in `model-best`."""
        with self._directory.acquire_lock(member_count=1 + len(self.partners)):
            for number in self._round_numbers:
                msg.divider(get_round_name(number, has_gold=bool(self._data.gold)))
                result = self._resume_round(number) or self._run_round(number)
                self._results[number] = result
                self._print_result(result)
                self._remove_unneeded_models(number, prune)
                if result.ends_run:
                    break
            results, best = list(self._results.values()), self._select_best()
            if not self._directory.is_published(best.number):
                self._models.ensure_saved(best.number)
            self._directory.publish(results, best, self._about)
        return results, best

    def _run_round(self, number: int) -> RoundResult:
        """Label, train, score, save."""
        self._directory.begin_round(number)
        result = self._label_pool(number) if number > 0 else RoundResult(number)
        if not result.ends_run:
            is_saved = self._directory.has_model(number)
            nlp = self._models.load(number) if is_saved else self._models.train(number)
            result = self._diagnose(self._score(result, nlp), nlp)
            if not is_saved:
                self._directory.save_model(number, 0, nlp)
        self._directory.finish_round(result)
        return result

    def _resume_round(self, number: int) -> RoundResult | None:
        result = self._directory.read_result(number)
        # A run of no rounds computed no diagnostics.
        if result is None or (
            not number and self._is_guarded and "length" not in result.diagnostics
        ):
            return None
        msg.info("Kept from an earlier run with the same inputs and settings")
        return result

    def _select_best(self) -> RoundResult:
        accepted = [result for result in self._results.values() if not result.problem]
        if self._data.dev is None:
            return accepted[-1]
        # Of equal rounds `max` keeps the first. The starting model wins only if it beats them all.
        return max(accepted, key=lambda result: (result.f1 or 0.0, result.number != START_ROUND))

    def _remove_unneeded_models(self, latest: int, prune: bool) -> None:
        best = self._select_best().number
        if START_ROUND in self._results and best != START_ROUND:
            self._directory.remove_model(START_ROUND)
        for number in range(1, latest):
            for member in range(1 + len(self.partners)):
                if member or (prune and number != best):
                    self._directory.remove_model(number, member)

    def _label_pool(self, number: int) -> RoundResult:
        labels, reason = self._directory.read_labels(number), "as an earlier run left them"
        if labels is None:
            labels, reason = self._create_labels(number)
            self._directory.save_passages(number, LABELS_FILE, labels)
        label_counts = LabelCounts(labels)
        msg.text(label_counts.describe(reason))
        previous_count = self._results[number - 1].label_count or 0
        if not label_counts.kept_count:
            problem = f"it kept no label: {reason}"
        elif self._is_guarded and label_counts.kept_count < previous_count / 2:
            problem = f"its labels fell from {previous_count} to {label_counts.kept_count}"
        else:
            problem = ""
        return RoundResult(number, label_counts.kept_count, problem=problem, ends_run=bool(problem))

    def _create_labels(self, number: int) -> tuple[Sequence[Passage], str]:
        """The pool with its labels, and why there are not more."""
        if number == 1 and self._data.first_labels is not None:
            return self._data.first_labels, "taken from the labels file"
        labeller = PseudoLabeller(self._models.load_teachers(number - 1), self._settings, number)
        return list(
            labeller(self._data.pool, self._directory.checkpoint_stem)
        ), labeller.rule_description

    def _score(self, result: RoundResult, nlp: Language) -> RoundResult:
        if self._data.dev is None:
            return result
        predictions, metrics, best_spans = calibrate_and_score(nlp, self._data.dev)
        if not result.number:
            self._directory.save_passages(0, DEV_FILE, self._data.dev.passages)
        self._directory.write_json(result.number, BEST_SPANS_FILE, best_spans)
        self._directory.write_json(result.number, PREDICTIONS_FILE, predictions)
        self._directory.write_json(result.number, METRICS_FILE, metrics)
        languages = {lang: own["f1"] for lang, own in metrics.get("languages", {}).items()}
        return result._replace(em=metrics["em"], f1=metrics["f1"], languages=languages)

    @property
    def _is_guarded(self) -> bool:
        """A dev set is a better test than any diagnostic."""
        return self._settings.guard and self._settings.rounds > 0 and self._data.dev is None

    def _diagnose(self, result: RoundResult, nlp: Language) -> RoundResult:
        if result.number == START_ROUND:  # diagnostics are relative to round 0
            return result
        answerer = get_answerer(nlp)
        current: dict[str, float] = {}
        if self._is_guarded:
            questions = diagnostics.sample_probe_questions(self._data.pool)
            spans, attempted = diagnostics.run_probe(answerer, questions)
            if not result.number:
                all_spans = [spans, *self._probe_partners(questions)]
                self._directory.write_json(0, PROBE_FILE, all_spans)
            stored = self._directory.read_json(0, PROBE_FILE)
            first_spans = [[span and Answer(*span) for span in own] for own in stored]
            current |= diagnostics.compute_pool_diagnostics(spans, attempted, first_spans)
        if self._data.held_out is not None:
            current["source_f1"] = diagnostics.compute_source_f1(answerer, self._data.held_out)
        baseline = self._results[0].diagnostics if result.number else current
        collapse = diagnostics.detect_collapse(current, baseline)
        problem = collapse or diagnostics.detect_source_regression(current, baseline)
        return result._replace(diagnostics=current, problem=problem, ends_run=bool(collapse))

    def _probe_partners(self, questions: Sequence[Passage]) -> list[diagnostics.Spans]:
        partners = (get_answerer(self._models.create_pipeline(name)) for name in self.partners)
        return [diagnostics.run_probe(partner, questions)[0] for partner in partners]

    def _print_result(self, result: RoundResult) -> None:
        first = self._results[self._round_numbers[0]]
        if result.em is not None and result.f1 is not None:
            line = f"Dev EM {result.em:.2f}, F1 {result.f1:.2f}"
            if result is not first and first.em is not None and first.f1 is not None:
                baseline = "the starting model" if first.number == START_ROUND else "round 0"
                em_gain, f1_gain = result.em - first.em, result.f1 - first.f1
                line += f" (against {baseline}: EM {em_gain:+.2f}, F1 {f1_gain:+.2f})"
            msg.text(line)
        if result.problem:
            outcome = "ends the run" if result.ends_run else "cannot be model-best"
            msg.warn(f"Round {result.number} {outcome}, since {result.problem}")


def _compute_teacher_fingerprint(name: str, recipe: Recipe, device: torch.device) -> str:
    reader = get_answerer(create_teacher(name, recipe, device)).reader
    reader.require_torch()
    return reader.compute_fingerprint()
