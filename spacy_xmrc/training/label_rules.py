"""The interfaces of the registered functions `selftrain.combine` and `selftrain.select`."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..reader.decoding import RawPrediction


class TeacherPredictions(NamedTuple):
    """predictions: the reader's, then its partners'."""

    passage: str
    question: str
    lang: str
    readings: Sequence[RawPrediction]


Combiner = Callable[[TeacherPredictions], RawPrediction]


class Selection(NamedTuple):
    """Whether to keep each prediction, and the rule in words, for the log."""

    keep: list[bool]
    rule: str


# It also gets the round's number, from 1.
Selector = Callable[[Sequence[RawPrediction], int], Selection]
