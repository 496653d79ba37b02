"""Answers as span groups in `doc.spans`, which stay aligned when the Doc is retokenized."""

from collections.abc import Sequence
from typing import Any

import spacy.tokens.doc
from spacy.tokens import Doc, SpanGroup
from spacy.tokens._retokenize import Retokenizer

from ..records import Item
from .serialization import get_spans_keys

ANSWERS_KEY = "answers"


def set_spans(doc: Doc, key: str, labels: Sequence[str], items: Sequence[Item]) -> None:
    """One span per answer, widened to tokens; the group's attrs keep the exact values."""
    install_retokenizer()
    spans = []
    # Not Span extensions: spans with equal bounds share those, whatever their label.
    attrs: dict[str, list] = {"scores": [], "offsets": [], "questions": []}
    for index, (label, item) in enumerate(zip(labels, items, strict=True)):
        for answer in item.answers or ():
            span = doc.char_span(answer.start_char, answer.end_char, label, alignment_mode="expand")
            if span is not None:
                spans.append(span)
                attrs["scores"].append(answer.score)
                attrs["offsets"].append([answer.start_char, answer.end_char])
                attrs["questions"].append(index)
    doc.spans[key] = SpanGroup(doc, name=key, spans=spans, attrs=attrs)


def install_retokenizer() -> None:
    """Make `Doc.retokenize` realign our span groups. Other span groups are not affected.

    spaCy leaves stale token indices in `doc.spans`, and has no hook for retokenization. A subclass
    of SpanGroup would be lost in a DocBin, or on the way back from an `n_process` worker.
    """
    spacy.tokens.doc.Retokenizer = _SpanAligningRetokenizer  # type: ignore[attr-defined]


class _SpanAligningRetokenizer(Retokenizer):
    def __init__(self, doc: Doc) -> None:
        super().__init__(doc)
        self._doc = doc

    def __exit__(self, *exception: Any) -> None:
        doc, derived_keys = self._doc, get_spans_keys(self._doc)
        snapshots = [
            (group, _get_span_arguments(group))
            for key, group in doc.spans.items()
            if key in derived_keys or {"scores", "offsets", "questions"} <= group.attrs.keys()
        ]
        try:
            super().__exit__(*exception)
        finally:  # a failed split comes after the merges
            for group, span_arguments in snapshots:
                for index, arguments in enumerate(span_arguments):
                    group[index] = doc.char_span(**arguments, alignment_mode="expand")


def _get_span_arguments(group: SpanGroup) -> list[dict[str, Any]]:
    """The arguments of `Doc.char_span` that rebuild each span, whatever the tokens become."""
    offsets = group.attrs.get("offsets", ())
    span_arguments = []
    for index, span in enumerate(group):
        start, end = span.start_char, span.end_char
        # The exact offsets let a span narrow after a split, unless the group has been edited.
        if len(offsets) == len(group) and start <= offsets[index][0] < offsets[index][1] <= end:
            start, end = offsets[index]
        identity = {"label": span.label, "kb_id": span.kb_id, "span_id": span.id}
        span_arguments.append({"start_idx": start, "end_idx": end, **identity})
    return span_arguments
