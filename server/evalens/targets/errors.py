"""The ways in which a call can give no answer."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager


class CallError(Exception):
    """Its result is `error`. `detail` is raw text, such as stderr, that is cut only once secrets are out of it."""

    # The source files that the user's code had loaded when it failed, with their hashes.
    modules: tuple[tuple[str, str], ...] = ()

    def __init__(self, message: str, detail: str = "", *, keep_end: bool = False) -> None:
        super().__init__(message)
        self.message = message
        self.detail = detail
        self.keep_end = keep_end


class Raised(CallError):
    """The user's code was loaded and called, and raised an exception."""


class Retryable(CallError):
    # The seconds that the service asked us to wait, if it did.
    wait: float | None = None


class CutOff(CallError):
    """A model's reply ended at its token limit."""


class Refused(CallError):
    """No later call would fare better, as with a bad key or a spent quota, so the run stops."""


class BudgetSpent(Exception):
    """The call was not made. Its result is `skipped`."""


@contextmanager
def writing_temporary_files() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CallError(f"Temporary files cannot be written: {error.strerror or error}.") from None


def timed_out(what: str, seconds: float, stderr: str = "") -> CallError:
    return CallError(
        f"{what} gave no answer within its `timeout` of {seconds:g} s, and was ended.", stderr, keep_end=True
    )


def too_large(what: str, limit: int) -> CallError:
    return CallError(f"{what} gave more than {limit:,} bytes, which is its `max_output_bytes`.")
