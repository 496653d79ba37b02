import spacy

from spacy_xmrc.pipeline.model_card import initialize_model_card, record_scores

from ..conftest import run_spacy, run_xmrc


def test_packaged_pipeline_tells_its_whole_history_and_no_path(
    trained_model, encoder_path, data_files, tmp_path
):
    data = (
        "--target",
        data_files["pool"],
        "--gold",
        data_files["train"],
        "--lang",
        "de",
        "--rounds",
        1,
    )
    run_xmrc("selftrain", tmp_path / "run", "--from", trained_model, *data)
    run_xmrc("calibrate", tmp_path / "run/model-best", data_files["train"], tmp_path / "final")
    run_spacy("package", tmp_path / "final", tmp_path, "--name", "qa", "--build", "none")
    card = (tmp_path / "xx_qa-0.0.0/xx_qa/xx_qa-0.0.0/README.md").read_text("utf-8")
    lessons = "200 labelled questions, 200 labelled questions (de), 60 pseudo-labels (de)"
    for expected in ("`encoder0`", lessons, "F1 100.0", "200 dev questions", "licence applies"):
        assert expected in card
    assert encoder_path not in card


def test_card_credits_a_starter_and_keeps_a_users_own_words():
    nlp = spacy.blank("xx")
    nlp.meta |= {"notes": "Ours.", "description": "For invoices."}
    initialize_model_card(nlp, "starter")
    record_scores(nlp, None)
    assert (nlp.meta["license"], nlp.meta["description"]) == ("CC BY-SA 4.0", "For invoices.")
    assert nlp.meta["notes"].startswith("Ours.")
    assert nlp.meta["notes"].count("xlm-roberta-base") == 1
