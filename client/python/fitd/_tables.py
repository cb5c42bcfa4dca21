"""What a caller may give as rows, and the same kind of table for the results."""

import os
import stat
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from . import _frame_file, messages
from .errors import using_file

CHUNK_BYTES = 1 << 19  # Below the least message limit that a server can have.

Columns = list[tuple[str, Any]]


def _library_of(data: Any) -> str:
    return type(data).__module__.partition(".")[0]


def _from_polars(column: Any) -> Any:
    """Polars' own conversion would need pyarrow."""
    polars, dtype = sys.modules["polars"], column.dtype
    if dtype == polars.Boolean or (dtype.is_integer() and dtype != polars.Int128):
        masked = pd.arrays.BooleanArray if dtype == polars.Boolean else pd.arrays.IntegerArray
        return masked(column.fill_null(strategy="zero").to_numpy(), column.is_null().to_numpy())
    if dtype.is_float() or dtype == polars.Duration:
        return column.to_numpy()
    if dtype == polars.Datetime:
        return pd.DatetimeIndex(column.to_numpy(), tz="UTC" if dtype.time_zone else None)
    cells = pd.Series(column.to_list(), dtype=object)
    return cells.astype("category") if dtype in (polars.Categorical, polars.Enum) else cells


def _from_arrow(data: Any) -> pd.DataFrame:
    import pyarrow as pa

    table = pa.table(data)
    # pandas can do little with views.
    for i, field in enumerate(table.schema):
        plain = {"string_view": pa.large_string(), "binary_view": pa.large_binary()}
        if str(field.type) in plain:
            table = table.set_column(i, field.name, table.column(i).cast(plain[str(field.type)]))
    return table.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)


def _to_pandas(data: Any) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data
    if _library_of(data) == "polars" and hasattr(data, "get_columns"):
        return pd.DataFrame({c.name: _from_polars(c) for c in data.get_columns()}, copy=False)
    if isinstance(data, np.ndarray) and data.ndim == 2:
        names = [f"column_{i + 1}" for i in range(data.shape[1])]
        return pd.DataFrame(data, columns=names, copy=False)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return pd.DataFrame(data)
    if isinstance(data, Mapping):
        is_one_row = not all(pd.api.types.is_list_like(cells) for cells in data.values())
        return _to_pandas([data]) if is_one_row else pd.DataFrame(dict(data))
    if isinstance(data, list) and all(isinstance(row, Mapping) for row in data):
        # As objects, whole numbers beside missing values do not become floats.
        return pd.DataFrame(data, dtype=object)
    if hasattr(data, "__arrow_c_stream__") and hasattr(data, "schema"):
        return _from_arrow(data)
    raise TypeError(
        "the rows must be a pandas, Polars or Arrow table, a 2-D NumPy array, a dict of columns, a "
        f'list of dicts, a path, a binary file or "dataset:NAME", not {type(data).__name__}'
    )


def file_pieces(file: Any) -> Iterator[tuple[bytes, float | None]]:
    """The bytes of a path or a binary file, each piece with the fraction that it completes."""
    if hasattr(file, "read"):
        while piece := file.read(CHUNK_BYTES):
            if not isinstance(piece, bytes):
                raise TypeError('a file must be opened as binary, with "rb"')
            yield piece, None
        return
    with using_file("read", file), open(os.path.expanduser(file), "rb") as opened:
        facts, done = os.fstat(opened.fileno()), 0
        while piece := opened.read(CHUNK_BYTES):
            done += len(piece)
            yield piece, done / max(facts.st_size, done) if stat.S_ISREG(facts.st_mode) else None


def dataset_reference(dataset: str | messages.Dataset) -> str:
    """An object stands for its own version, whatever has been appended since."""
    if isinstance(dataset, str):
        return dataset.removeprefix("dataset:")
    is_temporary = dataset.name.startswith("~")
    return (
        dataset.name if is_temporary or not dataset.version else f"{dataset.name}:{dataset.version}"
    )


class Rows:
    """One of a dataset's name, a frame or a file."""

    def __init__(self, data: Any) -> None:
        self.given = data
        self.dataset: str | None = None
        self.frame: pd.DataFrame | None = None
        self.file_name = ""
        if isinstance(data, messages.Dataset) or (
            isinstance(data, str) and data.startswith("dataset:")
        ):
            self.dataset = dataset_reference(data)
        elif isinstance(data, str | os.PathLike):
            # A file's name need not be valid text.
            self.file_name = "".join(filter(str.isprintable, os.path.basename(os.fsdecode(data))))
        elif not hasattr(type(data), "read"):
            self.frame = _to_pandas(data)

    def pieces(self) -> Iterator[tuple[bytes, float | None]]:
        if self.frame is None:
            yield from file_pieces(self.given)
            return
        is_positional = isinstance(self.given, np.ndarray) and self.given.ndim == 2
        for content, fraction in _frame_file.encode(self.frame, is_positional):
            for start in range(0, len(content), CHUNK_BYTES):
                yield content[start : start + CHUNK_BYTES], fraction

    def result(self, columns: Columns, kept: list[str]) -> Any:
        """A table like the one given. Its kept columns replace the server's text of them."""
        library = _library_of(self.given)
        own = columns[len(kept) :]
        if library == "polars":
            polars = sys.modules["polars"]
            made = [polars.Series(name, _plain(cells), nan_to_null=True) for name, cells in own]
            return polars.DataFrame([*(self.given[name] for name in kept), *made])
        if self.frame is not None:
            names = [str(name) for name in self.frame.columns]
            for i, name in enumerate(kept):
                if name in names:
                    columns[i] = name, self.frame.iloc[:, names.index(name)].array
        if library == "pyarrow":
            pa = sys.modules["pyarrow"]
            arrays = [pa.array(cells, from_pandas=True) for _, cells in columns]
            return pa.table(arrays, [name for name, _ in columns])
        result = pd.DataFrame(dict(enumerate(cells for _, cells in columns)), copy=False)
        result.columns = pd.Index([name for name, _ in columns])
        if self.frame is not None:
            result.index = self.frame.index
        return result


def _plain(cells: Any) -> Any:
    is_plain = isinstance(cells, np.ndarray) and cells.dtype != object
    return cells if is_plain else [None if pd.isna(cell) else cell for cell in cells]
