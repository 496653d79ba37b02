import pytest

from spacy_xmrc import Answer
from spacy_xmrc.data.parsing.alignment import align_answer
from spacy_xmrc.data.parsing.gold_answers import GoldAnswer
from spacy_xmrc.data.parsing.validation_report import ValidationIssue


@pytest.mark.parametrize(
    ("context", "text", "start", "expected", "reason"),
    [
        ("😀😀 by Ana", "Ana", 8, [("Ana", 6)], ValidationIssue.UTF16),
        ("😀😀 by Ana", "Ana", 12, [("Ana", 6)], ValidationIssue.BYTES),
        ("😀😀😀 Ana Ana", "Ana", 7, [("Ana", 4)], ValidationIssue.UTF16),
        ("a\r\nb\r\nAna", "Ana", 4, [("Ana", 6)], ValidationIssue.CRLF),
        ("a\nb\nAna", "Ana", 6, [("Ana", 4)], ValidationIssue.CRLF),
        ("e\u0301e\u0301 Ana", "Ana", 3, [("Ana", 5)], ValidationIssue.NORMAL_FORM),
        ("Hi Ana", "Ana", -1, [("Ana", 3)], ValidationIssue.ONLY_MATCH),
        ("Hi Ana", "Ana", -3, [("Ana", 3)], ValidationIssue.ONLY_MATCH),
        ("Hi Ana", "Ana", 0, [("Ana", 3)], ValidationIssue.ONLY_MATCH),
        ("Hi Ana", "Ana", 900, [("Ana", 3)], ValidationIssue.ONLY_MATCH),
        ("Ana met Ana", "Ana", 7, [("Ana", 8)], ValidationIssue.NEAR),
        ("Ana met Ana", "Ana", -1, [], ValidationIssue.AMBIGUOUS),
        ("Ana met Ana", "Ana", 4, [], ValidationIssue.AMBIGUOUS),
        ("Ana met Ana", "Ana", 90, [], ValidationIssue.AMBIGUOUS),
        ("So Ana met Ana", "Ana", 0, [], ValidationIssue.AMBIGUOUS),
        ("Ana met Ana", " Ana", 0, [("Ana", 0)], ValidationIssue.TEXT),
        ("a cafe\u0301", "café", 2, [("cafe\u0301", 2)], ValidationIssue.TEXT),
        ("in New\r\nYork", "New York", 3, [("New\r\nYork", 3)], ValidationIssue.TEXT),
        ("in Oslo", "oslo", 3, [("Oslo", 3)], ValidationIssue.TEXT),
        ("In 1990", "1990.0", 3, [("1990", 3)], ValidationIssue.TEXT),
        ("In 1990, 19 left.", "19", 5, [("19", 9)], ValidationIssue.NEAR),
        ("Anatolia is home to Ana.", "Ana", 0, [("Ana", 20)], ValidationIssue.ONLY_MATCH),
        ("It is not known.", "no", None, [], ValidationIssue.ABSENT),
        ("It is 5.5 wide.", "5", None, [], ValidationIssue.ABSENT),
        ("Oslos Hafen", "Oslo", None, [("Oslo", 0)], ValidationIssue.FOUND),
        ("Hi Ana", "Bo", 3, [], ValidationIssue.ABSENT),
        ("Hi Ana", "Ana", None, [("Ana", 3)], ValidationIssue.FOUND),
        ("In 1990, 19 left Anatolia", "19", None, [("19", 9)], ValidationIssue.FOUND),
        ("Ana met Ana", "Ana", None, [("Ana", 0), ("Ana", 8)], ValidationIssue.EVERY_MATCH),
    ],
)
def test_repairs_only_what_is_unambiguous(context, text, start, expected, reason):
    answers, reasons = align_answer(GoldAnswer(text, start), context)
    assert answers == tuple(Answer(found, at, at + len(found)) for found, at in expected)
    assert reasons == (reason,)


def test_right_offset_is_left_alone():
    assert align_answer(GoldAnswer("Ana", 8), "Ana met Ana") == ((Answer("Ana", 8, 11),), ())
