import unicodedata

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from spacy_xmrc.augmentation.tagging import RULE_TAGGER, Tagger, load_best_tagger
from spacy_xmrc.augmentation.unanswerable import VARIANT_KINDS, add_variants, generate_variants
from spacy_xmrc.data.dataset import read_dataset
from spacy_xmrc.data.formats.writers import write_passages
from spacy_xmrc.data.split import split_by_article
from spacy_xmrc.records import Answer, Item, Passage, Question, iter_items
from spacy_xmrc.text.sentences import split_sentences

from ..conftest import require_extra, run_xmrc
from ..tiny import read_json, write_json

STORY = (
    "In 1990 the young mayor Lan hired Minh, who widened the old bridge after a long debate. "
    "It was calm. Years later Hoa painted the tall tower after the great spring flood."
)
TAGS = {
    "NOUN": "mayor bridge debate tower flood",
    "ADJ": "young old long tall great",
    "VERB": "hired hire widened painted",
    "PROPN": "Lan Minh Hoa",
}


def _tag_by_list(texts):
    labels = {word: label for label, words in TAGS.items() for word in words.split()}
    for tagged in RULE_TAGGER.tag(texts):
        words = [word._replace(label=labels.get(word.text, "X")) for word in tagged.words]
        yield tagged._replace(words=words)


def build_passage(text, question, answer, lang=None, name="q"):
    start = text.index(answer)
    item = Item(Question(question, name), (Answer(answer, start, start + len(answer)),))
    return Passage(text, (item,), lang=lang)


def generate_variant_texts(passage, kind, tagger=RULE_TAGGER):
    taggers = {passage.lang: tagger}
    runs = (
        generate_variants([passage], taggers=taggers, kinds=[kind], seed=seed) for seed in range(20)
    )
    return {variant.question.text for actual in runs for _, variant in actual}


@pytest.mark.parametrize(
    ("kind", "question", "answer", "expected"),
    [
        ("antonym", "Who widened the old bridge?", "Minh", "Who widened the new bridge?"),
        ("overstatement", "Who widened most of it?", "Minh", "Who widened all of it?"),
        ("negation", "When did Lan hire Minh?", "1990", "When didn't Lan hire Minh?"),
        ("entity_swap", "When did Lan hire Minh?", "1990", "When did Lan hire Hoa?"),
        ("word_swap", "Who widened the bridge?", "Minh", "Who painted the bridge?"),
        ("relation_reverse", "When did Lan hire Minh?", "1990", "When did Minh hire Lan?"),
        (
            "modifier_swap",
            "Whom did the young mayor hire?",
            "Minh",
            "Whom did the tall mayor hire?",
        ),
        ("clause_swap", "Who did it?", "Minh", "Who did it after the great spring flood?"),
        (
            "clause_swap",
            "Who came after a long debate?",
            "Minh",
            "Who came after the great spring flood?",
        ),
    ],
)
def test_english_edits(kind, question, answer, expected):
    tagger = Tagger("a list", _tag_by_list, has_parts_of_speech=True)
    assert expected in generate_variant_texts(
        build_passage(STORY, question, answer, "en"), kind, tagger
    )


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_vietnamese_has_all_seven_types_of_the_paper(form):
    require_extra("vi")
    text = (
        "Năm 1990, công ty Toyota đã mua công ty Honda và xây dựng một nhà máy hiện đại sau khi "
        "chính phủ ban hành luật. Trời mưa. Gió lớn. Công ty Nissan có một sản phẩm "
        "nổi tiếng sau khi công nhân tổ chức cuộc đình công."
    )
    questions = [
        "Công ty Toyota mua công ty Honda vào năm nào?",
        "Hầu hết nhà máy hiện đại được xây dựng vào năm nào?",
    ]
    text, *questions = (unicodedata.normalize(form, part) for part in (text, *questions))
    passages = [build_passage(text, question, "1990", "vi", question) for question in questions]
    actual = generate_variants(
        passages, taggers={"vi": load_best_tagger("vi")}, per_question=len(VARIANT_KINDS)
    )
    paper = set(VARIANT_KINDS) - {"number_swap", "moved", "negation"}
    assert {variant.kind for _, variant in actual} >= paper


@pytest.mark.parametrize(
    ("text", "question", "variant"),
    [
        ("År 1990 kom Lan. Det regnar. Sen kom Hoa.", "När kom Lan?", "När kom Hoa?"),
        (
            "В 1990 приехал Иван. Шёл дождь. Потом приехал Пётр.",
            "Когда был Иван?",
            "Когда был Пётр?",
        ),
        (
            "1990年出版《红楼梦》。下雨。后来有《西游记》。",
            "《红楼梦》何时出版？",
            "《西游记》何时出版？",
        ),
    ],
)
def test_names_are_swapped_in_any_language(text, question, variant):
    assert generate_variant_texts(build_passage(text, question, "1990"), "entity_swap") == {variant}


def test_swapped_number_is_never_one_that_the_passage_states():
    text = "1950年，" + "、".join(f"{year}年" for year in range(1900, 1975)) + "，他赢了。"
    actual = generate_variant_texts(build_passage(text, "谁在1950年赢了？", "他"), "number_swap")
    assert actual
    assert all(regex.search(r"\d+", variant)[0] not in text for variant in actual)


@pytest.mark.parametrize(
    ("neighbour", "its_question", "moves"),
    [
        ("Oslo is cold.", "What is cold?", True),
        ("Minh went home.", "What is cold?", False),
        ("Kim widened a road.", "Who widened the bridge?", False),
    ],
)
def test_question_moves_only_where_it_has_no_answer(neighbour, its_question, moves):
    other = Passage(neighbour, (Item(Question(its_question, "other")),))
    actual = generate_variants(
        [build_passage(STORY, "Who widened the bridge?", "Minh"), other], kinds=["moved"]
    )
    assert [(index, variant.twin_of) for index, variant in actual] == [(1, "q")] * moves


def test_split_keeps_a_variant_with_its_original():
    passages = [build_passage(f"Bo won {n}.", "Who won?", "Bo", name=str(n)) for n in range(20)]
    moved = [(n + 1, Item(Question("Who won?"), (), twin_of=str(n))) for n in range(0, 20, 2)]
    for side in split_by_article(add_variants(passages, moved), dev_fraction=0.3, seed=0):
        assert {item.twin_of for item in iter_items(side)} <= {
            i.question.id for i in iter_items(side)
        }


def test_edit_is_left_out_where_the_passage_has_both_opposites():
    for ordinal, expected in (("last", set()), ("third", {"Who was the last?"})):
        text = f"Bo was the first and Kim was the {ordinal}."
        assert (
            generate_variant_texts(build_passage(text, "Who was the first?", "Bo", "en"), "antonym")
            == expected
        )


@given(st.text(min_size=1, max_size=60), st.text(max_size=30), st.sampled_from(["en", "vi", None]))
def test_any_text_gives_only_new_unanswerable_questions(text, question, lang):
    ranges = split_sentences(text)
    assert "".join(text[start:end] for start, end in ranges) == text
    for _, variant in generate_variants(
        [build_passage(text, question, text[-1], lang)], per_question=9
    ):
        assert (variant.answers, variant.twin_of) == ((), "q")
        assert variant.question.text != question


@pytest.mark.parametrize("suffix", [".json", ".jsonl", ".spacy"])
def test_tags_survive_every_output_format(tmp_path, suffix):
    passages = [build_passage(STORY, "When did Lan hire Minh in 1990?", "1990", "en")]
    written = add_variants(passages, list(generate_variants(passages, per_question=3)))
    write_passages(written, tmp_path / f"twins{suffix}")
    actual = iter_items(read_dataset(tmp_path / f"twins{suffix}").passages)
    tags = [(item.kind, item.twin_of) for item in actual]
    assert tags == [(None, None), ("entity_swap", "q"), ("number_swap", "q"), ("antonym", "q")]


def test_parallel_set_is_scored_by_type_and_by_pair(tmp_path):
    rows = [
        {"id": "a", "context": STORY, "question": "When did Lan call Minh?", "answer": "1990"},
        {"id": "b", "context": STORY, "question": "Who widened the old bridge?", "answer": "Minh"},
    ]
    data, out = write_json(tmp_path / "data.json", rows), tmp_path / "twins.json"
    run_xmrc("perturb", data, out, "--lang", "en", "--types", "antonym, negation")
    answers = {"a": "1990", "a~negation": "", "b": "Lan", "b~antonym": ""}
    predictions = write_json(tmp_path / "found.json", answers)
    assert "Pairs right" in run_xmrc("score", out, predictions, "--output", tmp_path / "m.json")
    metrics = read_json(tmp_path / "m.json")
    assert [metrics[name] for name in ("f1", "f1_ans", "r_unans", "pair_em")] == [75, 50, 100, 50]
    assert [metrics["types"][kind]["pair_em"] for kind in ("negation", "antonym")] == [100, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--types", "antonim"], "There is no type antonim"),
        (["--types", "antonym", "--lang", "sv"], "English and Vietnamese"),
        (["--pipeline", "numpy"], "Can't load the spaCy pipeline"),
    ],
)
def test_perturb_reports_invalid_options(data_files, tmp_path, options, message):
    assert message in run_xmrc(
        "perturb", data_files["dev"], tmp_path / "out.json", *options, fails=True
    )
    assert not (tmp_path / "out.json").exists()
