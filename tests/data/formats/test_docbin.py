import numpy
import pytest
import spacy
from hypothesis import given, settings
from spacy.tokens import Doc, DocBin

from spacy_xmrc import InputError, install_extensions
from spacy_xmrc.data import limits
from spacy_xmrc.data.formats.docbin import read_docbin, write_docbin
from spacy_xmrc.data.tokenizer import create_blank_pipeline
from spacy_xmrc.extensions import get_passage, make_doc
from spacy_xmrc.records import Passage

from ..test_round_trips import FIXED_PASSAGE, generate_datasets

NLP = create_blank_pipeline()


def describe_docs(content):
    docs = DocBin().from_bytes(content).get_docs(spacy.vocab.Vocab())
    return [(doc.to_json(), doc.user_data, [g.attrs for g in doc.spans.values()]) for doc in docs]


@settings(max_examples=20)
@given(generate_datasets())
def test_agrees_with_spacys_own_writer_and_reader(tmp_path_factory, passages):
    passages = [*passages, Passage(""), Passage("NOUN ORTH")]  # spaCy gives these fixed ids
    path = tmp_path_factory.mktemp("docbin") / "docs.spacy"
    reference = DocBin(store_user_data=True, docs=[make_doc(NLP, passage) for passage in passages])
    write_docbin(passages, path)
    assert describe_docs(path.read_bytes()) == describe_docs(reference.to_bytes())
    reference.to_disk(path)
    assert list(read_docbin(path)) == passages


def test_reads_docs_that_a_user_built_from_words(tmp_path):
    install_extensions()
    doc = Doc(NLP.vocab, words=["Bo", "won"])
    doc._.questions = "Who?"
    doc._.answers = [[("Bo", 0, 2)]]
    doc.user_data["._.", "theirs", None, None] = numpy.ones(2)
    DocBin(store_user_data=True, docs=[doc]).to_disk(tmp_path / "docs.spacy")
    assert list(read_docbin(tmp_path / "docs.spacy")) == [get_passage(doc)]


def test_too_many_tokens_leave_the_earlier_file(tmp_path, monkeypatch):
    write_docbin([FIXED_PASSAGE], tmp_path / "docs.spacy")
    monkeypatch.setattr(limits, "MAX_DOCBIN_TOKENS", 6)
    with pytest.raises(InputError, match="at most 6 tokens"):
        write_docbin([FIXED_PASSAGE, FIXED_PASSAGE], tmp_path / "docs.spacy")
    assert list(read_docbin(tmp_path / "docs.spacy")) == [FIXED_PASSAGE]


def test_long_run_of_symbols_is_one_token():
    assert len(NLP.make_doc("!" * 100_000)) == 1
