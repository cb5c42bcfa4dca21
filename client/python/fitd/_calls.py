"""What the parts of Client share."""

import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar, cast

from . import _api, messages
from ._connection import Connection
from ._progress import Progress
from ._tables import Rows
from .errors import warn
from .version import Version

# "churn" for the newest version, "churn:3", "churn@prod", or a version itself.
Reference = str | Version
FilePath = str | os.PathLike[str]
T = TypeVar("T")


def warn_of(warnings: Iterable[messages.Warning]) -> None:
    for warning in warnings:
        warn(warning.message, warning.reason)


def result_of(kind: Callable[..., T], message: Any) -> T:
    """Converts a message that has warnings, and issues them."""
    result: Any = _api.to_python(message)
    warn_of(result.warnings)
    return cast(T, result)


def refuse_read_options(options: Any) -> None:
    for field, _ in options.ListFields():
        raise ValueError(f"{field.name}= says how to read a file, and none is given")


class Calls:
    _connection: Connection
    _progress: bool | None

    def _read(self, call: str, /, **fields: Any) -> Any:
        """Also for a change that has the same effect if it is made twice."""
        return self._connection.call(_api.build(f"{call}Request", fields), repeatable=True)

    def _change(self, call: str, /, **fields: Any) -> Any:
        # A second rollback would go further back, and a second deletion could take newer work.
        return self._connection.call(_api.build(f"{call}Request", fields), repeatable=False)

    def _prune(self, call: str, /, *, dry_run: bool, **fields: Any) -> messages.Pruning:
        response = (self._read if dry_run else self._change)(call, dry_run=dry_run, **fields)
        return cast(messages.Pruning, _api.to_python(response.pruning))

    def _get(self, kind: Callable[..., T], call: str, /, **fields: Any) -> T:
        response = self._read(call, **fields)
        result: T = _api.to_python(getattr(response, response.DESCRIPTOR.fields[0].name))
        return result

    def _list(self, call: str, /, **fields: Any) -> Iterator[Any]:
        token = None
        while token != "":
            page = self._read(call, page_size=1000, page_token=token, **fields)
            yield from getattr(page, page.DESCRIPTOR.fields[0].name)
            token = page.next_page_token

    def _receive(self, call: str, /, **fields: Any) -> Iterator[Any]:
        request = _api.build(f"{call}Request", fields)
        self._connection.is_serving()
        yield from self._connection.stream(call, [request])

    def _send(self, call: str, first: Any, options: Any, rows: Rows, stage: str) -> Iterator[Any]:
        """Streams the rows after the request `first`, and yields the responses."""

        def requests(progress: Progress) -> Iterator[Any]:
            if rows.dataset is not None:
                first.data.dataset = self._dataset_of(rows, options)
                yield first
                return
            first.chunk.options.CopyFrom(options)
            yield first
            for piece, fraction in rows.pieces():
                progress.show(stage, fraction)
                request = type(first)()
                request.chunk.content = piece
                yield request
            yield _api.build(first.DESCRIPTOR.name, {"chunk.last": True})

        self._connection.is_serving()
        with Progress(self._progress) as progress:
            yield from self._connection.stream(call, requests(progress))

    def _upload(self, call: str, request: Any, options: Any, rows: Rows) -> messages.Dataset:
        if rows.dataset is not None:
            raise ValueError("the rows are already a dataset")
        request.file_name = rows.file_name
        (response,) = self._send(call, request, options, rows, "uploading")
        return result_of(messages.Dataset, response.dataset)

    def _dataset_of(self, rows: Rows, options: Any) -> str:
        """Other rows become a temporary dataset, which goes when its job ends or in an hour."""
        if rows.dataset is None:
            request = _api.build("UploadDatasetRequest", {})
            return self._upload("UploadDataset", request, options, rows).name
        refuse_read_options(options)
        return rows.dataset

    def _version(self, message: Any) -> Version:
        version: Version = _api.to_python(message, Version)
        version._environment = self._connection.environment
        return version
