"""Compute the shift of a reader's margins that makes it abstain as it did before training."""

from typing import NamedTuple

import numpy

from ..evaluation.significance import FloatArray

# Of the probes on which the reader abstained, the fraction on which it must still abstain. The
# same fraction of its answers is never given up for that.
MIN_RETENTION = 0.9
# A smoothed count within this fraction of its earlier value needs no correction.
_TOLERANCE = 0.02
# The width of the smoothing, in standard deviations of the margins.
_BANDWIDTH = 0.25
_GRID_SIZE = 2001


class ProbeMargins(NamedTuple):
    """By how much each probe passes the threshold: real questions, and unanswerable variants."""

    positive: FloatArray
    negative: FloatArray


class MarginCorrection(NamedTuple):
    """is_complete: false if restoring the abstentions would have cost too many answers."""

    offset: float
    is_complete: bool


def compute_correction(before: ProbeMargins, after: ProbeMargins) -> MarginCorrection:
    """The offset nearest to 0 that restores the abstentions and then, if it can, the answers."""
    margins = numpy.concatenate(after)
    padding = margins.std() + 1
    grid = numpy.linspace(-margins.max() - padding, -margins.min() + padding, _GRID_SIZE)
    offsets = numpy.union1d(grid, [0.0])
    answered_before, abstained_before = _count_smoothly(before, numpy.zeros(1))
    answered, abstained = _count_smoothly(after, offsets)

    retained = (after.negative[before.negative < 0] + offsets[:, None] < 0).sum(1)
    keeps_same_abstentions = retained >= MIN_RETENTION * (before.negative < 0).sum()
    keeps_abstention_rate = abstained >= (1 - _TOLERANCE) * abstained_before
    keeps_answer_rate = answered >= (1 - _TOLERANCE) * answered_before
    # From the lowest priority to the highest.
    offset = min(0.0, offsets[keeps_same_abstentions].max())
    offset = max(offset, offsets[keeps_answer_rate].min(initial=offsets[-1]))
    offset = min(offset, offsets[keeps_abstention_rate].max(initial=offsets[0]))
    answer_counts = (after.positive + offsets[:, None] >= 0).sum(1)
    keeps_most_answers = answer_counts >= MIN_RETENTION * (before.positive >= 0).sum()
    min_offset = offsets[keeps_most_answers].min()
    return MarginCorrection(float(max(offset, min_offset)), bool(offset >= min_offset))


def _count_smoothly(margins: ProbeMargins, offsets: FloatArray) -> tuple[FloatArray, FloatArray]:
    """For each offset, the answered positives and the abstained negatives.

    A hard count would depend on the one or two probes next to the threshold.
    """
    width = _BANDWIDTH * numpy.concatenate(margins).std() or 1.0
    positive, negative = (
        (1 + numpy.tanh((values + offsets[:, None]) / width / 2)) / 2 for values in margins
    )
    return positive.sum(1), (1 - negative).sum(1)
