"""The registered architecture: a thinc model that holds a reader."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from spacy.util import registry
from thinc.api import Model

from ..reader.settings import Precision, Tuning, Windowing
from ..records import Passage
from .shim import ReaderShim, get_translation_plugin

if TYPE_CHECKING:
    from ..reader.decoding import RawPrediction


@registry.architectures("spacy-xmrc.Reader.v1")
def build_reader(
    name: str = "starter",
    window: int | None = None,
    overlap: int | None = None,
    stride: int | None = None,
    max_question: int | None = None,
    max_answer: int | None = None,
    layout_tokens: bool | None = None,
    precision: Precision = "auto",
    freeze_embeddings: bool = False,
    freeze_layers: int = 0,
    lora_rank: int = 0,
    answerless_share: float = 0.5,
    answerability_head: bool | None = None,
    translation: dict[str, Any] = {},  # noqa: B006 (so that a config has the section to override)
) -> Model:
    """Passages in, one prediction per question out. See docs/reference/config.md."""
    windowing = Windowing(
        window=window,
        overlap=overlap,
        stride=stride,
        max_question=max_question,
        max_answer=max_answer,
        layout_tokens=layout_tokens,
    )
    tuning = Tuning(
        freeze_embeddings=freeze_embeddings,
        freeze_layers=freeze_layers,
        lora_rank=lora_rank,
        answerless_share=answerless_share,
        answerability_head=answerability_head,
    )
    if translation:
        translation = get_translation_plugin().validate_settings(translation)
    shim = ReaderShim(name, windowing, tuning, precision, dict(translation))
    return Model("xmrc_reader", _forward, shims=[shim])


def _forward(
    model: Model, passages: Sequence[Passage], is_train: bool
) -> tuple[list["RawPrediction"], Callable]:
    return model.shims[0](passages, is_train)
