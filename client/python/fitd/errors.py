"""What goes wrong, and what may have."""

import contextlib
import os
import sys
import warnings
from collections.abc import Iterator

import grpc


class FitdError(Exception):
    """A refused or failed call.

    `reason` is a stable name, such as "UNKNOWN_COLUMN", and `code` is a `grpc.StatusCode`.
    """

    def __init__(self, message: str, reason: str, code: grpc.StatusCode) -> None:
        super().__init__(message, reason, code)
        self.reason = reason
        self.code = code

    def __str__(self) -> str:
        return str(self.args[0])


class FitdWarning(UserWarning):
    """A possible problem that did not stop the work. `reason` is a stable name."""

    def __init__(self, message: str, reason: str = "") -> None:
        super().__init__(message)
        self.reason = reason


def status_code(number: int) -> grpc.StatusCode:
    return next(code for code in grpc.StatusCode if code.value[0] == number)


def warn(message: str, reason: str) -> None:
    """Blames the first caller outside this package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(FitdWarning(message, reason), stacklevel=level)


@contextlib.contextmanager
def using_file(verb: str, path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        missing = isinstance(error, FileNotFoundError)
        code = grpc.StatusCode.NOT_FOUND if missing else grpc.StatusCode.FAILED_PRECONDITION
        message = f'cannot {verb} "{os.fspath(path)}": {error.strerror}'
        raise FitdError(message, "LOCAL_FILE", code) from error
