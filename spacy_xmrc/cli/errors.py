"""Print input errors, resource errors and SIGTERM as one message, with no traceback."""

import signal
import warnings
from typing import Any, NoReturn

import typer
from typer.core import TyperGroup

from ..console import msg
from ..errors import InputError


class _Terminated(BaseException):
    """SIGTERM. Like `KeyboardInterrupt`, it passes through every `except Exception`."""


class ErrorHandlingGroup(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        # As from a scheduler or torchrun. An exception lets temporary files be removed.
        previous_handler = signal.signal(signal.SIGTERM, _handle_signal)
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *args, **kwargs: msg.warn(str(message))
                return super().invoke(ctx)
        except typer.TyperException as error:
            _exit_with_error(
                error.format_message(), "Add --help to see the command's options.", code=2
            )
        except _Terminated:
            _exit_with_error(
                "Stopped by a signal, as when another process of a job dies. "
                "Run the same command again to resume."
            )
        except InputError as error:
            _exit_with_error(str(error))
        except MemoryError as error:
            _exit_with_error(str(error) or "Out of memory.")
        except OSError as error:
            _exit_with_error(
                f"{error.strerror}: {error.filename}" if error.filename else str(error)
            )
        finally:
            signal.signal(signal.SIGTERM, previous_handler)


def _handle_signal(signal_number: int, frame: Any) -> NoReturn:
    raise _Terminated


def _exit_with_error(title: str, text: str = "", *, code: int = 1) -> NoReturn:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # until the cause has been printed
    msg.fail(title, text)
    raise typer.Exit(code)
