"""Rules that decide which of the teachers' answers become pseudo-labels."""

from collections.abc import Sequence

from spacy.util import registry

from ..errors import InputError
from ..reader.decoding import RawPrediction
from ..training.label_rules import Selection, Selector


@registry.misc("spacy-xmrc.confident_ends.v1")
def create_confidence_selector(threshold: float = 0.7) -> Selector:
    """Keep a best span if its start and its end each have at least this probability."""
    if not 0 <= threshold <= 1:
        raise InputError(f"The threshold is a probability, so it cannot be {threshold}.")

    def select(predictions: Sequence[RawPrediction], number: int) -> Selection:
        confidences = [
            min(prediction.start_prob, prediction.end_prob) for prediction in predictions
        ]
        rule = f"a confidence of at least {threshold}" if threshold else "only an answer"
        if (highest := max(confidences, default=0.0)) < threshold:
            rule += f", and the highest was {highest:.3f}"
        return Selection([confidence >= threshold for confidence in confidences], rule)

    return select
