from ..training.conftest import _freeze_heap, run_selftrain, run_until  # noqa: F401
