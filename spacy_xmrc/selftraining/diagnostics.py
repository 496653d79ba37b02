"""Diagnostics that detect a harmful round without target labels."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from ..distributed.sharded_prediction import predict_sharded
from ..evaluation.agreement import compute_span_overlap
from ..evaluation.metrics import Benchmark
from ..pipeline.component import QuestionAnswerer
from ..records import Answer, Passage, iter_items, sample_passages

MOST_SOURCE_LOSS = 1.0
_PROBE_COUNT = 200

Diagnostics = Mapping[str, float]
# For each probing question, the best span whether or not the reader would abstain; none if blank.
Spans = Sequence[Answer | None]


def sample_probe_questions(pool: Sequence[Passage]) -> list[Passage]:
    return sample_passages(
        [passage._replace(items=passage.items[:5]) for passage in pool], _PROBE_COUNT
    )


def run_probe(answerer: QuestionAnswerer, passages: Sequence[Passage]) -> tuple[Spans, float]:
    """The best spans, and the fraction of the questions that the reader attempts."""
    results = list(predict_sharded(answerer.reader, passages, description="Checking"))
    items = iter_items(answerer.apply_predictions(*pair) for pair in results)
    spans = [next(iter(raw.answers), None) for _, predictions in results for raw in predictions]
    return spans, fmean(bool(item.answers) for item in items)


def compute_pool_diagnostics(
    spans: Spans, attempted: float, baseline: Sequence[Spans]
) -> dict[str, float]:
    """baseline: the spans of the reader and of each partner before any round."""
    lengths = [len(span.text) for span in spans if span]
    diagnostics = {"attempted": attempted, "length": fmean(lengths or [0])}
    overlaps = [
        fmean(
            compute_span_overlap(a, b) if a and b else a == b
            for a, b in zip(spans, other, strict=True)
        )
        for other in baseline
    ]
    diagnostics["like_start"] = overlaps[0]
    if overlaps[1:]:
        diagnostics["like_partners"] = fmean(overlaps[1:])
    return diagnostics


def compute_source_f1(answerer: QuestionAnswerer, held_out: Benchmark) -> float:
    spans, _ = run_probe(answerer, held_out.passages)
    return 100 * fmean(s.f1 for s in held_out.score_questions(span and span.text for span in spans))


def detect_collapse(current: Diagnostics, baseline: Diagnostics) -> str:
    """What has gone wrong since round 0, if anything has."""
    if "length" not in current:
        return ""
    if not baseline["length"] / 2 <= current["length"] <= 2 * baseline["length"]:
        return (
            f"its answers went from {baseline['length']:.1f} to {current['length']:.1f} characters"
        )
    if current["attempted"] < baseline["attempted"] / 2:
        return (
            f"it attempts {current['attempted']:.0%} of questions, from {baseline['attempted']:.0%}"
        )
    if current["like_start"] < 0.5:
        return f"its answers overlap with the first reader's by only {current['like_start']:.0%}"
    # It has learned from its partners, so it should have moved towards them.
    if current.get("like_partners", 1) < baseline.get("like_partners", 0) - 0.05:
        before, now = baseline["like_partners"], current["like_partners"]
        return f"its agreement with the other encoders fell from {before:.0%} to {now:.0%}"
    return ""


def detect_source_regression(current: Diagnostics, baseline: Diagnostics) -> str:
    f1_loss = baseline.get("source_f1", 0) - current.get("source_f1", 0)
    return f"it lost {f1_loss:.1f} F1 on the source language" if f1_loss > MOST_SOURCE_LOSS else ""
