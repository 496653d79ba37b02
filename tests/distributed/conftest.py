from ..training.conftest import _quick_collections, run_until, selftrain  # noqa: F401
