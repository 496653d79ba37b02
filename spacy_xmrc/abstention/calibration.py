"""Map a raw prediction's numbers to probabilities, and compare them with a threshold."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

_MIN_PROBABILITY = 1e-15


def sigmoid(value: float) -> float:
    small = math.exp(-abs(value))
    return (1 if value >= 0 else small) / (1 + small)


def logit(probability: float) -> float:
    return math.log(max(probability, _MIN_PROBABILITY) / max(1 - probability, _MIN_PROBABILITY))


class Calibration(NamedTuple):
    """The calibration and threshold for one language. The defaults change no number.

    temperature, bias: scale and shift the logit of the raw answerability.
    threshold: the minimum calibrated answerability, which applies only if `min_score` is 0.
    score_weights: of the logits of the raw score and the raw answerability, then a bias.
    min_score: the minimum calibrated score.
    """

    temperature: float = 1.0
    bias: float = 0.0
    threshold: float = 0.5
    score_weights: tuple[float, ...] = ()
    min_score: float = 0.0

    def calibrate_answerability(self, raw_answerability: float) -> float:
        if (self.temperature, self.bias) == (1, 0):
            return raw_answerability
        return sigmoid(logit(raw_answerability) / self.temperature + self.bias)

    def calibrate_score(self, raw_score: float, raw_answerability: float) -> float:
        if not self.score_weights:
            return raw_score
        score_weight, answerability_weight, bias = self.score_weights
        return sigmoid(
            score_weight * logit(raw_score) + answerability_weight * logit(raw_answerability) + bias
        )

    def compute_margin(self, score: float, answerability: float) -> float:
        """The log odds by which calibrated values pass the threshold. Below 0, they fail it."""
        if self.min_score:
            return logit(score) - logit(self.min_score)
        return logit(answerability) - logit(self.threshold)

    def shift_margin(self, offset: float) -> "Calibration":
        """Add `offset` to every margin. The threshold keeps its value and its meaning."""
        if not self.min_score:
            return self._replace(bias=self.bias + offset)
        *weights, bias = self.score_weights or (1.0, 0.0, 0.0)
        return self._replace(score_weights=(*weights, bias + offset))

    def move_threshold(self, offset: float) -> "Calibration":
        """Add `offset` to the logit of the threshold. The calibrated values stay as they are."""
        if self.min_score:
            return self._replace(min_score=sigmoid(logit(self.min_score) + offset))
        return self._replace(threshold=sigmoid(logit(self.threshold) + offset))

    def to_dict(self) -> dict[str, Any]:
        return {
            "temperature": self.temperature,
            "bias": self.bias,
            "threshold": self.threshold,
            "score_weights": list(self.score_weights),
            "least_score": self.min_score,
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Calibration":
        stored = cls().to_dict() | dict(stored)
        return cls(
            temperature=stored["temperature"],
            bias=stored["bias"],
            threshold=stored["threshold"],
            score_weights=tuple(stored["score_weights"]),
            min_score=stored["least_score"],
        )
