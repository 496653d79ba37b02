"""A reader's settings. No torch or transformers here, so building a pipeline stays cheap."""

from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple

from ..errors import InputError

STARTERS = ("starter", "starter-mbert")

# Stored with a reader, so that it keeps its answers. Version 1 leaves the punctuation of an
# answer's edge tokens in, ranks spans across windows by logit, and has a lower max_answer.
DECODER_VERSION = 2
_DEFAULT_MAX_ANSWER = {1: 30, 2: 128}

Precision = Literal["auto", "fp32", "bf16"]


class ResolvedWindowConfig(NamedTuple):
    """A `Windowing` with every default resolved."""

    window: int
    overlap: int
    stride: int | None
    max_question: int
    max_answer: int


@dataclass(frozen=True, kw_only=True)
class Windowing:
    """How a passage is cut into windows, in tokens. `None` leaves a value to the reader.

    Slices share `overlap` tokens or, as in the papers, start `stride` tokens apart.
    """

    window: int | None = None
    overlap: int | None = None
    stride: int | None = None
    max_question: int | None = None
    max_answer: int | None = None
    layout_tokens: bool | None = None

    def __post_init__(self) -> None:
        for name, value in self.get_explicit_values().items():
            minimum = 0 if name in ("overlap", "layout_tokens") else 1
            if value < minimum:
                raise InputError(f"{name} must be at least {minimum}, not {value}.")
        if self.overlap is not None and self.stride is not None:
            raise InputError("Set overlap or stride, not both: each decides the other.")
        if self.window is not None:
            self.resolve(max_window=self.window, special_token_count=3)

    def get_explicit_values(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}

    def merge_with_saved(self, saved: "Windowing") -> "Windowing":
        """These settings, completed by the ones a reader was saved with."""
        inherited = saved.get_explicit_values()
        if self.overlap is not None or self.stride is not None:
            inherited.pop("overlap", None)
            inherited.pop("stride", None)
        return Windowing(**inherited | self.get_explicit_values())

    def resolve(
        self, *, max_window: int, special_token_count: int, decoder_version: int = DECODER_VERSION
    ) -> ResolvedWindowConfig:
        window = self.window or min(384, max_window)
        if window > max_window:
            raise InputError(f"window is {window}, but this encoder reads at most {max_window}.")
        max_question = self.max_question or min(64, window // 4)
        overlap = min(128, window // 3) if self.overlap is None else self.overlap
        capacity = window - special_token_count - max_question
        prefix = f"A window of {window} leaves {capacity} tokens at max_question={max_question}"
        if self.stride is None and overlap >= capacity:
            raise InputError(f"{prefix}, so overlap must be below that, not {overlap}.")
        if self.stride is not None and self.stride > capacity:
            raise InputError(f"{prefix}, so a stride of {self.stride} would skip text.")
        max_answer = self.max_answer or _DEFAULT_MAX_ANSWER[decoder_version]
        return ResolvedWindowConfig(window, overlap, self.stride, max_question, max_answer)


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """Which weights train, and on which windows.

    freeze_layers: this many of the lowest layers are frozen, with the embeddings.
    lora_rank: above 0, only an adapter of this rank and the heads train.
    answerless_share: the maximum fraction of an answerable question's windows that lack its answer.
    """

    freeze_embeddings: bool = False
    freeze_layers: int = 0
    lora_rank: int = 0
    answerless_share: float = 0.5
    answerability_head: bool | None = None

    def __post_init__(self) -> None:
        for name in ("freeze_layers", "lora_rank"):
            if getattr(self, name) < 0:
                raise InputError(f"{name} must be at least 0, not {getattr(self, name)}.")
        if not 0 <= self.answerless_share <= 1:
            raise InputError(f"answerless_share is from 0 to 1, not {self.answerless_share}.")
