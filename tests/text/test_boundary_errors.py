import pytest

from spacy_xmrc.text.boundary_errors import count_boundary_errors

WORDS = {
    "zh": "以色列 平等 目的 在野党 被子植物 于小彤 由紀夫 以太坊 自由平等",
    "ja": "こども 子ども きもの まこと いちご おはなし ふくしまこと",
    "ko": "민주주의 작가 고양이 국가 마을 김정은 사이다 도로 사과 정치가",
}
PHRASES_WITH_PARTICLES = {
    "zh": "在北京 於1990年 红色的 苹果、香蕉等 以以色列",
    "ja": "東京で こどもを ワインが 1563年に",
    "ko": "서울에서 작가는 민주주의를 책을 1990년에 NASA가",
}


def list_cases(table):
    return [(lang, text) for lang, texts in table.items() for text in texts.split()]


@pytest.mark.parametrize(("lang", "word"), list_cases(WORDS))
def test_characters_of_a_word_are_not_particles(lang, word):
    assert count_boundary_errors(word, lang, passage=word) == 0


@pytest.mark.parametrize(("lang", "phrase"), list_cases(PHRASES_WITH_PARTICLES))
def test_particle_is_a_boundary_error(lang, phrase):
    assert count_boundary_errors(phrase, lang, passage=phrase) == 1


@pytest.mark.parametrize(
    ("answer", "passage", "expected"),
    [
        ("서울의", "서울의 인구는 많다. 그는 서울에서 산다.", 1),
        ("민주주의", "민주주의 국가는 민주주의를 지킨다.", 0),
        ("정치가", "그 정치가는 정치를 떠났다.", 0),
        ("국가", "국가 대표는 국을 먹었다.", 0),
    ],
)
def test_passage_decides_an_ambiguous_korean_syllable(answer, passage, expected):
    assert count_boundary_errors(answer, "ko", passage) == expected
