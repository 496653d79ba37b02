"""Show a Doc's answers through displaCy."""

from html import escape

import regex
from spacy.displacy import EntityRenderer
from spacy.tokens import Doc

from ..errors import InputError
from ..extensions import get_passage, get_spans_keys

_FIRST_LETTER = regex.compile(r"(?P<rtl>[\p{Bidi_Class=R}\p{Bidi_Class=AL}])|\p{Bidi_Class=L}")
_COLOUR = "#ffe08a"

# A span's start, end and label.
_Mark = tuple[int, int, str]


class Html(str):
    """Markup that a notebook draws, and that is a plain string anywhere else."""

    def _repr_html_(self) -> str:
        return str(self)


def render(doc: Doc) -> Html:
    """The text once for each question, with its answers marked; then any standing questions'."""
    if not isinstance(doc, Doc):
        raise InputError(f"render takes a Doc, not {type(doc).__name__}.")
    blocks = []
    for item in get_passage(doc).items:
        marks = [
            (a.start_char, a.end_char, f"{a.score:.0%}" if item.is_predicted else "gold")
            for a in item.answers or ()
        ]
        note = "" if marks else "Not read yet" if item.answers is None else "No answer"
        blocks.append(_render_block(doc.text, item.question.text, marks, note))
    question_keys = get_spans_keys(doc)
    for key, group in doc.spans.items():
        if key not in question_keys and "offsets" in group.attrs:
            offsets = group.attrs["offsets"]
            if len(offsets) != len(group):  # a later component has edited the group
                offsets = [(span.start_char, span.end_char) for span in group]
            pairs = zip(offsets, group, strict=True)
            marks = [(start, end, span.label_) for (start, end), span in pairs]
            blocks.append(_render_block(doc.text, key, marks, "" if marks else "No answer"))
    if not blocks:
        raise InputError("This Doc has no questions. Set doc._.questions, and run the pipeline.")
    return Html("".join(blocks))


def _render_block(text: str, title: str, marks: list[_Mark], note: str) -> str:
    """Of marks that overlap, the first is drawn, and the others are listed."""
    rendered: list[_Mark] = []
    notes = [note] if note else []
    for start, end, label in marks:
        if any(start < other[1] and other[0] < end for other in rendered):
            notes.append(f"{label}: {text[start:end]}")
        else:
            rendered.append((start, end, label))
    letter = _FIRST_LETTER.search(text)
    settings = {"direction": "rtl" if letter and letter["rtl"] else "ltr"}
    # displaCy escapes the text, but no label.
    spans = [{"start": start, "end": end, "label": escape(s)} for start, end, s in sorted(rendered)]
    renderer = EntityRenderer({"colors": {span["label"]: _COLOUR for span in spans}})
    marked = renderer.render([{"text": text, "ents": spans, "settings": settings}])
    lines = "".join(f'<div dir="auto"><em>{escape(line)}</em></div>' for line in notes)
    heading = f'<div dir="auto"><strong>{escape(title)}</strong></div>'
    # Jupyter would take what lies between two dollar signs for mathematics.
    classes = "tex2jax_ignore mathjax_ignore"
    return f'<div class="{classes}" style="margin-bottom: 1em">{heading}{marked}{lines}</div>'
