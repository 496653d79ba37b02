"""The paper's analyses: where a run gained, by question type and by answer type."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from statistics import StatisticsError, correlation
from typing import Any, NamedTuple

import numpy

from ..augmentation.tagging import load_pipeline
from ..evaluation.question_types import QuestionTypeClassifier
from ..evaluation.significance import compute_bootstrap_intervals
from ..records import Item, Passage
from ..text.languages import UNKNOWN_LANGUAGE, detect_passage_languages
from .answer_types import NO_ANSWER, AnswerTypeClassifier
from .run_files import FinishedRun

# A pipeline reads a few hundred sentences a second, so larger sets of answers are sampled.
MAX_CLASSIFIED_ANSWERS = 5000
# Types with fewer dev questions are listed, but are too noisy for plots or conclusions.
MIN_GROUP_QUESTIONS = 10


class QuestionInContext(NamedTuple):
    text: str
    lang: str
    item: Item


def flatten_passages(passages: Sequence[Passage]) -> list[QuestionInContext]:
    pairs = zip(passages, detect_passage_languages(passages), strict=True)
    return [
        QuestionInContext(passage.text, lang, item)
        for passage, lang in pairs
        for item in passage.items
    ]


class TypeClassifier:
    """pipelines: by language, the spaCy pipeline that classified its answers, if any."""

    def __init__(self, question_types: QuestionTypeClassifier, pipeline: str | None) -> None:
        self._question_types, self._classify_question = question_types, cache(question_types)
        load = cache(load_pipeline)  # one may serve several languages
        self._answer_types = cache(lambda lang: AnswerTypeClassifier(lang, pipeline, load))
        self.pipelines: dict[str, str | None] = {}
        self.unsupported_languages: set[str] = set()

    def classify_questions(self, questions: Sequence[QuestionInContext]) -> list[str | None]:
        languages = [entry.item.question.lang or entry.lang for entry in questions]
        self.unsupported_languages |= {
            lang for lang in set(languages) if not self._question_types.supports_language(lang)
        }
        texts = (entry.item.question.text for entry in questions)
        return list(map(self._classify_question, texts, languages))

    def classify_answers(self, questions: Sequence[QuestionInContext]) -> list[str | None]:
        """`None` for those outside the sample."""
        kinds: list[str | None] = [None] * len(questions)
        languages = defaultdict(list)
        sample_size = min(len(questions), MAX_CLASSIFIED_ANSWERS)
        for index in random.Random(0).sample(range(len(questions)), sample_size):
            if questions[index].item.answers:
                languages[questions[index].lang].append(index)
            elif questions[index].item.answers == ():
                kinds[index] = NO_ANSWER
        for lang, indices in languages.items():
            answer_classifier = self._answer_types(lang)
            self.pipelines[lang] = answer_classifier.pipeline
            answers = [(questions[i].text, (questions[i].item.answers or ())[0]) for i in indices]
            for index, kind in zip(indices, answer_classifier(answers), strict=True):
                kinds[index] = kind
        return kinds


def analyze_by_type(run: FinishedRun, classifier: TypeClassifier) -> dict[str, Any]:
    dev = flatten_passages(run.dev.passages) if run.dev else []
    labels = [entry for entry in flatten_passages(run.labels.get(1, [])) if entry.item.is_trainable]
    # Often only one of the files states the language.
    if len(known := {entry.lang for entry in (*dev, *labels)} - {UNKNOWN_LANGUAGE}) == 1:
        dev, labels = (
            [entry._replace(lang=min(known)) for entry in group] for group in (dev, labels)
        )
    has_several = len({entry.lang for entry in (*dev, *labels)}) > 1
    analyses = {}
    classifiers = {"question": classifier.classify_questions, "answer": classifier.classify_answers}
    for name, classify in classifiers.items():
        dev_types, label_types = (
            [
                kind and (f"{entry.lang}: {kind}" if has_several else kind)
                for entry, kind in zip(questions, classify(questions), strict=True)
            ]
            for questions in (dev, labels)
        )
        rows = _build_rows(run, dev_types, label_types)
        analyses[f"{name}_types"] = {
            "types": rows,
            "gain_against_first_f1": _compute_correlation(rows, "first_f1"),
            "gain_against_labels": _compute_correlation(rows, "labels"),
            "is_sampled": name == "answer" and max(len(dev), len(labels)) > MAX_CLASSIFIED_ANSWERS,
        }
    without_cues = sorted(classifier.unsupported_languages)
    return analyses | {"pipelines": classifier.pipelines, "without_cues": without_cues}


def _build_rows(
    run: FinishedRun, dev_types: Sequence[str | None], label_types: Sequence[str | None]
) -> list[dict[str, Any]]:
    counts = Counter(filter(None, label_types))
    scale = len(label_types) / (counts.total() or 1)
    members = defaultdict(list)
    for index, kind in enumerate(dev_types):
        if kind:
            members[kind].append(index)
    rows = [
        {"type": kind, "labels": round(scale * counts[kind]), "questions": len(members[kind])}
        | (_compute_gains(run, members[kind]) if members[kind] else {})
        for kind in sorted({*members, *counts})
    ]
    return sorted(rows, key=lambda row: (-row["questions"], -row["labels"]))


def _compute_gains(run: FinishedRun, indices: Sequence[int]) -> dict[str, Any]:
    def get_f1_scores(number: int) -> numpy.ndarray:
        scores = run.scored[number].scores
        return 100 * numpy.array([scores[index].f1 for index in indices])

    first = get_f1_scores(0)
    figures: dict[str, Any] = {"first_f1": float(first.mean())}
    if run.final:
        gains = get_f1_scores(run.final) - first
        passages = [run.scored[0].scores[index].passage for index in indices]
        figures["round_1_gain"] = float((get_f1_scores(1) - first).mean())
        figures["gain"] = float(gains.mean())
        if len(indices) >= MIN_GROUP_QUESTIONS:
            (figures["gain_interval"],) = compute_bootstrap_intervals(gains[:, None], passages)
    return figures


def filter_large_groups(rows: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    return [row for row in rows if "gain_interval" in row]


def _compute_correlation(rows: Sequence[dict[str, Any]], name: str) -> float | None:
    points = filter_large_groups(rows)
    if len(points) <= 3:
        return None
    try:
        return correlation([row[name] for row in points], [row["round_1_gain"] for row in points])
    except StatisticsError:  # constant input
        return None
