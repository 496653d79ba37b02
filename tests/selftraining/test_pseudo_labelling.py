import pytest

from spacy_xmrc.data.dataset import read_dataset
from spacy_xmrc.pipeline.api import get_answerer
from spacy_xmrc.selftraining.pseudo_labelling import PseudoLabeller
from spacy_xmrc.training.label_rules import Selection
from spacy_xmrc.training.recipe import Recipe

from ..tiny import load_tiny


@pytest.mark.parametrize("extra", [-1, 1])
def test_selector_must_decide_once_for_each_question(get_checkpoint, data_files, tmp_path, extra):
    def select(predictions, round_number):
        return Selection([True] * (len(predictions) + extra), "nothing")

    label = PseudoLabeller(
        [get_answerer(load_tiny(get_checkpoint()))],
        Recipe.load().selftrain.model_copy(update={"select": select}),
    )
    with pytest.raises(ValueError, match=r"shorter|longer"):
        list(label(read_dataset(data_files["dev"]).passages, tmp_path / "labels"))
