"""The hold-out rule: the text that no starter trains on."""

from collections.abc import Iterable, Sequence

from spacy_xmrc.data.formats.marked_documents import MarkedDocument, read_marked_documents
from spacy_xmrc.data.overlap import compute_text_key
from spacy_xmrc.records import Passage

from .sources import EVALUATION_SETS, PIAF, SQUAD2, Sources

# Scores in these languages measure transfer. No data set in sources.py contains them.
HELD_OUT_LANGUAGES = ("am", "he", "ko")
# Indices of articles in SQuAD 2.0 dev.
CALIBRATION_ARTICLES = (6, 20)
# Two revisions of a Wikipedia paragraph usually start alike.
_PREFIX_LENGTH = 60


def list_titles(passages: Iterable[Passage]) -> list[str]:
    return list(dict.fromkeys(passage.title for passage in passages))


def select_calibration_articles(squad2: Sequence[Passage]) -> list[Passage]:
    titles = list_titles(squad2)
    return _select_articles(squad2, [titles[index] for index in CALIBRATION_ARTICLES])


def _select_articles(passages: Iterable[Passage], titles: Sequence[str]) -> list[Passage]:
    return [passage for passage in passages if passage.title in titles]


def _select_odd_articles(passages: Sequence[Passage]) -> list[Passage]:
    return _select_articles(passages, list_titles(passages)[1::2])


def _compute_text_keys(text: str) -> set[int]:
    return {compute_text_key(text), compute_text_key(text[:_PREFIX_LENGTH])}


class Holdout:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        squad2 = sources.read(SQUAD2)
        squad2 = [*_select_odd_articles(squad2), *select_calibration_articles(squad2)]
        # SQuAD 1.1 dev has paragraphs of these articles that SQuAD 2.0 dev lacks.
        self._squad_titles = set(list_titles(squad2))
        passages = [*squad2, *_select_odd_articles(sources.read(PIAF))]
        passages += [passage for name in EVALUATION_SETS for passage in sources.read(name)]
        texts = [passage.text for passage in passages]
        for directory in sources.documents_directory.iterdir():
            if directory.is_dir() and directory.name != "train":
                texts += [document.text for document in read_marked_documents(directory)]
        self._text_keys = {key for text in texts for key in _compute_text_keys(text)}

    def read_training_passages(self, name: str) -> list[Passage]:
        """This cannot filter a translation, which `mix_languages` filters by question id."""
        titles = self._squad_titles if name.startswith("squad") else set()
        passages = self._sources.read(name)
        return [p for p in passages if p.title not in titles and self._is_allowed(p.text)]

    def read_training_documents(self) -> list[MarkedDocument]:
        documents = read_marked_documents(self._sources.documents_directory / "train")
        return [
            d for d in documents if d.lang not in HELD_OUT_LANGUAGES and self._is_allowed(d.text)
        ]

    def _is_allowed(self, text: str) -> bool:
        return self._text_keys.isdisjoint(_compute_text_keys(text))
