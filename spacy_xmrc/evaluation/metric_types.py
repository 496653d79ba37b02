"""The keys of a metrics file. EM, F1 and recalls are percentages, and intervals are 95%."""

from typing import NotRequired, TypedDict


class MeanScores(TypedDict):
    em: float
    f1: float
    questions: int
    em_interval: list[float]
    f1_interval: list[float]


class ScoreDifference(MeanScores):
    """The first system's scores minus the second's, on the same questions."""

    em_p_value: float
    f1_p_value: float


class GroupMetrics(MeanScores, total=False):
    """A metric is omitted if the group has no question that it applies to."""

    f1_ans: float
    r_ans: float
    r_unans: float
    precision: float
    pairs: int
    pair_em: float


class ConfidenceMetrics(TypedDict, total=False):
    score_calibration_error: float
    accuracy_by_coverage: list[dict[str, float]]
    calibration_error: float


class Squad2Metrics(TypedDict, total=False):
    """The keys of the official SQuAD 2.0 script, which also has `f1`."""

    exact: float
    total: int
    HasAns_exact: float
    HasAns_f1: float
    HasAns_total: int
    NoAns_exact: float
    NoAns_f1: float
    NoAns_total: int
    best_exact: float
    best_exact_thresh: float
    best_f1: float
    best_f1_thresh: float


class Metrics(GroupMetrics, ConfidenceMetrics, Squad2Metrics):
    signature: str
    missing: list[str]
    extra: list[str]
    unlabelled: int
    answerable: NotRequired[MeanScores]
    unanswerable: NotRequired[MeanScores]
    languages: NotRequired[dict[str, GroupMetrics]]
    types: NotRequired[dict[str, GroupMetrics]]
    against: NotRequired["Metrics"]
    difference: NotRequired[ScoreDifference]
