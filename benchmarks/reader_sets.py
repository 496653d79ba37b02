"""The test sets of the starter readers. No starter trains or is tuned on them."""

import random
from collections.abc import Sequence
from pathlib import Path

from subsets import select_articles

from spacy_xmrc.data.formats.marked_documents import LIST_KIND, read_marked_documents
from spacy_xmrc.records import Passage

DOCUMENTS_DIRECTORY = Path(__file__).parents[1] / "assets" / "documents"
XQUAD_LANGUAGES = ("en", "ar", "de", "el", "es", "hi", "ru", "th", "tr", "vi", "zh")
PADDED_LANGUAGES = ("en", "de", "zh")
PADDING_PASSAGE_COUNT = 10
# By language: the file in the data directory, and the parity of the articles to keep.
_DEV_FILES = {
    "zh": ("drcd/dev", None),
    "ja": ("jaquad/dev-part", None),
    "fr": ("piaf/piaf", 1),
    "ko": ("korquad/dev", 1),
    "he": ("multilingual/he-heq-dev", None),
    "am": ("multilingual/am-amqa-dev", None),
}


def load_test_sets(data_directory: Path) -> dict[str, list[Passage]]:
    def load_file(lang: str, name: str, parity: int | None = None) -> list[Passage]:
        passages = select_articles(data_directory / f"{name}.json.gz", parity)
        return [passage._replace(lang=lang) for passage in passages]

    sets = {lang: load_file(lang, *source) for lang, source in _DEV_FILES.items()}
    sets |= {f"xquad-{lang}": load_file(lang, f"xquad/xquad.{lang}") for lang in XQUAD_LANGUAGES}
    sets |= {f"padded-{lang}": pad_passages(sets[f"xquad-{lang}"]) for lang in PADDED_LANGUAGES}
    sets["squad2"] = load_file("en", "squad2/dev.en", 1)
    return sets | {"documents": load_documents("test")}


def load_documents(split: str) -> list[Passage]:
    """A list field is asked with `multiple_answers`, as a user would ask it."""
    passages = [d.to_passage() for d in read_marked_documents(DOCUMENTS_DIRECTORY / split)]
    return [
        passage._replace(
            items=tuple(
                i._replace(question=i.question._replace(multiple_answers=i.kind == LIST_KIND))
                for i in passage.items
            )
        )
        for passage in passages
    ]


def pad_passages(passages: Sequence[Passage]) -> list[Passage]:
    """Each passage at a random position among passages of other articles.

    Only the gold texts are scored, so their offsets are not moved.
    """
    rng = random.Random(0)
    padded = []
    for passage in passages:
        others = [other.text for other in passages if other.title != passage.title]
        texts = [passage.text, *rng.sample(others, PADDING_PASSAGE_COUNT)]
        rng.shuffle(texts)
        padded.append(passage._replace(text="\n\n".join(texts)))
    return padded
