import gc

import pytest

from ..conftest import run_xmrc


@pytest.fixture(scope="module", autouse=True)
def _freeze_heap(trained_model):
    """A run collects garbage before each model it loads, which would walk all of pytest's heap."""
    gc.collect()
    gc.freeze()


@pytest.fixture
def run_selftrain(trained_model, data_files, tmp_path):
    def run(
        *options, out=tmp_path / "run", target=data_files["pool"], model=trained_model, fails=False
    ):
        return run_xmrc(
            "selftrain", out, "--from", model, "--target", target, *options, fails=fails
        )

    return run


class Killed(BaseException):
    pass


@pytest.fixture
def run_until(monkeypatch):
    """Run a command, and kill it at the nth call of a method."""

    def run(owner, method, call_count, *args):
        original, calls = getattr(owner, method), iter(range(call_count - 1))

        def fail_after_calls(*given):
            if next(calls, None) is None:
                raise Killed
            return original(*given)

        with monkeypatch.context() as patch:
            patch.setattr(owner, method, fail_after_calls)
            with pytest.raises(Killed):
                run_xmrc(*args)

    return run
