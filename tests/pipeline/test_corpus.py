import pytest
import spacy

from spacy_xmrc import InputError
from spacy_xmrc.pipeline.corpus import create_corpus

from ..tiny import read_json, write_json


def read_texts(path, *, train, dev):
    nlp = spacy.blank("xx")
    nlp.config["corpora"] = {
        name: {"@readers": "spacy-xmrc.Corpus.v1", "path": str(corpus_path)}
        for name, corpus_path in {"train": train, "dev": dev}.items()
    }
    return [example.text for example in create_corpus(str(path))(nlp)]


def test_training_corpus_leaves_out_dev_passages(data_files, tmp_path):
    train, articles = data_files["train"], read_json(data_files["train"])["data"]
    dev = write_json(tmp_path / "dev.json", {"data": articles[:3]})
    with pytest.warns(UserWarning, match="Left out 6 questions"):
        train_texts = read_texts(train, train=train, dev=dev)
    dev_texts = read_texts(dev, train=train, dev=dev)
    assert (len(train_texts), len(dev_texts)) == (len(articles) - 3, 3)
    assert set(train_texts).isdisjoint(dev_texts)
    with pytest.raises(InputError, match="also in the dev set"):
        read_texts(train, train=train, dev=train)
