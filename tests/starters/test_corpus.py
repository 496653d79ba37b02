import pytest

from scripts.starters.corpus import CORPUS_FILES, build_corpus, write_corpus
from scripts.starters.sources import DOWNLOADS, EVALUATION_SETS, PIAF, SQUAD1, SQUAD2, Sources
from spacy_xmrc import InputError
from spacy_xmrc.data.dataset import read_dataset
from spacy_xmrc.data.formats.marked_documents import LIST_KIND
from spacy_xmrc.data.formats.writers import write_passages
from spacy_xmrc.records import iter_items

from ..tiny import CITIES, NAMES, generate_squad
from .tiny_sources import build_document, build_download, write_assets, write_download


@pytest.fixture
def assets(tmp_path):
    return write_assets(tmp_path / "assets")


def collect_words(sources):
    """Each tiny passage ends in a unique word, such as "1000-3", which survives augmentation."""
    examples = [example for part in build_corpus(sources, seed=0) for example in part]
    return {word.rstrip("?") for e in examples for word in f"{e.text} {e.question}".split()}


def test_every_download_format_gives_the_gold_answers(assets):
    sources = Sources(assets)
    for name in DOWNLOADS:
        answers = [answer for item in iter_items(sources.read(name)) for answer in item.answers]
        assert answers, name
        assert {answer.text for answer in answers} <= {*NAMES, *CITIES}, name


def test_missing_download_names_the_command_that_fetches_it(assets):
    (assets / "starter/iapp.zip").unlink()
    with pytest.raises(InputError, match=r"iapp\.zip is missing.*assets --extra"):
        build_corpus(Sources(assets), seed=0)


def test_held_out_articles_and_their_translations_are_never_trained_on(assets):
    sources = Sources(assets)
    words = collect_words(sources)
    allowed = {0, 2, 4, 8, 10, 12, 14, 16, 18}
    assert {n for n in range(22) if f"1000-{n}" in words} == allowed
    # A translated question may be asked of an English passage. Its text is its id.
    assert {n for n in range(22) if {f"1000-{n}-0", f"1000-{n}-1", f"none-{n}"} & words} == allowed
    assert [passage.text.split()[-1] in words for passage in sources.read(PIAF)] == [True, False]
    assert {"english", "indonesian", "swahili", "korean"} - words == {"korean"}


def test_evaluation_passage_in_a_training_set_is_dropped(assets):
    sources = Sources(assets)
    held_out = [sources.read(name)[0].text for name in EVALUATION_SETS]
    articles = generate_squad(len(held_out) + 1, seed=3000)["data"]
    for article, text in zip(articles, held_out, strict=False):
        qa = {"id": text, "question": "What?", "answers": [{"text": text[0], "answer_start": 0}]}
        article["paragraphs"] = [{"context": text.replace(" ", "  "), "qas": [qa]}]
    write_download(assets, "starter/arcd.json", articles)
    words = collect_words(sources)
    assert f"3000-{len(held_out)}" in words
    assert words.isdisjoint(text.split()[-1] for text in held_out)


def test_other_paragraphs_of_a_held_out_squad_article_are_dropped(assets):
    articles = build_download("squad/dev-v1.1.json", 0) + generate_squad(2, seed=3000)["data"]
    write_download(assets, "squad/dev-v1.1.json", articles)
    sources = Sources(assets)
    assert sources.read(SQUAD1)[-1].title == sources.read(SQUAD2)[1].title
    assert {"3000-0", "3000-1"} & collect_words(sources) == {"3000-0"}


def test_documents_of_held_out_languages_and_splits_are_dropped(assets):
    documents = [("de", 300), ("ko", 301), ("he", 302), ("am", 303), ("en", 100), ("en", 200)]
    text = "".join(build_document(*document) for document in documents)
    (assets / "documents/train/more.txt").write_text(text, encoding="utf-8")
    assert {str(number) for _, number in documents} & collect_words(Sources(assets)) == {"300"}


def test_corpus_depends_only_on_the_seed_and_the_data(assets, tmp_path):
    sources = Sources(assets)
    for name in DOWNLOADS:
        path = tmp_path / f"converted/{name}.json.gz"
        passages = [
            p._replace(
                items=tuple(i._replace(question=i.question._replace(id=None)) for i in p.items)
            )
            if name.startswith("multilingual")
            else p
            for p in sources.read(name)
        ]
        write_passages(passages, path)
    corpus = build_corpus(sources, seed=0)
    assert build_corpus(Sources(assets, tmp_path / "converted"), seed=0) == corpus
    assert build_corpus(sources, seed=1) != corpus


def test_files_hold_gold_for_large_and_half_of_it_for_base(assets, tmp_path):
    write_corpus(Sources(assets), tmp_path / "corpus", seed=0)
    datasets = [read_dataset(tmp_path / "corpus" / name) for name in CORPUS_FILES]
    assert [dataset.validation_report.format_lines() for dataset in datasets] == [[], [], []]
    large, base_gold, unlabelled = (list(iter_items(dataset.passages)) for dataset in datasets)
    assert {item.answers is None for item in large + base_gold} == {False}
    assert {item.answers for item in unlabelled} == {None}
    assert 0.4 < len(base_gold) / len(large) < 0.6
    assert len(base_gold) + len(unlabelled) > len(large)
    assert {len(item.answers) for item in large if item.kind == LIST_KIND} == {2}
