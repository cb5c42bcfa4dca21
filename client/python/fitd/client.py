"""A client of a fitd server, with the calls for jobs and predictions."""

import contextlib
import itertools
import os
import secrets
from typing import Any, Literal, Self, Unpack

import grpc

from . import _api, messages
from . import keywords as kw
from ._calls import FilePath, Reference, warn_of
from ._connection import Backoff, Connection
from ._datasets import DatasetCalls
from ._logs import LogCalls
from ._predictions import Predictions
from ._progress import Progress
from ._registry import RegistryCalls
from ._requests import request_from
from ._tables import CHUNK_BYTES, Rows
from .errors import FitdError, status_code
from .version import Retrained, Version

OnInterrupt = Literal["cancel", "detach"]

_LEAST_WATCH_TIMEOUT = 30  # Three of the heartbeats that WatchJob sends for a quiet job.
_MOST_ROWS_IN_ONE_CALL = 256


def _id_of(job: str | messages.Job) -> str:
    return job if isinstance(job, str) else job.id


class Client(DatasetCalls, RegistryCalls, LogCalls):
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
        return self._trained(job)

    def retrain(
        self,
        model: Reference,
        data: Any,
        *,
        on_interrupt: OnInterrupt = "cancel",
        **keywords: Unpack[kw.RetrainKeywords],
    ) -> Retrained:
        """Repeats a version's spec on other rows. The same rows are not trained on twice."""
        started = self._start_retraining(model, data, keywords)
        if started.HasField("up_to_date"):
            version = self._version(started.up_to_date)
            return Retrained(version, up_to_date=True)
        job = self._finish(started.job.id, on_interrupt)
        gate = _api.to_python(job.retraining)
        return Retrained(self._trained(job), False, gate.promoted, gate.comparison, gate.refusal)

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
        warn_of(result.warnings)
        return result

    def start_training(
        self, data: Any, model: str, **keywords: Unpack[kw.TrainKeywords]
    ) -> messages.Job:
        """As train(), but returns once the server has the job."""
        request, options = request_from("TrainRequest", kw.TrainKeywords, keywords, model=model)
        return self._start(data, request, options)

    def start_retraining(
        self, model: Reference, data: Any, **keywords: Unpack[kw.RetrainKeywords]
    ) -> messages.Job | None:
        """As retrain(), but returns once the server has the job; None if none is needed."""
        started = self._start_retraining(model, data, keywords)
        return self._job(started.job) if started.HasField("job") else None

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
        warn_of(evaluation.warnings)
        return evaluation

    def list_learners(self, name: str = "") -> list[messages.Learner]:
        """All learners with their hyperparameters, or the one of this name."""
        return list(map(_api.to_python, self._list("ListLearners", name=name)))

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

    @staticmethod
    def _content_if_small(rows: Rows) -> bytes | None:
        """A few rows go in one call, which takes much less time than a stream."""
        if rows.frame is None or len(rows.frame) > _MOST_ROWS_IN_ONE_CALL:
            return None
        content = b"".join(piece for piece, _ in rows.pieces())
        return content if len(content) <= CHUNK_BYTES else None

    def _start(self, data: Any, request: Any, options: Any) -> messages.Job:
        request.request_id = request.request_id or secrets.token_hex(16)
        return self._job(self._submit(data, request, options).job)

    def _start_retraining(self, model: Reference, data: Any, keywords: kw.Options) -> Any:
        kind = kw.RetrainKeywords
        return self._submit(data, *request_from("RetrainRequest", kind, keywords, model=str(model)))

    def _submit(self, data: Any, request: Any, options: Any) -> Any:
        rows = Rows(data)
        request.data.dataset = self._dataset_of(rows, options)
        try:
            return self._connection.call(request, repeatable=True)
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

    def _job(self, message: Any) -> messages.Job:
        job: messages.Job = _api.to_python(message)
        if job.model_version:
            job.model_version = self._version(message.model_version)
        return job

    def _trained(self, job: Any) -> Version:
        version = self._version(job.model_version)
        warn_of(version.warnings + (version.holdout.warnings if version.holdout else []))
        return version
