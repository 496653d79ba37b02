class InputError(ValueError):
    """A mistake in a user's file, model or setting. Commands print it with no traceback.

    A full disk is an `OSError` instead, and running out of memory a `MemoryError`.
    """


def summarize_error(error: BaseException) -> str:
    """The first line of a library's error, to quote in a message of ours."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
