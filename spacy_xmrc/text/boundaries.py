"""Trim the punctuation that a subword token adds to an answer, as in "2014," or "2016)"."""

import regex

_OPENERS, _CLOSERS = "([{（［【〔", ")]}）］】〕"
_QUOTE = regex.compile(r"[\p{Quotation_Mark}《》〈〉]")
_SEPARATOR = regex.compile(r"[\p{Terminal_Punctuation}՝]")
_CONNECTOR = regex.compile(r"[\p{Pd}/]")
# These can belong to a name or an abbreviation: "Ltd.", "Yahoo!".
_AMBIGUOUS_MARKS = ".!?"
_ABBREVIATION_PERIOD = regex.compile(r"(?<=\p{L}\.\p{L})\.|(?<=\p{L})\.(?=[,;:])")
_CONTENT = regex.compile(r"[^\p{P}\s]")


def trim_punctuation(text: str, start: int, end: int, *, last_token_start: int) -> tuple[int, int]:
    """The range of `text[start:end]` without separators and unpaired brackets at its edges.

    last_token_start: a period that is a token of its own was the reader's choice, and stays.
    """
    if not _CONTENT.search(text, start, end):
        return start, end
    is_fused = end - last_token_start > 1
    while True:
        if _is_trailing_punctuation(text, start, end, is_fused=is_fused):
            end -= 1
        elif _is_leading_punctuation(text, start, end):
            start += 1
        else:
            return start, end


def _is_trailing_punctuation(text: str, start: int, end: int, *, is_fused: bool) -> bool:
    mark, answer = text[end - 1], text[start:end]
    if mark in _AMBIGUOUS_MARKS:
        return is_fused and not _ABBREVIATION_PERIOD.match(text, end - 1)
    if mark in _CLOSERS:
        opener = _OPENERS[_CLOSERS.index(mark)]
        is_enclosed = is_fused and answer.rfind(opener) == 0
        return is_enclosed or answer.count(mark) > answer.count(opener)
    if _QUOTE.match(mark):
        # Without a quotation mark before it, this is an apostrophe or a unit: 27".
        is_unpaired = not _QUOTE.search(answer[:-1])
        return is_unpaired and (is_fused or bool(_QUOTE.match(text[start - 1 : start])))
    if _CONNECTOR.match(mark):
        return text[end : end + 1].isalnum()
    return mark.isspace() or mark in _OPENERS or bool(_SEPARATOR.match(mark))


def _is_leading_punctuation(text: str, start: int, end: int) -> bool:
    mark, answer = text[start], text[start:end]
    if mark in _OPENERS:
        return answer.count(mark) > answer.count(_CLOSERS[_OPENERS.index(mark)])
    if _QUOTE.match(mark):
        return not _QUOTE.search(answer[1:]) and bool(_QUOTE.match(text[end : end + 1]))
    if _CONNECTOR.match(mark) or mark in ".,":
        # After a space, it is a sign or a decimal point: "-5", ".5".
        return text[start - 1 : start].isalnum()
    return mark.isspace() or mark in _CLOSERS or bool(_SEPARATOR.match(mark))
