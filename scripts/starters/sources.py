"""The public data sets. docs/how-to/train-multilingual-readers.md credits each one."""

from functools import partial
from operator import itemgetter
from pathlib import Path

from spacy_xmrc.data.dataset import read_dataset
from spacy_xmrc.records import Passage

from .downloads import Download, convert_qed, convert_swequad, read_download, select_tydiqa_language


def _define_tydiqa(language: str, max_questions: int | None = None) -> Download:
    return Download(
        ("starter/tydiqa.json",), partial(select_tydiqa_language, language), max_questions
    )


def _list_shards(name: str, shard_count: int) -> tuple[str, ...]:
    return tuple(f"starter/{name}-{index}.json" for index in range(shard_count))


SQUAD1, SQUAD2, PIAF = "squad1/source", "squad2/dev.en", "piaf/piaf"

# Machine translations that keep the question ids of SQuAD 1.1 dev and SQuAD 2.0 dev.
TRANSLATIONS = {
    "squad2/dev.sv": Download(("starter/squad2-dev.sv.json.gz",)),
    "squad2/dev.es": Download(("starter/squad2-dev.es.json",)),
    "squad1/dev.it": Download(("starter/squad1-dev.it.json.gz",)),
}
NATIVE_SETS = {
    PIAF: Download(("starter/piaf.json",)),
    "drcd/test": Download(("drcd/test.json",)),
    "cmrc2018/trial": Download(("cmrc2018/trial.json",)),
    "jaquad/train-part": Download(_list_shards("jaquad-train", 4)),
    "multilingual/ar-arcd": Download(("starter/arcd.json",)),
    "multilingual/en-qed": Download(("starter/qed.jsonl",), convert_qed),
    "multilingual/en-tydiqa": _define_tydiqa("english"),
    "multilingual/id-tydiqa": _define_tydiqa("indonesian", 4000),
    "multilingual/kk-kazqad": Download(("starter/kazqad.jsonl",)),
    "multilingual/no-norquad": Download(_list_shards("norquad", 2)),
    "multilingual/pt-faquad": Download(("starter/faquad.json",)),
    "multilingual/sv-swequad": Download(_list_shards("swequad", 3), convert_swequad),
    "multilingual/sw-tydiqa": _define_tydiqa("swahili"),
    "multilingual/th-iapp": Download(("starter/iapp.zip/data/train.jsonl",), max_questions=3000),
    "multilingual/tr-enelpi": Download(_list_shards("enelpi", 7), max_questions=4000),
}
MLQA_DEV_SETS = {
    f"mlqa/{name}": Download((f"MLQA_V1.zip/MLQA_V1/dev/dev-{name}.json",))
    for name in (
        *(f"context-{lang}-question-{lang}" for lang in ("ar", "de", "en", "es", "hi", "vi", "zh")),
        "context-de-question-en",
        "context-en-question-vi",
        "context-zh-question-en",
    )
}
EVALUATION_SETS = {
    "xquad/xquad.en": Download(("starter/xquad.en.json",)),
    "drcd/dev": Download(("drcd/dev.json",)),
    "jaquad/dev-part": Download(_list_shards("jaquad-dev", 2)),
    **MLQA_DEV_SETS,
}
DOWNLOADS = {
    # The first 48 articles of train, so that English does not dominate, and all 48 of dev.
    SQUAD1: Download(("squad/train-v1.1.json", "squad/dev-v1.1.json"), itemgetter(slice(48))),
    SQUAD2: Download(("squad/dev-v2.0.json",)),
    **TRANSLATIONS,
    **NATIVE_SETS,
    **EVALUATION_SETS,
}


class Sources:
    """Reads each data set of DOWNLOADS once, by name.

    converted_directory: if given, `NAME.json.gz` in it is read instead of each download.
    """

    def __init__(self, assets_directory: Path, converted_directory: Path | None = None) -> None:
        self.documents_directory = assets_directory / "documents"
        self._assets_directory = assets_directory
        self._converted_directory = converted_directory
        self._cache: dict[str, list[Passage]] = {}

    def read(self, name: str) -> list[Passage]:
        if name not in self._cache:
            self._cache[name] = (
                read_dataset(self._converted_directory / f"{name}.json.gz").passages
                if self._converted_directory
                else read_download(DOWNLOADS[name], self._assets_directory)
            )
        return self._cache[name]
