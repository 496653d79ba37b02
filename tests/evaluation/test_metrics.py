import numpy
import pytest

from spacy_xmrc import InputError, Question
from spacy_xmrc.evaluation.metrics import Benchmark
from spacy_xmrc.evaluation.significance import (
    compute_bootstrap_intervals,
    compute_permutation_p_values,
)
from spacy_xmrc.records import Item, Passage

ENGLISH = "Bo won the race and went home."


def build_passage(text, lang=None, question_lang=None, **golds):
    items = (
        Item(Question("?", name, question_lang or lang), published=gold)
        for name, gold in golds.items()
    )
    return Passage(text, tuple(items), lang=lang)


@pytest.mark.parametrize(
    ("text", "lang", "signature"),
    [
        (ENGLISH, None, "squad1|lang:en"),
        ("Bangkok (กรุงเทพมหานคร) is the capital of Thailand.", None, "squad1|lang:en"),
        ("她住在北京。", None, "mlqa|lang:zh"),
        ("她住在北京。", "zh-Hant", "mlqa|lang:zh"),
        ("她住在北京。", "en", "mlqa|lang:zh"),
        ("彼女は東京に住んでいます。", None, "char|lang:ja"),
        ("수도는 서울이다.", None, "korquad|lang:ko"),
        ("เมืองหลวงคือกรุงเทพ", "xx", "char|lang:th"),
        ("Cô ấy ở Hà Nội.", "vi", "mlqa|lang:vi"),
        ("Cô ấy ở Hà Nội.", None, "words|lang:und"),
        ("Elle vit à Oslo.", "FR", "fquad|lang:fr"),
        ("Hon bor i Oslo.", "sv", "words|lang:sv"),
    ],
)
def test_default_scheme_suits_the_language_or_script(text, lang, signature):
    assert Benchmark([build_passage(text, lang, a=("x",))]).signature.startswith(
        f"scheme:{signature}|version:"
    )


def test_each_language_is_scored_by_its_own_rules_and_reported():
    passages = [
        build_passage(ENGLISH, a=("the race",)),
        build_passage("她住在北京市。", b=("北京市",)),
        build_passage("Er kam.", "de", "en", c=("kam",)),
    ]
    metrics = Benchmark(passages).compute_metrics({"a": "race", "b": "北京", "c": "Er"})
    by_language = {lang: figures["f1"] for lang, figures in metrics["languages"].items()}
    assert by_language == pytest.approx({"en": 100, "zh": 80, "de/en": 0})
    assert metrics["f1"] == pytest.approx(60)


def test_missing_scores_zero_unlabelled_is_left_out_and_extras_are_named():
    benchmark = Benchmark([build_passage(ENGLISH, a=("Bo",), b=(), c=None)])
    metrics = benchmark.compute_metrics({"a": "Bo", "c": "home", "z": "Bo"})
    assert [metrics[key] for key in ("em", "missing", "extra", "unlabelled")] == [
        50,
        ["b"],
        ["z"],
        1,
    ]
    with pytest.raises(InputError, match="they have ids like 'z'"):
        benchmark.compute_metrics({"z": "Bo"})


def test_squad2_thresholds_and_official_names():
    benchmark = Benchmark([build_passage(ENGLISH, a=("Bo",), b=("the long race",), c=(), d=())])
    predictions = {"a": "Bo", "b": "race", "c": "home", "d": ""}
    no_answer = {"c": 0.5, "a": 0.1, "d": 0.2, "b": 0.4}
    metrics = benchmark.compute_metrics(predictions, no_answer=no_answer, threshold=0.4)
    expected = {
        "exact": 75,
        "total": 4,
        "HasAns_f1": 100 * (1 + 2 / 3) / 2,
        "NoAns_exact": 100,
        "best_exact": 75,
        "best_exact_thresh": 0.1,
        "best_f1": 100 * (3 + 2 / 3) / 4,
        "best_f1_thresh": 0.4,
    }
    assert {name: metrics[name] for name in expected} == pytest.approx(expected)
    assert benchmark.compute_metrics(predictions)["NoAns_exact"] == 50


def test_interval_matches_theory_and_widens_when_passages_move_together():
    values = numpy.repeat([0.0, 1.0] * 50, 4)[:, None]
    (independent,) = compute_bootstrap_intervals(values, range(400))
    (correlated,) = compute_bootstrap_intervals(values, numpy.arange(400) // 4)
    assert independent == pytest.approx([0.5 - 1.96 * 0.025, 0.5 + 1.96 * 0.025], abs=0.006)
    assert correlated == pytest.approx([0.5 - 1.96 * 0.05, 0.5 + 1.96 * 0.05], abs=0.012)


@pytest.mark.parametrize(
    ("wins", "losses", "p"), [(0, 0, 1), (5, 5, 1), (8, 2, 0.109), (30, 0, 0.001)]
)
def test_p_value_matches_the_exact_sign_test(wins, losses, p):
    differences = numpy.array([1.0] * wins + [-1.0] * losses + [0.0] * 50)[:, None]
    assert compute_permutation_p_values(differences, range(len(differences))) == pytest.approx(
        [p], abs=0.025
    )
