"""Edits that make a question unanswerable. Each yields candidate question texts.

The removed text must be supported by the passage, and the inserted text must be absent from the
answer's sentence. Otherwise the original answer often remains correct.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise, takewhile

import regex

from .context import (
    AugmentationContext,
    contains_phrase,
    extract_stems,
    find_phrases,
    normalize_text,
)
from .lexicon import Lexicon
from .tagging import TaggedSpan, TaggedText

_NUMBER = regex.compile(r"(?<![\d.,\p{Latin}-])\d{1,9}(?![.,]?\d|(?!s\b)\p{Latin})")
_ANY_NUMBER = regex.compile(r"\d{1,9}")
_CLAUSE_WORDS = range(2, 10)


def swap_entity(context: AugmentationContext) -> Iterator[str]:
    texts = (context.passage, context.neighbour)
    for name in context.question.names:
        if not contains_phrase(context.evidence, name.text):
            continue
        # "Carolina" is an alias of "Panthers" if "Carolina Panthers" occurs.
        full_names = (n.text for t in texts for n in t.names if contains_phrase(n.text, name.text))
        aliases = extract_stems(" ".join(full_names))
        same_type = ([n.text for n in text.names if n.label == name.label] for text in texts)
        candidates = (
            [
                other
                for other in names
                if context.is_new(other) and not aliases & extract_stems(other)
            ]
            for names in same_type
        )
        yield from context.generate_replacements(name, *candidates)


def swap_number(context: AugmentationContext) -> Iterator[str]:
    stated = {int(number) for number in _ANY_NUMBER.findall(context.passage.text)}
    for match in _NUMBER.finditer(context.question.text):
        number = int(match[0])
        if number in stated:
            # A round number stays round, and a year moves out of the period that it stood for.
            step = 10 ** (len(str(number)) - len(str(number).rstrip("0"))) if number else 1
            step = min(step, 10) if 1000 <= number <= 2100 else step
            offsets = range(11, 40) if number > 100 * step else range(2, 6)
            signs = (-1,) if 1980 < number <= 2100 else (-1, 1)  # future years are too obvious
            candidates = [number + sign * offset * step for offset in offsets for sign in signs]
            others = [str(other) for other in candidates if other > 0 and other not in stated]
            yield from context.generate_replacements(TaggedSpan(match[0], *match.span()), others)


def move_question(context: AugmentationContext) -> Iterator[str]:
    """Yield the unchanged question if the neighbouring passage does not answer it."""
    neighbour_stems = extract_stems(context.neighbour.text)
    question_stems = extract_stems(context.question.text)
    answer_stems = {stem for stem in extract_stems(context.answer.text) if len(stem) > 3}
    if (
        context.neighbour.text
        and (question_stems & extract_stems(context.evidence)) - neighbour_stems
        and not contains_phrase(context.neighbour.text, context.answer.text)
        and not (answer_stems - question_stems) & neighbour_stems
    ):
        yield context.question.text


def _substitute_phrases(
    context: AugmentationContext, table: Mapping[str, Sequence[str]], excluded_text: str
) -> Iterator[str]:
    for span in find_phrases(context.question, table):
        if not context.is_in_name(span):
            substitutes = table[normalize_text(span.text)]
            others = [text for text in substitutes if not contains_phrase(excluded_text, text)]
            yield from context.generate_replacements(span, others)


def substitute_antonym(context: AugmentationContext, lexicon: Lexicon) -> Iterator[str]:
    return _substitute_phrases(
        context, lexicon.opposites, f"{context.passage.text} {context.question.text}"
    )


def overstate_question(context: AugmentationContext, lexicon: Lexicon) -> Iterator[str]:
    return _substitute_phrases(context, lexicon.strengths, context.evidence)


def negate_question(context: AugmentationContext, lexicon: Lexicon) -> Iterator[str]:
    text = normalize_text(f"{context.question.text} {context.evidence}").replace("n't", " not")
    is_negative = any(regex.search(rf"\b{regex.escape(w)}\b", text) for w in lexicon.negations)
    # A question that asks for yes or no means the same when negated.
    if not is_negative and any(find_phrases(context.question, lexicon.question_words)):
        for span in list(find_phrases(context.question, lexicon.negated))[:1]:
            yield from context.generate_replacements(
                span, lexicon.negated[normalize_text(span.text)]
            )


def _is_content_word(word: TaggedSpan, lexicon: Lexicon) -> bool:
    text = normalize_text(word.text)
    return (
        len(text) >= lexicon.shortest_word
        and word.text.islower()
        and text.replace(" ", "").isalpha()
        and text not in lexicon.vague
        and lexicon.question_words.isdisjoint([text, *text.split()])
    )


def swap_word(context: AugmentationContext, lexicon: Lexicon) -> Iterator[str]:
    for word in context.question.words:
        is_supported = contains_phrase(context.evidence, word.text) and not context.is_in_name(word)
        if word.label in ("NOUN", "VERB") and is_supported and _is_content_word(word, lexicon):
            # The passage's own words are often near synonyms, so the neighbour's come first.
            same_tag = (
                [o for o in text.words if (o.label, o.form) == (word.label, word.form)]
                for text in (context.neighbour, context.passage)
            )
            others = (
                [o.text for o in words if _is_content_word(o, lexicon) and context.is_new(o.text)]
                for words in same_tag
            )
            yield from context.generate_replacements(word, *others)


def _find_modifiers(tagged: TaggedText, lexicon: Lexicon) -> Iterator[tuple[TaggedSpan, str]]:
    """Each adjective, with the phrase that it and its noun make."""
    for first, second in pairwise(tagged.words):
        adjective, noun = (second, first) if lexicon.adjective_follows else (first, second)
        is_modifier = adjective.label == "ADJ" and noun.label == "NOUN"
        if is_modifier and _is_content_word(adjective, lexicon):
            yield adjective, normalize_text(tagged.text[first.start : second.end])


def swap_modifier(context: AugmentationContext, lexicon: Lexicon) -> Iterator[str]:
    modifiers = [word.text for word, _ in _find_modifiers(context.passage, lexicon)]
    for word, phrase in _find_modifiers(context.question, lexicon):
        # A passage that has both of two opposites is comparing them, and answers for either.
        opposites = lexicon.opposites.get(normalize_text(word.text), ())
        is_protected = contains_phrase(context.answer.text, word.text) or context.is_in_name(word)
        if phrase in normalize_text(context.evidence) and not is_protected:
            others = [text for text in modifiers if context.is_new(text) and text not in opposites]
            yield from context.generate_replacements(word, others)


def reverse_relation(context: AugmentationContext, lexicon: Lexicon) -> Iterator[str]:
    question = context.question
    if any(find_phrases(question, lexicon.symmetric)):
        return
    for first, second in pairwise(question.names):
        between = [w for w in question.words if first.end <= w.start and w.end <= second.start]
        if (
            any(word.label == "VERB" for word in between)
            and extract_stems(first.text).isdisjoint(extract_stems(second.text))
            and all(contains_phrase(context.passage.text, name.text) for name in (first, second))
        ):
            text = question.text
            middle = text[first.end : second.start]
            yield text[: first.start] + second.text + middle + first.text + text[second.end :]


def _find_clauses(tagged: TaggedText, lexicon: Lexicon) -> Iterator[TaggedSpan]:
    """From an opener such as "after", which is the clause's label, to the next punctuation mark."""
    for opener in find_phrases(tagged, lexicon.clause_openers):
        following = (word for word in tagged.words if word.start >= opener.end)
        words = list(takewhile(lambda word: word.text not in set(",.;:?!()"), following))
        if len(words) in _CLAUSE_WORDS and words[-1].label in ("NOUN", "PROPN", "VERB"):
            label = normalize_text(opener.text)
            text = label + tagged.text[opener.end : words[-1].end]
            yield TaggedSpan(text, opener.start, words[-1].end, label)


def swap_clause(context: AugmentationContext, lexicon: Lexicon) -> Iterator[str]:
    """Replace a clause of the question, or append one that contradicts the evidence."""
    question = context.question
    question_words = list(find_phrases(question, lexicon.question_words))
    question_clauses = [
        clause
        for clause in _find_clauses(question, lexicon)
        if not any(clause.start <= word.start < clause.end for word in question_words)
    ]
    passage_clauses = list(_find_clauses(context.passage, lexicon))
    clauses = (*passage_clauses, *_find_clauses(context.neighbour, lexicon))
    others = [c for c in clauses if len(extract_stems(c.text) - context.known_stems) > 2]
    if question_clauses:
        yield from context.generate_replacements(
            question_clauses[0], [clause.text for clause in others]
        )
    elif question.text.rstrip().endswith("?"):
        # An appended clause invalidates the answer only if the evidence has a conflicting one.
        evidence = normalize_text(context.evidence)
        stated = {c.label for c in passage_clauses if normalize_text(c.text) in evidence}
        end = len(question.text.rstrip().rstrip(" ?"))
        alternatives = [f" {clause.text}" for clause in others if clause.label in stated]
        yield from context.generate_replacements(TaggedSpan("", end, end), alternatives)
