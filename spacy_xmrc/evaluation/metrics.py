"""Score predictions against gold passages."""

from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import version

from ..errors import InputError
from ..records import Passage, filter_questions, iter_items
from ..text.language_tags import get_base_language
from ..text.languages import detect_passage_languages
from . import squad2
from .metric_types import Metrics, ScoreDifference
from .schemes import get_default_scheme, get_scheme
from .scores import (
    UNTYPED,
    QuestionScore,
    compare_scores,
    compute_breakdown,
    compute_group_metrics,
    summarize_scores,
)


class Benchmark:
    """The gold-labelled questions of `passages`, with a scoring scheme per language.

    The constructor validates the data and `scheme`, so call it before any long computation.
    """

    def __init__(self, passages: Sequence[Passage], *, scheme: str | None = None) -> None:
        self.scheme = scheme = None if scheme == "auto" else scheme
        self._known_ids = {item.question.id for item in iter_items(passages)}
        self.passages = filter_questions(passages, lambda item: item.gold_texts is not None)
        if not self.passages:
            raise InputError(
                "There is nothing to score: no question has a gold answer. "
                "Predictions and pseudo-labels do not count as gold."
            )
        self.question_ids = [str(item.question.id) for item in iter_items(self.passages)]
        self._languages = detect_passage_languages(self.passages, trust_stated=scheme is not None)
        has_unanswerable = any(item.gold_texts == () for item in iter_items(self.passages))
        self._scheme_names = {
            lang: scheme or get_default_scheme(lang, has_unanswerable=has_unanswerable)
            for lang in sorted(set(self._languages))
        }
        self._schemes = {lang: get_scheme(name, lang) for lang, name in self._scheme_names.items()}

    @property
    def signature(self) -> str:
        """The settings that must be equal for two scores to be comparable."""
        schemes = ",".join(self._scheme_names.values())
        return f"scheme:{schemes}|lang:{','.join(self._schemes)}|version:{version('spacy-xmrc')}"

    def score_questions(self, predictions: Iterable[str | None]) -> list[QuestionScore]:
        """One prediction per question of `self.passages`; a missing one, `None`, scores 0."""
        questions = ((n, item) for n, passage in enumerate(self.passages) for item in passage.items)
        scores = []
        for (index, item), text in zip(questions, predictions, strict=True):
            lang, references = self._languages[index], item.gold_texts or ()
            em, f1 = (0.0, 0.0) if text is None else self._schemes[lang].score(text, references)
            question_lang = item.question.lang
            if (
                question_lang not in (None, self.passages[index].lang)
                and get_base_language(question_lang or "") != lang
            ):
                lang = f"{lang}/{question_lang}"
            question_id = str(item.question.id)
            # To `squad2`, "the" is an empty answer.
            outcome = (bool(references), bool(text) and (bool(references) or not em), em, f1)
            scores.append(
                QuestionScore(question_id, index, lang, *outcome, item.kind, item.twin_of)
            )
        return scores

    def compute_metrics(
        self,
        predictions: Mapping[str, str],
        *,
        no_answer: Mapping[str, float] | None = None,
        threshold: float = 1.0,
    ) -> Metrics:
        """Score `predictions`, which maps question ids to answer texts.

        no_answer: no-answer scores by id. A score above `threshold` counts as an abstention.
        """
        scores = raw_scores = self._score_by_id(predictions)
        if no_answer is not None:
            scores = squad2.apply_no_answer_threshold(raw_scores, no_answer, threshold)
        metrics: Metrics = {
            **compute_group_metrics(scores, {score.id: score for score in scores}),
            "signature": self.signature,
            "missing": [score.id for score in scores if score.id not in predictions],
            "extra": [key for key in predictions if key not in self._known_ids],
            "unlabelled": len(self._known_ids) - len(scores),
        }
        if len({score.answerable for score in scores}) > 1:
            metrics["answerable"] = summarize_scores([s for s in scores if s.answerable])
            metrics["unanswerable"] = summarize_scores([s for s in scores if not s.answerable])
        if languages := compute_breakdown(scores, lambda score: score.lang):
            metrics["languages"] = languages
        if types := compute_breakdown(scores, lambda score: score.kind or UNTYPED):
            metrics["types"] = types
        if "squad2" in self._scheme_names.values():
            metrics = {**metrics, **squad2.get_official_metrics(metrics)}
        if no_answer is not None:
            metrics = {**metrics, **squad2.find_best_thresholds(raw_scores, no_answer)}
        return metrics

    def compare_predictions(
        self, first: Mapping[str, str], second: Mapping[str, str]
    ) -> ScoreDifference:
        return compare_scores(self._score_by_id(first), self._score_by_id(second))

    def _score_by_id(self, predictions: Mapping[str, str]) -> list[QuestionScore]:
        ids = self.question_ids
        if predictions.keys().isdisjoint(ids):
            example = next(iter(predictions), None)
            detail = "there are none" if example is None else f"they have ids like {example!r}"
            raise InputError(f"No prediction is for a gold question like {ids[0]!r}: {detail}.")
        return self.score_questions(map(predictions.get, ids))
