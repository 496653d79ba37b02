import pytest

from spacy_xmrc.data.dataset import read_dataset
from spacy_xmrc.data.formats.writers import write_passages
from spacy_xmrc.records import Answer, Item, Passage, Question

from ..conftest import run_xmrc

HOSTILE = "</script><script>document.title='run'</script><!-- <img src=http://127.0.0.1:9/x>"
ODD = [
    Passage(
        f"😀😀 {HOSTILE} Bo won.",
        (
            Item(
                Question(f"Who {HOSTILE}?", "<b>odd</b>"),
                (Answer("Bo", len(HOSTILE) + 4, len(HOSTILE) + 6),),
            ),
        ),
        lang="en",
    ),
    Passage("فاز علي بالمباراة.", (Item(Question("من فاز؟", "arabic"), (Answer("علي", 4, 7),)),)),
    Passage(
        "It is calm. " * 300,
        (Item(Question("Who won?", "long"), (), kind="<i>moved</i>"),),
        lang="en",
    ),
]


@pytest.fixture(scope="session")
def run(tmp_path_factory, get_checkpoint, trained_model, data_files):
    """A reader that knows nothing learns from a partner, so there is a gain to report."""
    directory = tmp_path_factory.mktemp("report")
    write_passages(
        [*ODD, *read_dataset(data_files["dev"], lang="en").passages], directory / "dev.json"
    )
    run_xmrc(
        *(
            "selftrain",
            directory / "run",
            "--from",
            get_checkpoint(),
            "--target",
            f"en={data_files['train']}",
        ),
        *("--dev", directory / "dev.json", "--selftrain.partners", f'["{trained_model}"]'),
        *("--training.optimizer.learn_rate", 0.003, "--training.max_epochs", 3),
        *("--components.xmrc_qa.always_answer", "true"),
    )
    run_xmrc("report", directory / "run")
    return directory / "run"
