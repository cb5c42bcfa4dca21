"""A pandas frame as the bytes that the server reads; see docs/compatibility/frame-file.md.

Cells keep their types, so nothing here decides how a value is read.
"""

import json
import struct
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from .keywords import cell_text

_SIGNATURE = b"\x89FRAME\r\n"
_VERSION = 1
_CELLS_PER_BATCH = 1 << 20
_MOST_ROWS_PER_BATCH = 1 << 16

Buffers = tuple[bytes, bytes, bytes]
# A column's format, and what turns some of its rows into buffers.
Encoder = tuple[str, Callable[[pd.Series], Buffers]]


def _bits(flags: np.ndarray) -> bytes:
    return np.packbits(flags, bitorder="little").tobytes()


def _fixed(cells: pd.Series, values: bytes) -> Buffers:
    present = pd.notna(cells.array)
    return b"" if present.all() else _bits(present), values, b""


def _floats(dtype: str) -> Callable[[pd.Series], Buffers]:
    def encode(cells: pd.Series) -> Buffers:
        has_nan = isinstance(cells.dtype, np.dtype) and cells.dtype.kind == "f"
        values = cells.to_numpy(dtype) if has_nan else _objects(cells, np.nan).astype(dtype)
        return b"", values.tobytes(), b""

    return encode


def _objects(cells: pd.Series, missing: Any) -> np.ndarray:
    """The values, with `missing` for each missing one."""
    if cells.dtype.kind in "biuf":
        own = np.dtype(getattr(cells.dtype, "numpy_dtype", cells.dtype))
        return cells.to_numpy(own) if own is cells.dtype else cells.to_numpy(own, na_value=missing)
    return np.where(pd.isna(cells.array), missing, cells.to_numpy(object))


def _integers(dtype: str) -> Callable[[pd.Series], Buffers]:
    return lambda cells: _fixed(cells, _objects(cells, 0).astype(dtype).tobytes())


def _booleans(cells: pd.Series) -> Buffers:
    return _fixed(cells, _bits(_objects(cells, False).astype(bool)))


def _instants(unit: str) -> Callable[[pd.Series], Buffers]:
    def encode(cells: pd.Series) -> Buffers:
        if isinstance(cells.dtype, pd.PeriodDtype):
            cells = cells.dt.to_timestamp()
        # An object may lie beyond the years that pandas' nanoseconds reach.
        if cells.dtype == object:
            return _fixed(cells, np.array(list(map(_utc, cells)), f"<M8[{unit}]").tobytes())
        times = pd.DatetimeIndex(cells)
        times = times.tz_convert(None) if times.tz else times
        return _fixed(cells, times.to_numpy(f"<M8[{unit}]").tobytes())

    return encode


def _utc(value: Any) -> Any:
    if pd.isna(value):
        return None
    offset = value.utcoffset() if hasattr(value, "utcoffset") else None
    return value if offset is None else value.replace(tzinfo=None) - offset


def _durations(cells: pd.Series) -> Buffers:
    return _fixed(cells, pd.TimedeltaIndex(cells).to_numpy("<m8[us]").tobytes())


def _times_of_day(cells: pd.Series) -> Buffers:
    def microseconds(time: Any) -> int:
        return int(((time.hour * 60 + time.minute) * 60 + time.second) * 10**6 + time.microsecond)

    ticks = [0 if pd.isna(time) else microseconds(time) for time in cells]
    return _fixed(cells, np.array(ticks, "<i8").tobytes())


def _dictionary(codes: np.ndarray, entries: list[bytes]) -> Buffers:
    ends = np.cumsum([len(entry) for entry in entries], dtype="<u8")
    return codes.astype("<i4").tobytes(), ends.tobytes(), b"".join(entries)


def _utf8(value: Any) -> bytes:
    # The server refuses what is not text, and says in which row.
    return value if isinstance(value, bytes) else cell_text(value).encode(errors="surrogatepass")


def _strings(cells: pd.Series) -> Buffers:
    codes, distinct = pd.factorize(cells)
    return _dictionary(codes, [_utf8(value) for value in distinct])


def _each(text_of: Callable[[Any], bytes]) -> Callable[[pd.Series], Buffers]:
    def encode(cells: pd.Series) -> Buffers:
        present = pd.notna(cells.array)
        codes = np.where(present, np.cumsum(present) - 1, -1)
        return _dictionary(codes, [text_of(value) for value in cells[present]])

    return encode


def _json(value: Any) -> bytes:
    return json.dumps(value, default=lambda item: item.tolist()).encode()


_SEQUENCES = list | tuple | np.ndarray
_BY_CONTENT: dict[str, Encoder] = {
    "boolean": ("b", _booleans),
    "integer": ("l", _integers("<i8")),
    "floating": ("g", _floats("<f8")),
    "mixed-integer-float": ("g", _floats("<f8")),
    "decimal": ("g", _floats("<f8")),
    "date": ("tdm", _instants("ms")),
    "datetime": ("tsu:", _instants("us")),
    "datetime64": ("tsu:", _instants("us")),
    "period": ("tsu:", _instants("us")),
    "time": ("ttu", _times_of_day),
    "timedelta": ("tDu", _durations),
    "timedelta64": ("tDu", _durations),
    "string": ("string", _strings),
    "bytes": ("string", _strings),
    "empty": ("string", _strings),
}


def _unsupported(name: str) -> Encoder:
    """The server refuses such a column only if it is needed."""
    return name, lambda cells: (b"", b"", b"")


def _encoder_of_objects(column: pd.Series) -> Encoder:
    cells = column.dropna().to_numpy(object)
    content = pd.api.types.infer_dtype(cells)
    if content == "integer" and not -(2**63) <= cells.min() <= cells.max() < 2**63:
        return "string", _strings
    if content == "date" and any(hasattr(cell, "hour") for cell in cells):
        content = "datetime"
    if content in _BY_CONTENT:
        return _BY_CONTENT[content]
    if all(isinstance(cell, _SEQUENCES) for cell in cells):
        return "json", _each(_json)
    if content == "complex" or any(isinstance(cell, _SEQUENCES | dict | set) for cell in cells):
        return _unsupported(f"object ({content})")
    return "string", _each(_utf8)


def _encoder(column: pd.Series) -> Encoder:
    dtype: Any = column.dtype
    arrow_type = str(getattr(dtype, "pyarrow_dtype", ""))
    if isinstance(dtype, pd.CategoricalDtype):
        return "category", _strings
    # pandas cannot factorize one with unsigned indices, as Polars makes them.
    if arrow_type.startswith("dictionary"):
        return "category", lambda cells: _strings(
            pd.Series(cells.array.__arrow_array__().to_pylist(), dtype=object)
        )
    if isinstance(dtype, pd.StringDtype) or arrow_type.endswith("string"):
        return "string", _strings
    match dtype.kind:
        case "b":
            return "b", _booleans
        case "i":
            return "l", _integers("<i8")
        case "u":
            return "L", _integers("<u8")
        case "f":
            is_narrow = np.dtype(getattr(dtype, "numpy_dtype", dtype)).itemsize <= 4
            return ("f", _floats("<f4")) if is_narrow else ("g", _floats("<f8"))
        case "M" if arrow_type.startswith("date"):
            return _BY_CONTENT["date"]
        case "M":
            return "tsu:" + ("UTC" if column.dt.tz else ""), _instants("us")
        case "m":
            return "tDu", _durations
    return _encoder_of_objects(column)


def _sized(content: bytes) -> list[bytes]:
    return [struct.pack("<Q", len(content)), content]


def encode(frame: pd.DataFrame, is_positional: bool) -> Iterator[tuple[bytes, float]]:
    """Pieces of the file, each with the fraction of the rows that it completes."""
    columns = [column for _, column in frame.items()]
    columns = [c.sparse.to_dense() if isinstance(c.dtype, pd.SparseDtype) else c for c in columns]
    encoders = [_encoder(column) for column in columns]
    parts = [_SIGNATURE, struct.pack("<4Q", _VERSION, is_positional, *frame.shape)]
    for name, (kind, _) in zip(frame.columns, encoders, strict=True):
        parts += _sized(_utf8(str(name))) + _sized(kind.encode())
    # Each batch costs Python some time for every column.
    step = min(max(_CELLS_PER_BATCH // max(len(columns), 1), 1024), _MOST_ROWS_PER_BATCH)
    for start in range(0, len(frame), step):
        if start > 0:
            yield b"".join(parts), start / len(frame)
            parts = []
        parts.append(struct.pack("<Q", min(step, len(frame) - start)))
        for column, (_, buffers_of) in zip(columns, encoders, strict=True):
            cells = column if len(frame) <= step else column.iloc[start : start + step]
            parts += [part for buffer in buffers_of(cells) for part in _sized(buffer)]
    yield b"".join([*parts, struct.pack("<Q", 0)]), 1.0
