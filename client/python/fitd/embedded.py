"""A model file at work in this process, through libfitd_runtime."""

import ctypes
import io
import json
import os
import weakref
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from . import _api, _files, _runtime
from ._predictions import Predictions
from ._requests import request_from
from ._tables import Columns, Rows
from .errors import using_file
from .keywords import PredictKeywords


def _c_options(request: Any, read: Any, continues: bool, threads: int) -> _runtime.Options:
    if request.HasField("interval") and request.interval == 0:
        raise ValueError("interval= takes a coverage between 0 and 1, such as 0.9")
    kept = [name.encode() for name in request.keep_columns]
    has_footer = read.HasField("footer_lines")
    return _runtime.Options(
        size=ctypes.sizeof(_runtime.Options),
        outputs=sum(1 << (output - 1) for output in request.outputs),
        threads=threads,
        interval=request.interval,
        keep_columns=(ctypes.c_char_p * len(kept))(*kept),
        keep_column_count=len(kept),
        continue_on_error=continues,
        header=(1 if read.header else -1) if read.HasField("header") else 0,
        separator=read.separator.encode(),
        decimal_mark=read.decimal_mark.encode(),
        encoding=read.encoding.encode(),
        date_order=read.date_order.encode(),
        footer_lines=ctypes.pointer(ctypes.c_uint32(read.footer_lines)) if has_footer else None,
    )


def _take(result: int) -> tuple[Columns, Any]:
    """A result's columns, and its details as a PredictResponse."""
    runtime = _runtime.library()
    rows = runtime.fitd_result_row_count(result)
    columns: Columns = []
    for i in range(runtime.fitd_result_column_count(result)):
        if numbers := runtime.fitd_result_numbers(result, i):
            cells = np.frombuffer(ctypes.string_at(numbers, 8 * rows))
        else:
            texts = [runtime.fitd_result_text(result, i, row).decode() for row in range(rows)]
            cells = np.array(texts, dtype=object)
        columns.append((runtime.fitd_result_column_name(result, i).decode(), cells))
    return columns, _api.build("PredictResponse", json.loads(runtime.fitd_result_details(result)))


class Model:
    """A loaded model file. It can be pickled, and any number of threads may share it."""

    def __init__(self, content: bytes, threads: int = 1) -> None:
        self.threads = threads
        self._content = content
        runtime, model = _runtime.library(), ctypes.c_void_p()
        _runtime.check(runtime.fitd_model_load(content, len(content), ctypes.byref(model)))
        # At exit, a daemon thread may still be predicting.
        weakref.finalize(self, runtime.fitd_model_free, model).atexit = False  # type: ignore[misc]
        self._model = model

        self.task: str = runtime.fitd_model_task(model).decode()
        self.inputs: dict[str, str] = {
            runtime.fitd_model_input_name(model, i).decode(): runtime.fitd_model_input_type(
                model, i
            ).decode()
            for i in range(runtime.fitd_model_input_count(model))
        }
        """The type of each column that it reads."""
        has_labels = self.task in ("classification", "policy")
        self.labels: list[str] = [
            runtime.fitd_model_score_name(model, i).decode()
            for i in range(runtime.fitd_model_score_count(model) if has_labels else 0)
        ]

    def __reduce__(self) -> tuple[type["Model"], tuple[bytes, int]]:
        return Model, (self._content, self.threads)

    def __repr__(self) -> str:
        return f"<fitd.Model: {self.task} from {len(self.inputs)} columns>"

    def save(self, file: str | os.PathLike[str]) -> None:
        _files.save_file(Path(file).expanduser(), [self._content])

    def predict(self, data: Any, **keywords: Unpack[PredictKeywords]) -> Any:
        """The same table as Client.predict() gives."""
        rows = Rows(data)
        if rows.dataset is not None:
            raise ValueError("a model file is scored without a server, so it takes no dataset")
        request, read_options = request_from("PredictRequest", PredictKeywords, keywords)
        predictions = Predictions(rows, request)
        predictions.labels = self.labels
        pieces, unread = rows.pieces(), io.BytesIO()
        batches: list[tuple[Columns, Any]] = []
        # No exception can pass through C.
        failures: list[BaseException] = []

        def read(context: int, buffer: int, size: int) -> int:
            nonlocal unread
            try:
                if not (piece := unread.read(size)):
                    unread = io.BytesIO(next(pieces, (b"", None))[0])
                    piece = unread.read(size)
                ctypes.memmove(buffer, piece, len(piece))
                return len(piece)
            except BaseException as failure:
                failures.append(failure)
                return -1

        def take(context: int, result: int) -> int:
            try:
                batches.append(_take(result))
                return 0
            except BaseException as failure:
                failures.append(failure)
                return -1
            finally:
                runtime.fitd_result_free(result)

        runtime = _runtime.library()
        options = _c_options(request, read_options, predictions.has_errors, self.threads)
        callbacks = _runtime.Read(read), _runtime.Take(take)
        error = runtime.fitd_predict_file(self._model, options, *callbacks, None)
        if failures:
            runtime.fitd_error_free(error)
            raise failures[0]
        _runtime.check(error)
        for batch in batches:
            predictions.add(*batch)
        return predictions.table()


def load(file: str | os.PathLike[str] | bytes, *, threads: int = 1) -> Model:
    """Loads what export_model() saved, from a path or as bytes. It needs no server."""
    if isinstance(file, bytes):
        return Model(file, threads)
    with using_file("read", file):
        return Model(Path(file).expanduser().read_bytes(), threads)
