"""The whole API of a fitd server."""

import contextlib
import itertools
import os
import secrets
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, Literal, Self, TypeVar, Unpack

import grpc

from . import _api, _files, messages
from . import keywords as kw
from ._connection import Backoff, Connection
from ._predictions import Predictions
from ._progress import Progress
from ._requests import request_from
from ._tables import CHUNK_BYTES, Rows, file_pieces
from .errors import FitdError, status_code, warn
from .version import Version

# "churn" for the newest version, "churn:3", "churn@prod", or a version itself.
Reference = str | Version
FilePath = str | os.PathLike[str]
OnInterrupt = Literal["cancel", "detach"]
T = TypeVar("T")

_LEAST_WATCH_TIMEOUT = 30  # Three of the heartbeats that WatchJob sends for a quiet job.
_MOST_ROWS_IN_ONE_CALL = 256


def _id_of(job: str | messages.Job) -> str:
    return job if isinstance(job, str) else job.id


def _warn_of(warnings: Iterable[messages.Warning]) -> None:
    for warning in warnings:
        warn(warning.message, warning.reason)


def _refuse_read_options(options: Any) -> None:
    for field, _ in options.ListFields():
        raise ValueError(f"{field.name}= says how to read a file, and none is given")


class Client:
    """A connection to a server, which any number of threads may share.

    The address and the credentials default to FITD_SERVER, FITD_TOKEN, FITD_CA_CERT,
    FITD_CLIENT_CERT and FITD_CLIENT_KEY. A call fails if the server is silent for `timeout`
    seconds. One that is safe to repeat is tried for `retry_for` seconds while the server is
    unavailable, and a job is followed across an absence of `resume_for` seconds.
    """

    def __init__(
        self,
        server: str | None = None,
        *,
        token: str | None = None,
        ca_cert: FilePath | None = None,
        client_cert: FilePath | None = None,
        client_key: FilePath | None = None,
        timeout: float = 600,
        retry_for: float = 5,
        resume_for: float = 60,
        progress: bool | None = None,
    ) -> None:
        given = {
            "FITD_SERVER": server or os.environ.get("FITD_SERVER") or "127.0.0.1:50051",
            "FITD_TOKEN": token,
            "FITD_CA_CERT": ca_cert,
            "FITD_CLIENT_CERT": client_cert,
            "FITD_CLIENT_KEY": client_key,
        }
        environment = {
            name: os.environ.get(name, "") if value is None else os.fspath(value)
            for name, value in given.items()
        }
        self._connection = Connection(environment, timeout, retry_for)
        self._resume_for = resume_for
        self._progress = progress

    @property
    def server(self) -> str:
        return self._connection.address

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"fitd.Client({self.server!r})"

    def health(self) -> None:
        """Raises unless the server is ready."""
        if not self._connection.is_serving():
            message = f"fitd at {self.server} is not ready for calls"
            raise FitdError(message, "SHUTTING_DOWN", grpc.StatusCode.UNAVAILABLE)

    def train(
        self,
        data: Any,
        model: str,
        *,
        on_interrupt: OnInterrupt = "cancel",
        **keywords: Unpack[kw.TrainKeywords],
    ) -> Version:
        """Trains a new version of `model`, and scores it on held-out rows."""
        job = self._finish(self.start_training(data, model, **keywords), on_interrupt)
        version = self._version(job.model_version)
        _warn_of(version.warnings + (version.holdout.warnings if version.holdout else []))
        return version

    def cross_validate(
        self,
        data: Any,
        *,
        on_interrupt: OnInterrupt = "cancel",
        **keywords: Unpack[kw.CrossValidateKeywords],
    ) -> messages.CrossValidation:
        """Scores a spec over folds, and stores no model."""
        job = self._finish(self.start_cross_validation(data, **keywords), on_interrupt)
        result: messages.CrossValidation = _api.to_python(job.cross_validation)
        _warn_of(result.warnings)
        return result

    def start_training(
        self, data: Any, model: str, **keywords: Unpack[kw.TrainKeywords]
    ) -> messages.Job:
        """As train(), but returns once the server has the job."""
        return self._start(
            data, *request_from("TrainRequest", kw.TrainKeywords, keywords, model=model)
        )

    def start_cross_validation(
        self, data: Any, **keywords: Unpack[kw.CrossValidateKeywords]
    ) -> messages.Job:
        kind = kw.CrossValidateKeywords
        return self._start(data, *request_from("CrossValidateRequest", kind, keywords))

    def predict(
        self, model: Reference, data: Any, **keywords: Unpack[kw.ServedPredictKeywords]
    ) -> Any:
        """fitctl's columns, as a table of the same library and with the same index as `data`.

        For anything but a Polars or Arrow table that is a pandas frame.
        """
        rows = Rows(data)
        kind = kw.ServedPredictKeywords
        request, options = request_from("PredictStreamRequest", kind, keywords, model=str(model))
        backoff = Backoff(self._connection.retry_for if rows.frame is not None else 0)
        content = self._content_if_small(rows)
        while True:
            predictions = Predictions(rows, request)
            if content is not None:
                single, _ = request_from("PredictRequest", kind, keywords, model=str(model))
                single.data.file.content = content
                single.data.file.options.CopyFrom(options)
                batches = [self._connection.call(single, repeatable=True)]
            else:
                responses = self._send("PredictStream", request, options, rows, "predicting")
                batches = (response.batch for response in responses)  # type: ignore[assignment]
            try:
                for batch in batches:
                    predictions.labels = list(batch.labels) or predictions.labels
                    predictions.add(_api.columns_of(batch.table), batch)
                return predictions.table()
            except FitdError as error:
                backoff.pause_or_raise(error)

    def evaluate(
        self, model: Reference, data: Any, **keywords: Unpack[kw.EvaluateKeywords]
    ) -> messages.Evaluation:
        """Scores a version on rows that include its target."""
        rows = Rows(data)
        name = "EvaluateStream" if rows.dataset is None else "Evaluate"
        kind = kw.EvaluateKeywords
        request, options = request_from(f"{name}Request", kind, keywords, model=str(model))
        if rows.dataset is None:
            (response,) = self._send(name, request, options, rows, "evaluating")
        else:
            request.data.dataset = self._dataset_of(rows, options)
            response = self._connection.call(request, repeatable=True)
        evaluation: messages.Evaluation = _api.to_python(response.evaluation)
        _warn_of(evaluation.warnings)
        return evaluation

    def list_learners(self, name: str = "") -> list[messages.Learner]:
        """All learners with their hyperparameters, or the one of this name."""
        return list(map(_api.to_python, self._list("ListLearners", name=name)))

    def upload_dataset(
        self, name: str, data: Any, **keywords: Unpack[kw.UploadKeywords]
    ) -> messages.Dataset:
        kind = kw.UploadKeywords
        request, options = request_from("UploadDatasetRequest", kind, keywords, name=name)
        return self._upload(request, options, Rows(data))

    def get_dataset(self, name: str) -> messages.Dataset:
        return self._get(messages.Dataset, "GetDataset", name=name)

    def list_datasets(self) -> list[messages.Dataset]:
        return list(map(_api.to_python, self._list("ListDatasets")))

    def delete_dataset(self, name: str) -> None:
        self._change("DeleteDataset", name=name)

    def get_job(self, job: str | messages.Job) -> messages.Job:
        return self._job(self._read("GetJob", id=_id_of(job)).job)

    def list_jobs(self, limit: int | None = 50) -> list[messages.Job]:
        """The newest first."""
        return [self._job(job) for job in itertools.islice(self._list("ListJobs"), limit)]

    def watch_job(
        self, job: str | messages.Job, *, on_interrupt: OnInterrupt = "detach"
    ) -> messages.Job:
        """Waits for a job to end. Raises if it fails or is cancelled."""
        return self._job(self._finish(job, on_interrupt, self._connection.retry_for))

    def cancel_job(self, job: str | messages.Job) -> messages.Job:
        return self._job(self._read("CancelJob", id=_id_of(job)).job)

    def delete_job(self, job: str | messages.Job) -> None:
        self._change("DeleteJob", id=_id_of(job))

    def get_version(self, model: Reference) -> Version:
        return self._version(self._read("GetVersion", model=str(model)).model_version)

    def list_versions(self, model: str = "") -> list[Version]:
        """Versions in brief, of all models or of one."""
        return list(map(self._version, self._list("ListVersions", model=model)))

    def delete_versions(self, model: Reference, *, all_versions: bool = False) -> list[int]:
        """Deletes "churn:3", or with `all_versions` all of "churn". Returns their numbers."""
        deleted = self._change("DeleteVersions", model=str(model), all_versions=all_versions)
        return list(deleted.versions)

    def promote(
        self,
        model: Reference,
        alias: str,
        *,
        if_better_on: Any = None,
        **keywords: Unpack[kw.PromoteKeywords],
    ) -> messages.AliasChange:
        """Points an alias at a version, or tries the version beside it."""
        request, options = request_from(
            "SetAliasRequest", kw.PromoteKeywords, keywords, model=str(model), alias=alias
        )
        if if_better_on is None:
            _refuse_read_options(options)
        else:
            request.if_better_on.dataset = self._dataset_of(Rows(if_better_on), options)
        return self._alias_change(self._connection.call(request, repeatable=False))

    def rollback(self, alias: str, *, if_version: int | None = None) -> messages.AliasChange:
        """Ends the experiment of an alias such as "churn@prod", or else undoes its latest move."""
        return self._alias_change(self._change("RollbackAlias", model=alias, if_version=if_version))

    def unalias(self, alias: str, *, if_version: int | None = None) -> messages.AliasChange:
        return self._alias_change(self._change("DeleteAlias", model=alias, if_version=if_version))

    def history(self, model: str) -> list[messages.AliasChange]:
        """The changes of a model's aliases, or of "churn@prod" alone, the newest first."""
        return list(map(_api.to_python, self._list("ListAliasHistory", model=model)))

    def experiment(self, alias: str) -> messages.ExperimentReport:
        return self._get(messages.ExperimentReport, "GetExperiment", model=alias)

    def drift(self, model: Reference, *, hours: int | None = None) -> messages.Drift:
        return self._get(messages.Drift, "GetDrift", model=str(model), hours=hours)

    def export_model(
        self, model: Reference, file: FilePath, *, format: Literal["fitd", "onnx"] | None = None
    ) -> None:
        """Saves a version; as ONNX if the name ends in .onnx."""
        path = Path(file).expanduser()
        kind = format or ("onnx" if path.suffix.lower() == ".onnx" else "fitd")
        responses = self._receive("ExportVersion", model=str(model), format=kind)
        _files.save_file(path, (response.content for response in responses))

    def import_model(
        self, name: str, file: FilePath | BinaryIO, **keywords: Unpack[kw.ImportKeywords]
    ) -> Version:
        """Stores a fitd, LightGBM or XGBoost model file as a new version."""
        first, _ = request_from("ImportVersionRequest", kw.ImportKeywords, keywords, model=name)
        rest = (type(first)(content=piece) for piece, _ in file_pieces(file))
        self._connection.is_serving()
        (response,) = self._connection.stream("ImportVersion", itertools.chain([first], rest))
        version = self._version(response.model_version)
        _warn_of(version.warnings)
        return version

    def backup(self, folder: FilePath) -> None:
        """Creates a folder that `fitd --data-dir` can open."""
        _files.save_backup(Path(folder).expanduser(), self._receive("Backup"))

    def _read(self, call: str, /, **fields: Any) -> Any:
        return self._connection.call(_api.build(f"{call}Request", fields), repeatable=True)

    def _change(self, call: str, /, **fields: Any) -> Any:
        # A second rollback would go further back, and a second deletion could take newer work.
        return self._connection.call(_api.build(f"{call}Request", fields), repeatable=False)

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

    @staticmethod
    def _content_if_small(rows: Rows) -> bytes | None:
        """A few rows go in one call, which takes much less time than a stream."""
        if rows.frame is None or len(rows.frame) > _MOST_ROWS_IN_ONE_CALL:
            return None
        content = b"".join(piece for piece, _ in rows.pieces())
        return content if len(content) <= CHUNK_BYTES else None

    def _upload(self, request: Any, options: Any, rows: Rows) -> messages.Dataset:
        if rows.dataset is not None:
            raise ValueError("the rows are already a dataset")
        (response,) = self._send("UploadDataset", request, options, rows, "uploading")
        dataset: messages.Dataset = _api.to_python(response.dataset)
        _warn_of(dataset.warnings)
        return dataset

    def _dataset_of(self, rows: Rows, options: Any) -> str:
        """Other rows become a temporary dataset, which goes when its job ends or in an hour."""
        if rows.dataset is None:
            return self._upload(_api.build("UploadDatasetRequest", {}), options, rows).name
        _refuse_read_options(options)
        return rows.dataset

    def _start(self, data: Any, request: Any, options: Any) -> messages.Job:
        rows = Rows(data)
        request.request_id = request.request_id or secrets.token_hex(16)
        request.data.dataset = self._dataset_of(rows, options)
        try:
            return self._job(self._connection.call(request, repeatable=True).job)
        except FitdError as error:
            if rows.dataset is None and error.code != grpc.StatusCode.UNAVAILABLE:
                with contextlib.suppress(FitdError):
                    self.delete_dataset(request.data.dataset)
            raise

    def _follow(self, job_id: str, patience: float) -> Any:
        request = _api.build("WatchJobRequest", {"id": job_id})
        backoff = Backoff(patience)
        with Progress(self._progress) as progress:
            while True:
                error = self._connection.unreachable("it stopped before the job ended")
                try:
                    for update in self._connection.stream(
                        "WatchJob", [request], _LEAST_WATCH_TIMEOUT
                    ):
                        if update.job.HasField("end_time"):
                            return update.job
                        backoff = Backoff(self._resume_for)
                        progress.show(update.job.stage or "running", update.job.progress)
                except FitdError as failure:
                    error = error if failure.code == grpc.StatusCode.CANCELLED else failure
                backoff.pause_or_raise(error)

    def _finish(
        self, job: str | messages.Job, on_interrupt: OnInterrupt, patience: float | None = None
    ) -> Any:
        """The Job message, once it has succeeded."""
        job_id = _id_of(job)
        stays = f'Job {job_id} stays on the server. Follow it with watch_job("{job_id}").'
        try:
            ended = self._follow(job_id, self._resume_for if patience is None else patience)
        except KeyboardInterrupt as interrupt:
            note = stays
            if on_interrupt == "cancel":
                with contextlib.suppress(FitdError):
                    note = f"Job {job_id} is now {self.cancel_job(job_id).state}."
            interrupt.add_note(note)
            raise
        except FitdError as error:
            if error.code != grpc.StatusCode.NOT_FOUND:
                error.add_note(stays)
            raise
        if ended.HasField("error"):
            failure = _api.to_python(ended.error)
            raise FitdError(failure.message, failure.reason, status_code(failure.code))
        if ended.WhichOneof("result") is None:
            message = f"job {job_id} was cancelled"
            raise FitdError(message, "JOB_CANCELLED", grpc.StatusCode.CANCELLED)
        return ended

    def _version(self, message: Any) -> Version:
        version: Version = _api.to_python(message, Version)
        version._environment = self._connection.environment
        return version

    def _job(self, message: Any) -> messages.Job:
        job: messages.Job = _api.to_python(message)
        if job.model_version:
            job.model_version = self._version(message.model_version)
        return job

    @staticmethod
    def _alias_change(response: Any) -> messages.AliasChange:
        change: messages.AliasChange = _api.to_python(response.change)
        _warn_of(change.warnings)
        return change
