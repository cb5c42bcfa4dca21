"""The declarations of libfitd_runtime's C API, as in fitd/runtime.h."""

import ctypes
import functools
import shutil
from ctypes import POINTER, c_char_p, c_double, c_int, c_int32, c_size_t, c_uint32, c_void_p
from pathlib import Path

import grpc

from .errors import FitdError, status_code
from .keywords import with_keywords

_NAME = "libfitd_runtime.so.1"


class Options(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("outputs", c_uint32),
        ("threads", c_int32),
        ("interval", c_double),
        ("keep_columns", POINTER(c_char_p)),
        ("keep_column_count", c_size_t),
        ("continue_on_error", c_int32),
        ("header", c_int32),
        ("separator", c_char_p),
        ("decimal_mark", c_char_p),
        ("encoding", c_char_p),
        ("date_order", c_char_p),
        ("footer_lines", POINTER(c_uint32)),
    ]


Read = ctypes.CFUNCTYPE(ctypes.c_ssize_t, c_void_p, c_void_p, c_size_t)
Take = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p)

# Each function's result, and then its arguments.
_SIGNATURES = {
    "error_reason": (c_char_p, c_void_p),
    "error_code": (c_int, c_void_p),
    "error_message": (c_char_p, c_void_p),
    "error_free": (None, c_void_p),
    "model_load": (c_void_p, c_char_p, c_size_t, POINTER(c_void_p)),
    "model_free": (None, c_void_p),
    "model_task": (c_char_p, c_void_p),
    "model_input_count": (c_size_t, c_void_p),
    "model_input_name": (c_char_p, c_void_p, c_size_t),
    "model_input_type": (c_char_p, c_void_p, c_size_t),
    "model_score_count": (c_size_t, c_void_p),
    "model_score_name": (c_char_p, c_void_p, c_size_t),
    "predict_file": (c_void_p, c_void_p, POINTER(Options), Read, Take, c_void_p),
    "result_row_count": (c_size_t, c_void_p),
    "result_column_count": (c_size_t, c_void_p),
    "result_column_name": (c_char_p, c_void_p, c_size_t),
    "result_numbers": (POINTER(c_double), c_void_p, c_size_t),
    "result_text": (c_char_p, c_void_p, c_size_t, c_size_t),
    "result_details": (c_char_p, c_void_p),
    "result_free": (None, c_void_p),
}


@functools.cache
def library() -> ctypes.CDLL:
    """The one installed beside the fitd on PATH, or else the system's."""
    program = shutil.which("fitd") or shutil.which("fitctl")
    prefix = Path(program).resolve().parents[1] if program else None
    beside = [*prefix.glob(f"lib*/{_NAME}"), *prefix.glob(f"lib/*/{_NAME}")] if prefix else []
    try:
        loaded = ctypes.CDLL(str(beside[0]) if beside else _NAME)
    except OSError as error:
        message = f"scoring a model file needs the embedded runtime: {error}"
        raise FitdError(message, "LOCAL_FILE", grpc.StatusCode.NOT_FOUND) from None
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(loaded, f"fitd_{name}")
        function.restype, function.argtypes = result, arguments
    return loaded


def check(error: int | None) -> None:
    if error is None:
        return
    runtime = library()
    message = with_keywords(runtime.fitd_error_message(error).decode(errors="replace"))
    reason, code = runtime.fitd_error_reason(error).decode(), runtime.fitd_error_code(error)
    runtime.fitd_error_free(error)
    raise FitdError(message, reason, status_code(code))
