import pytest

from spacy_xmrc import InputError, Question
from spacy_xmrc.data.formats.marked_documents import LIST_KIND, read_marked_documents

from ...conftest import ROOT

RECEIPT = """=== nl receipt
[[SHOP|De Molen]]\tbon 7
---
[[ITEMS|brood]], [[ITEMS|kaas]]
Bedankt, [[SHOP|De Molen]]
---
SHOP: Welke winkel is dit? | Winkel: | Which shop is this?
*ITEMS: Wat is er gekocht? | Artikelen | What was bought?
-: Wie stond achter de kassa? | Kassier | Who was the cashier?

"""


def read_text(tmp_path, text):
    path = tmp_path / "shop.txt"
    path.write_text(text, encoding="utf-8")
    return read_marked_documents(path)


def test_markup_becomes_offsets_lists_and_unanswerable_questions(tmp_path):
    first, second = read_text(tmp_path, RECEIPT * 2)
    assert (first.id, second.id, first.kind) == ("shop-1", "shop-2", "receipt")
    passage = first.to_passage()
    assert passage.text == "De Molen\tbon 7\n---\nbrood, kaas\nBedankt, De Molen"
    assert [item.question for item in passage.items[:3]] == [
        Question("Welke winkel is dit?", "shop-1/0/full", "nl"),
        Question("Winkel:", "shop-1/0/terse", "nl"),
        Question("Which shop is this?", "shop-1/0/english", "en"),
    ]
    shop, items, cashier = passage.items[::3]
    assert [(a.start_char, a.end_char) for a in shop.answers] == [(0, 8), (40, 48)]
    assert [answer.text for answer in items.answers] == ["brood", "kaas"]
    assert (shop.kind, items.kind, cashier.answers) == (None, LIST_KIND, ())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("=== nl receipt", "receipt", "does not start with a header"),
        ("---\n", "", "document 1 .nl receipt.: No '---' line"),
        ("[[ITEMS|kaas]]", "[[CHEESE|kaas]]", "CHEESE is marked in the text but has no question"),
        ("-: Wie", "CASHIER: Wie", "CASHIER has a question but is not marked"),
        ("[[ITEMS|kaas]]", "[[kaas]]", "not part of a"),
        ("| Kassier ", "", "Expected 'KEY: full"),
    ],
)
def test_malformed_document_is_rejected(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        read_text(tmp_path, RECEIPT.replace(old, new))


def test_project_documents_parse_and_no_text_is_in_two_splits():
    directories = [path for path in (ROOT / "assets/documents").iterdir() if path.is_dir()]
    splits = {path.name: read_marked_documents(path) for path in directories}
    assert (len(splits["train"]), len(splits["dev"])) == (1272, 83)
    texts = [{document.text for document in documents} for documents in splits.values()]
    assert len(set().union(*texts)) == sum(map(len, texts))
