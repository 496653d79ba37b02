"""`doc._.questions`, `doc._.answers` and `doc._.answerability`."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

from spacy.language import Language
from spacy.tokens import Doc

from ..errors import InputError
from ..records import Answer, Item, Passage, Question, has_model_score, select_gold_answers
from .serialization import get_passage, get_spans_keys, write_passage
from .spans import ANSWERS_KEY, install_retokenizer, set_spans

_LANGUAGE_CODE = re.compile(r"([a-z]{2,3}([-_][A-Za-z0-9]+)*)?")


class ReadOnlyList(list):
    """A getter builds a new list each time, so a change to it would be lost unnoticed."""

    def _raise_type_error(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("This list is a copy. Assign a whole new list to the doc._ attribute.")

    append = extend = insert = remove = pop = clear = sort = reverse = _raise_type_error
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _raise_type_error

    def __reduce__(self) -> tuple[type, tuple[list]]:
        return list, (list(self),)


def set_passage(doc: Doc, passage: Passage, *, spans_key: str | None = None) -> None:
    """Store the passage's questions and answers, and the spans derived from them.

    A component names its key, and leaves other components' spans. With no key, all are replaced.
    """
    keys = get_spans_keys(doc)
    while keys and spans_key is None:
        doc.spans.pop(keys.pop(), None)
    if any(item.answers is not None for item in passage.items):
        labels = [f"Q{number}" for number in range(1, len(passage.items) + 1)]
        keys.add(spans_key or ANSWERS_KEY)
        set_spans(doc, spans_key or ANSWERS_KEY, labels, passage.items)
    write_passage(doc, passage, keys)


def copy_spans(doc: Doc, source_key: str, target_key: str) -> None:
    """Like the original, the copy is removed when the Doc's questions or answers are assigned."""
    doc.spans[target_key] = doc.spans[source_key].copy()
    doc.spans[target_key].name = target_key
    write_passage(doc, get_passage(doc), get_spans_keys(doc) | {target_key})


def make_doc(nlp: Language, passage: Passage) -> Doc:
    doc = nlp.make_doc(passage.text)
    set_passage(doc, passage)
    return doc


def parse_question(value: object) -> Question:
    """Exactly one question: a list of several is an error."""
    if isinstance(value, str):
        return Question(value)
    if not (
        isinstance(value, Question)
        and isinstance(value.text, str)
        and isinstance(value.id, str | int | None)
        and isinstance(value.lang, str | None)
        and isinstance(value.multiple_answers, bool)
    ):
        raise InputError(
            f"Expected one question, as a string or a Question(text, id, lang), not {value!r}."
        )
    return value if value.id is None else value._replace(id=str(value.id))


def _is_json_question(value: object) -> bool:
    """`Doc.from_json` passes a Question as a list, which a list of questions can resemble."""
    match value:
        case [str(), _, _, bool()]:
            return True
        case [str(), question_id, lang]:  # from version 0.1
            is_language = _LANGUAGE_CODE.fullmatch(str(lang or "")) is not None
            return is_language and not str(question_id).endswith("?")
    return False


def _parse_answer(value: Sequence[Any], text: str) -> Answer:
    if not isinstance(value, list | tuple) or len(value) not in (3, 4):
        raise InputError(f"Expected an Answer(text, start_char, end_char), not {value!r}.")
    raw = Answer(*value)
    answer = Answer(raw.text, int(raw.start_char), int(raw.end_char), float(raw.score))
    actual = text[answer.start_char : answer.end_char]
    if not 0 <= answer.start_char < answer.end_char <= len(text) or actual != answer.text:
        raise InputError(
            f"Expected {answer.text!r} at characters {answer.start_char} to {answer.end_char}, "
            f"found {actual!r}. Count offsets in characters from the start of doc.text."
        )
    return answer


def _require_one_per_question(
    values: Iterable[Any] | None, passage: Passage, name: str
) -> list[Any]:
    values = [None] * len(passage.items) if values is None else list(values)
    if len(values) != len(passage.items):
        raise InputError(
            f"doc._.{name} needs one entry per question: got {len(values)} for "
            f"{len(passage.items)} questions. Set doc._.questions first."
        )
    return values


def _get_questions(doc: Doc) -> list[Question]:
    return ReadOnlyList(item.question for item in get_passage(doc).items)


def _set_questions(doc: Doc, questions: Any) -> None:
    if isinstance(questions, str | Question):
        questions = [questions]
    if isinstance(questions, dict):
        raise InputError("doc._.questions takes a string or a list, not a dict.")
    values = (Question(*value) if _is_json_question(value) else value for value in questions or ())
    items = tuple(Item(parse_question(value)) for value in values)
    set_passage(doc, get_passage(doc)._replace(items=items))


def _get_answers(doc: Doc) -> list[list[Answer] | None]:
    items = get_passage(doc).items
    return ReadOnlyList(None if i.answers is None else ReadOnlyList(i.answers) for i in items)


def _set_answers(doc: Doc, answers: Iterable[Any] | None) -> None:
    passage = get_passage(doc)
    entries = [
        None if entry is None else tuple(_parse_answer(answer, passage.text) for answer in entry)
        for entry in _require_one_per_question(answers, passage, "answers")
    ]
    has_predictions = any(has_model_score(answer) for entry in entries for answer in entry or ())
    items = tuple(
        _assign_answers(item, entry, has_predictions=has_predictions)
        for item, entry in zip(passage.items, entries, strict=True)
    )
    set_passage(doc, passage._replace(items=items))


def _assign_answers(
    item: Item, answers: tuple[Answer, ...] | None, *, has_predictions: bool
) -> Item:
    """A prediction remains a prediction when it is filtered or assigned to another Doc.

    has_predictions: whether the same assignment gives any question a prediction.
    """
    if answers == item.answers:
        return item
    updated = item._replace(answers=answers, answerability=None, published=None)
    if answers is None:
        return updated
    if item.is_predicted and all(a in (item.answers or ()) or has_model_score(a) for a in answers):
        return updated._replace(answerability=item.answerability)
    if all(map(has_model_score, answers)) and (
        answers or (has_predictions and item.answers is None)
    ):
        # The reader's answerability is unknown here, and the best score is its lower bound.
        return updated._replace(answerability=max((a.score for a in answers), default=0.0))
    return updated._replace(answers=select_gold_answers(item.question, answers))


def _get_answerability(doc: Doc) -> list[float | None]:
    return ReadOnlyList(item.answerability for item in get_passage(doc).items)


def _set_answerability(doc: Doc, values: Iterable[float | None] | None) -> None:
    passage = get_passage(doc)
    entries = _require_one_per_question(values, passage, "answerability")
    items = tuple(map(_assign_answerability, passage.items, entries))
    set_passage(doc, passage._replace(items=items))


def _assign_answerability(item: Item, answerability: float | None) -> Item:
    """`None` confirms a prediction as gold."""
    if answerability is not None:
        return item._replace(answerability=float(answerability))
    if item.is_predicted and item.answers:
        item = item._replace(answers=select_gold_answers(item.question, item.answers))
    return item._replace(answerability=None)


# Module-level functions, because `n_process` pickles them under spawn.
_EXTENSIONS: dict[str, tuple[Any, Any]] = {
    "questions": (_get_questions, _set_questions),
    "answers": (_get_answers, _set_answers),
    "answerability": (_get_answerability, _set_answerability),
}


def install_extensions() -> None:
    """Register `doc._.questions`, `doc._.answers` and `doc._.answerability`."""
    for name, (getter, _) in _EXTENSIONS.items():
        if Doc.has_extension(name) and Doc.get_extension(name)[2] is not getter:
            raise InputError(
                f"spacy-xmrc needs doc._.{name}, but other code has registered that extension. "
                f"Rename the other one, or call Doc.remove_extension({name!r}) first."
            )
    for name, (getter, setter) in _EXTENSIONS.items():
        Doc.set_extension(name, getter=getter, setter=setter, force=True)
    install_retokenizer()
