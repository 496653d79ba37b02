"""Choose the windows that a labelled question trains on, and mark its answers in them."""

import random
from collections import defaultdict
from collections.abc import Sequence

import numpy

from ...records import Answer
from ..windows import Window


def label_windows(
    windows: Sequence[Window], answers: Sequence[Answer], *, answerless_share: float
) -> list[Window]:
    """Windows that hold a whole gold answer, plus sampled windows without one.

    Empty if there are answers and no window holds one: a partial span is never a label.
    """
    if not windows:
        return []
    passage = windows[0].passage
    ranges = (passage.get_token_range(answer.start_char, answer.end_char) for answer in answers)
    golds = sorted({gold for gold in ranges if gold is not None})
    labelled = [
        window._replace(
            targets=tuple(g for g in golds if window.start <= g[0] <= g[1] < window.end)
        )
        for window in windows
    ]
    positive = [window for window in labelled if window.targets]
    if answers and not positive:
        return []
    if answerless_share == 1:
        return labelled
    negatives = [window for window in labelled if not _contains_answer(window, golds, answers)]
    if not answers:
        # The window that shares most tokens with the question is the hardest negative.
        positive = [
            negatives.pop(int(numpy.argmax([_count_shared_tokens(window) for window in negatives])))
        ]
    expected_count = len(positive) * answerless_share / (1 - answerless_share)
    # Stochastic rounding, so that the fraction holds on average.
    negative_count = int(expected_count + random.random())
    return positive + random.sample(negatives, min(negative_count, len(negatives)))


def _count_shared_tokens(window: Window) -> int:
    return len(set(window.question.tolist()) & set(window.passage.ids[window.start : window.end]))


def _contains_answer(
    window: Window, golds: Sequence[tuple[int, int]], answers: Sequence[Answer]
) -> bool:
    """A window with a cut or repeated answer would be a false "no answer"."""
    if any(first < window.end and last >= window.start for first, last in golds):
        return True
    passage = window.passage
    text = passage.text[passage.starts[window.start] : passage.ends[window.end - 1]]
    return any(answer.text in text for answer in answers)


def apply_soft_targets(window: Window, predictions: Sequence[Answer]) -> Window:
    """Spread a labelled window's target over all of a teacher's predictions that it holds."""
    scores: dict[tuple[int, int], float] = defaultdict(float)
    for prediction in predictions if window.targets else ():
        span = window.passage.get_token_range(prediction.start_char, prediction.end_char)
        if span is not None and window.start <= span[0] <= span[1] < window.end:
            scores[span] += prediction.score  # several predictions can map to one token span
    total = sum(scores.values())
    if not total > 0:
        return window
    return window._replace(
        targets=tuple(scores), probabilities=tuple(s / total for s in scores.values())
    )


def apply_list_targets(window: Window) -> Window:
    """Make each target an item of a list, where by default they are alternatives."""
    return window._replace(probabilities=tuple(1 / len(window.targets) for _ in window.targets))


def apply_null_weight(window: Window, weight: float) -> Window:
    """Weight the loss against "no answer" in a positive window."""
    return window._replace(null_weight=weight if window.targets else 1.0)
