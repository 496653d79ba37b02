"""A made-up language that the tiny reader cannot read, and its translator."""

import re

from spacy.util import registry

from spacy_xmrc.data.dataset import read_dataset
from spacy_xmrc.data.formats.writers import write_passages
from spacy_xmrc.records import Answer

from ..tiny import CITIES, NAMES

WORDS = {"won": "gewann", "It": "Es", "is": "ist", "Who": "Wer", "Where": "Wo", "it": "es"}
WORDS |= {name: f"{name}li" for name in NAMES} | {city: f"{city}burg" for city in CITIES}
BACK = {foreign: english for english, foreign in WORDS.items()}
TOY_TRANSLATOR = "tests.toy.v1"
calls = []


def replace_words(text, table=WORDS):
    return re.sub(r"\w+", lambda word: table.get(word[0], word[0]), text)


@registry.misc(TOY_TRANSLATOR)
def create_toy_translator(mute=()):
    """mute: words for which a whole text comes out empty."""

    def translate(texts, source, target):
        calls.extend(texts)
        table = BACK if target == "en" else WORDS
        return [
            "" if any(word in text for word in mute) else replace_words(text, table)
            for text in texts
        ]

    return translate


def write_foreign_copy(path, out):
    passages = []
    for passage in read_dataset(path).passages:
        text, items = replace_words(passage.text), []
        for item in passage.items:
            answer = replace_words(item.best_text)
            span = Answer(answer, text.index(answer), text.index(answer) + len(answer))
            question = item.question._replace(text=replace_words(item.question.text), lang="de")
            items.append(item._replace(question=question, answers=(span,)))
        passages.append(passage._replace(text=text, items=tuple(items), lang="de"))
    write_passages(passages, out)
    return out
