"""A progress bar on standard error, for work that lasts."""

import sys
import time
from typing import Self

_QUIET_SECONDS = 0.5
_WIDTH = 24


class Progress:
    def __init__(self, wanted: bool | None) -> None:
        """By default it shows on a terminal and in a notebook."""
        watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self._shown = watched if wanted is None else wanted
        self._start = time.monotonic()
        self._next = self._start + _QUIET_SECONDS
        self._length = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._shown = False
        if self._length > 0:
            print("\r" + " " * self._length, end="\r", file=sys.stderr, flush=True)

    def show(self, stage: str, fraction: float | None) -> None:
        now = time.monotonic()
        if not self._shown or now < self._next:
            return
        self._next = now + 0.1
        stage = "".join(filter(str.isprintable, stage))[:36]
        bar = ""
        if fraction is not None:
            bar = f"[{'#' * int(fraction * _WIDTH):-<{_WIDTH}}] {fraction:4.0%} "
        line = f"{bar}{stage}, {now - self._start:.0f} s"
        print("\r" + line.ljust(self._length), end="", file=sys.stderr, flush=True)
        self._length = len(line)
