"""Batches of predictions, from the server or the embedded runtime, joined into one table."""

import collections
import re
from typing import Any

import numpy as np
import pandas as pd

from . import _api
from ._tables import Columns, Rows
from .errors import warn
from .keywords import with_keywords

_CONTINUE = _api.build("PredictRequest", {"on_error": "continue"}).on_error


def _typed(cells: np.ndarray, labels: list[str]) -> Any:
    """Predicted labels as booleans or numbers, if all of the model's are written as such."""
    convert: Any
    if set(labels) <= {"true", "false"}:
        convert, plain, nullable = "true".__eq__, "bool", "boolean"
    elif all(re.fullmatch(r"0|-?[1-9]\d{0,17}", label) for label in labels):
        convert, plain, nullable = int, "int64", "Int64"
    elif all(re.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d*[1-9])?", label) for label in labels):
        convert, plain, nullable = float, "float64", "float64"
    else:
        return cells
    codes, distinct = pd.factorize(cells)
    values = [convert(label) for label in distinct]
    if (codes < 0).any():
        return pd.array(values, nullable).take(codes, allow_fill=True)
    return np.array(values, plain)[codes]


class Predictions:
    def __init__(self, rows: Rows, request: Any) -> None:
        self.labels: list[str] = []
        self.row_count = 0
        self._rows = rows
        self._kept = list(request.keep_columns)
        self.has_errors = request.on_error == _CONTINUE
        self._batches: list[Columns] = []
        self._unseen: collections.Counter[str] = collections.Counter()
        self._examples: dict[str, list[str]] = {}

    def add(self, columns: Columns, details: Any) -> None:
        """`details` is a PredictResponse."""
        rows = len(columns[0][1]) if columns else 0
        # A batch without rows does not say which of its columns are text.
        if self.row_count == 0:
            self._batches.clear()
        if rows > 0 or self.row_count == 0:
            self._batches.append(columns)
        self.row_count += rows
        for warning in details.warnings:
            warn(with_keywords(warning.message), warning.reason)
        for counts in details.inputs:
            if counts.unseen > 0:
                self._unseen[counts.column] += counts.unseen
                self._examples.setdefault(counts.column, list(counts.unseen_values))

    def table(self) -> Any:
        if self._unseen:
            columns = ", ".join(
                f"{name!r} ({rows:,} of {self.row_count:,} rows, such as {self._examples[name]})"
                for name, rows in self._unseen.most_common(10)
            )
            warn(f"categories not seen in training in {columns}", "UNSEEN_CATEGORIES")
        joined: Columns = []
        for i, parts in enumerate(zip(*self._batches, strict=True)):
            name, cells = parts[0][0], np.concatenate([part for _, part in parts])
            if cells.dtype == object:
                cells[cells == ""] = None
                if self.has_errors and i == len(self._batches[0]) - 1:
                    cells[:] = [error and with_keywords(error) for error in cells]
                elif name == "prediction" and i >= len(self._kept) and self.labels:
                    cells = _typed(cells, self.labels)
            joined.append((name, cells))
        return self._rows.result(joined, self._kept)
