"""Generate unanswerable variants of a data set's answerable questions."""

import random
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import lru_cache, partial

from ..data.overlap import compute_text_key
from ..errors import InputError
from ..records import Answer, Item, Passage, Question, iter_items
from ..text.languages import detect_passage_languages
from . import question_edits
from .context import AugmentationContext
from .lexicon import load_lexicon
from .tagging import RULE_TAGGER, TaggedText, Tagger

MOVED_KIND = "moved"
_GENERIC_EDITS = {
    "entity_swap": question_edits.swap_entity,
    "number_swap": question_edits.swap_number,
    MOVED_KIND: question_edits.move_question,
}
_LEXICON_EDITS = {
    "antonym": question_edits.substitute_antonym,
    "overstatement": question_edits.overstate_question,
    "negation": question_edits.negate_question,
}
_TAGGER_EDITS = {
    "word_swap": question_edits.swap_word,
    "modifier_swap": question_edits.swap_modifier,
    "relation_reverse": question_edits.reverse_relation,
    "clause_swap": question_edits.swap_clause,
}
VARIANT_KINDS = (*_GENERIC_EDITS, *_LEXICON_EDITS, *_TAGGER_EDITS)

# Limits the text around an answer that edits inspect, so their cost is independent of its length.
_CONTEXT_CHARS = 3000

Edit = Callable[[AugmentationContext], Iterator[str]]


def get_supported_edits(lang: str, tagger: Tagger) -> dict[str, Edit]:
    lexicon = load_lexicon(lang)
    if lexicon is None:
        return dict(_GENERIC_EDITS)
    edits = _LEXICON_EDITS | (_TAGGER_EDITS if tagger.has_parts_of_speech else {})
    return _GENERIC_EDITS | {kind: partial(edit, lexicon=lexicon) for kind, edit in edits.items()}


def validate_kinds(kinds: Collection[str]) -> None:
    if unknown := [kind for kind in kinds if kind not in VARIANT_KINDS]:
        raise InputError(
            f"There is no type {unknown[0]}. The types are {', '.join(VARIANT_KINDS)}."
        )


def generate_variants(
    passages: Sequence[Passage],
    *,
    taggers: Mapping[str, Tagger] | None = None,
    kinds: Collection[str] = VARIANT_KINDS,
    per_question: int = 1,
    seed: int = 0,
) -> Iterator[tuple[int, Item]]:
    """Yield each variant with the index of its passage.

    Of the kinds that apply to a question, the least frequent so far are tried first.
    taggers: by language. Other languages use RULE_TAGGER.
    """
    validate_kinds(kinds)
    languages = detect_passage_languages(passages)
    existing_ids = {item.question.id for item in iter_items(passages)}
    question_counts = Counter(compute_text_key(item.question.text) for item in iter_items(passages))
    kind_counts: Counter[str] = Counter()
    for index, passage in enumerate(passages if per_question else ()):
        tagger = (taggers or {}).get(languages[index], RULE_TAGGER)
        supported = get_supported_edits(languages[index], tagger)
        edits = {kind: edit for kind, edit in supported.items() if kind in kinds}
        neighbour_index = _find_neighbour(passages, languages, index)
        neighbour_text = "" if neighbour_index == index else passages[neighbour_index].text
        for item, context in _build_contexts(passage, neighbour_text, tagger, seed):
            # A question that occurs on several passages is generic, so any passage may answer it.
            is_unique = question_counts[compute_text_key(item.question.text)] == 1
            may_move = is_unique and len(neighbour_text) <= _CONTEXT_CHARS
            variant_count = 0
            for kind in sorted(edits, key=kind_counts.__getitem__):
                variant_id, is_move = f"{item.question.id}~{kind}", kind == MOVED_KIND
                if variant_count == per_question:
                    break
                if variant_id in existing_ids or (is_move and not may_move):
                    continue
                texts = edits[kind](context)
                texts = (t for t in texts if is_move or compute_text_key(t) not in question_counts)
                if candidates := list(texts):
                    variant = Question(
                        context.rng.choice(candidates), variant_id, item.question.lang
                    )
                    yield (
                        (neighbour_index if is_move else index),
                        _build_variant(variant, kind, item),
                    )
                    kind_counts[kind] += 1
                    variant_count += 1


def _build_contexts(
    passage: Passage, neighbour_text: str, tagger: Tagger, seed: int
) -> Iterator[tuple[Item, AugmentationContext]]:
    answered = [(item, item.answers[0]) for item in passage.items if item.answers]
    questions = tagger.tag([item.question.text for item, _ in answered])
    for (item, answer), question in zip(answered, questions, strict=True):
        start = max(0, answer.start_char // _CONTEXT_CHARS - 1) * _CONTEXT_CHARS
        shifted = Answer(answer.text, answer.start_char - start, answer.end_char - start)
        excerpt = _tag_text(passage.text[start : start + 3 * _CONTEXT_CHARS], tagger)
        neighbour = _tag_text(neighbour_text[:_CONTEXT_CHARS], tagger)
        rng = random.Random(f"{seed} {item.question.text}")
        yield item, AugmentationContext(question, shifted, excerpt, neighbour, rng)


@lru_cache(maxsize=16)
def _tag_text(text: str, tagger: Tagger) -> TaggedText:
    return next(iter(tagger.tag([text])))


def _build_variant(question: Question, kind: str, original: Item) -> Item:
    """The variant of a pseudo-label is also a pseudo-label, never gold."""
    answerability = 0.0 if original.is_predicted else None
    return Item(question, (), answerability, kind=kind, twin_of=original.question.id)


def _find_neighbour(passages: Sequence[Passage], languages: Sequence[str], index: int) -> int:
    """Return an adjacent passage in the same language, preferably the same article, or `index`."""
    passage = passages[index]
    adjacent = [
        other
        for other in (index + 1, index - 1)
        if 0 <= other < len(passages)
        and languages[other] == languages[index]
        and passages[other].text != passage.text
    ]
    return min(adjacent, key=lambda other: passages[other].title != passage.title, default=index)


def add_variants(
    passages: Sequence[Passage], variants: Sequence[tuple[int, Item]]
) -> list[Passage]:
    items = [list(passage.items) for passage in passages]
    for index, variant in variants:
        items[index].append(variant)
    return [
        p._replace(items=tuple(passage_items))
        for p, passage_items in zip(passages, items, strict=True)
    ]
