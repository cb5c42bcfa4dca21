"""What the client saves. Nothing appears under its own name until it is whole and on the disk."""

import errno
import itertools
import os
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import grpc

from .errors import FitdError, using_file, warn

_CATALOG = "catalog.sqlite"


def _write(path: Path, pieces: Iterable[bytes]) -> None:
    with path.open("wb") as file:
        file.writelines(pieces)
        file.flush()
        os.fsync(file.fileno())


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def save_file(path: Path, pieces: Iterable[bytes]) -> None:
    with using_file("write", path), tempfile.TemporaryDirectory(".part", dir=path.parent) as draft:
        _write(Path(draft, "file"), pieces)
        os.replace(Path(draft, "file"), path)
        _sync(path.parent)


def save_backup(folder: Path, responses: Iterable[Any]) -> None:
    with (
        using_file("create", folder),
        tempfile.TemporaryDirectory(".part", dir=folder.parent) as own,
    ):
        if folder.exists():
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST))
        draft = Path(own, "backup")
        draft.mkdir(mode=0o700)
        (draft / "blobs").mkdir()
        name = ""
        for name, pieces in itertools.groupby(responses, lambda response: response.path):
            if not name:
                for piece in pieces:
                    warn(piece.warning.message, piece.warning.reason)
            # The server chooses the names, and must not be able to write anywhere else.
            elif name == _CATALOG or re.fullmatch("blobs/[0-9a-f]+", name):
                _write(draft / name, (piece.content for piece in pieces))
            else:
                break
        if name != _CATALOG:
            raise FitdError("the backup is not a whole fitd backup", "", grpc.StatusCode.INTERNAL)
        _sync(draft / "blobs")
        _sync(draft)
        draft.rename(folder)
        _sync(folder.parent)
