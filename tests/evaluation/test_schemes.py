import json

import pytest

from spacy_xmrc import InputError
from spacy_xmrc.evaluation.schemes import get_scheme


@pytest.mark.parametrize(
    ("scheme", "lang", "prediction", "references", "em", "f1"),
    [
        ("squad1", "en", "The Red Barn!", ["red barn"], 1, 1),
        ("squad1", "en", "red barn door", ["door", "a barn door"], 0, 0.8),
        ("squad1", "en", "«Oslo»", ["Oslo"], 0, 0),
        ("squad1", "en", "", ["an"], 1, 0),
        ("squad1", "en", "theatre annex", ["atre nex"], 0, 0),
        ("squad1", "en", "north-west gate", ["north west gate"], 0, 0.4),
        ("squad1", "en", "bell bell bell", ["bell tower"], 0, 0.4),
        ("squad1", "en", " $1,500\u00a0\tnet ", ["1500 net"], 1, 1),
        ("squad1", "en", "Malmo\u0308", ["Malmö"], 0, 0),
        ("squad1", "zh", "北京", ["北京市"], 0, 0),
        ("squad1", "en", "pier six", ["six pier", "pier"], 0, 1),
        ("squad2", "en", "The.", [], 1, 1),
        ("squad2", "en", "A Pier!", ["the", "pier six"], 0, 2 / 3),
        ("squad2", "en", "", ["an"], 1, 1),
        ("squad2", "en", "", [], 1, 1),
        ("squad2", "en", "barn", [], 0, 0),
        ("squad2", "en", "", ["the", "barn"], 0, 0),
        ("mlqa", "zh", "北京", ["北京市"], 0, 0.8),
        ("mlqa", "zh", "北京 市", ["北京市。"], 1, 1),
        ("mlqa", "de", "«Oslo»", ["das Oslo"], 1, 1),
        ("mlqa", "vi", "an", ["an toàn"], 0, 2 / 3),
        ("mlqa", "ar", "الكتاب", ["كتاب"], 1, 1),
        ("mlqa", "es", "", [], 1, 1),
        ("mlqa", "es", "¿Unas islas?", ["las islas"], 1, 1),
        ("mlqa", "es", "the puerto", ["puerto"], 0, 2 / 3),
        ("mlqa", "en", "the “pier”", ["a pier"], 1, 1),
        ("mlqa", "en", "€40", ["$40"], 0, 0),
        ("mlqa", "vi", "những chiếc thuyền", ["thuyền"], 1, 1),
        ("mlqa", "ar", "جمال", ["جم"], 1, 1),
        ("mlqa", "hi", "नई दिल्ली।", ["दिल्ली"], 0, 2 / 3),
        ("mlqa", "zh", "the 1987年", ["1987年"], 0, 0.8),
        ("mlqa", "zh", "𠮷𠮷田", ["𠮷田"], 0, 0.5),
        ("cmrc", "zh", "大桥长江", ["长江大桥"], 0, 0.5),
        ("cmrc", "zh", "《红楼梦》", ["红楼梦"], 1, 1),
        ("cmrc", "zh", "1,200元", ["1元"], 0, 0.5),
        ("cmrc", "zh", "R&B歌手", ["B歌手"], 0, 0.75),
        ("cmrc", "zh", "Dr. Bo", ["Dr Bo"], 0, 0.5),
        ("cmrc", "zh", "Wi-Fi 网络", ["wifi网络"], 0, 1),
        ("cmrc", "zh", "等等…", ["等等"], 0, 0.8),
        ("cmrc", "zh", "东海南岸", ["东岸", "海南"], 0, 2 / 3),
        ("cmrc", "zh", "Bo's书", ["Bo"], 0, 0.5),
        ("cmrc", "zh", "港口(旧)", ["港口旧"], 0, 0.5),
        ("korquad", "ko", "부산(항)", ["부산 항"], 1, 1),
        ("korquad", "ko", "3,000원", ["3000원"], 1, 1),
        ("korquad", "ko", "The 섬", ["섬"], 0, 0.4),
        ("korquad", "ko", "「섬」", ["섬"], 0, 0.5),
        ("bag", "zh", "「島」…", ["島"], 1, 1),
        ("bag", "zh", "港口南", ["南港口"], 0, 1),
        ("bag", "zh", "南—北", ["南北"], 0, 0.8),
        ("korquad", "ko", "《서울》", ["서울"], 1, 1),
        ("korquad", "ko", "서울 시청", ["서울시청"], 0, 1),
        ("korquad", "ko", "서울이다", ["서울"], 0, 2 / 3),
        ("bag", "zh", "苹果、香蕉", ["苹果香蕉"], 0, 1),
        ("bag", "zh", "2008年", ["2009年"], 0, 0.8),
        ("fquad", "fr", "l'eau", ["eau"], 1, 1),
        ("fquad", "fr", "au-delà", ["delà"], 1, 1),
        ("fquad", "fr", "d'un port", ["port"], 0, 2 / 3),
        ("fquad", "fr", "l’eau", ["eau"], 0, 0),
        ("char", "ja", "「東京」です", ["東京"], 0, 2 / 3),
        ("fquad", "fr", "Les Îles du Nord.", ["îles nord"], 1, 1),
        ("fquad", "fr", "lune de miel", ["une lune"], 0, 0.5),
        ("char", "ja", "東京 駅。", ["東京駅"], 0, 1),
        ("char", "th", "เรือใบ", ["เรือ"], 0, 0.8),
        ("char", "ja", "ＡBC！", ["ａbc"], 1, 1),
        ("words", "ru", "«Старый  порт»", ["старый порт"], 1, 1),
        ("words", "fi", "the satama", ["satama", "satamat"], 0, 2 / 3),
        ("words", "sv", " ", [], 1, 1),
        ("words", "sv", "!", [], 0, 0),
        ("words", "sv", "”en a”", ["en"], 0, 2 / 3),
    ],
)
def test_pinned_scores(scheme, lang, prediction, references, em, f1):
    assert get_scheme(scheme, lang).score(prediction, references) == pytest.approx((em, f1))


@pytest.mark.parametrize(("name", "message"), [("bleu", "Choose from"), ("mlqa", "language is ja")])
def test_unknown_scheme_or_language_is_refused(name, message):
    with pytest.raises(InputError, match=message):
        get_scheme(name, "ja")


def test_golden_cases_from_the_official_scripts(shared_directory):
    cases = list(
        map(json.loads, (shared_directory / "scoring-cases.jsonl").read_bytes().splitlines())
    )
    assert cases
    for case in cases:
        actual = get_scheme(case["scheme"], case["language"]).score(
            case["prediction"], case["golds"]
        )
        assert actual == pytest.approx((case["em"], case["f1"]), abs=1e-6), case["id"]
