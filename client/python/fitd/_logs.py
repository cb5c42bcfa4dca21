"""Client's calls for prediction logs."""

from typing import Any, Unpack

from . import _api, messages
from . import keywords as kw
from ._calls import Calls, Reference, result_of, warn_of
from ._requests import request_from
from ._tables import Rows


def _log_of(response: Any) -> messages.PredictionLog:
    log: messages.PredictionLog = _api.to_python(response.log)
    return log


class LogCalls(Calls):
    def enable_log(
        self,
        model: str,
        *,
        key: str,
        inputs: bool = False,
        fraction: float | None = None,
        keep_days: float | None = None,
    ) -> messages.PredictionLog:
        """Logs the predictions of all versions of a model, by the column `key`."""
        settings = {"key": key, "inputs": inputs, "fraction": fraction, "keep_days": keep_days}
        return _log_of(self._read("EnableLog", model=model, settings=settings))

    def disable_log(self, model: str, *, delete: bool = False) -> messages.PredictionLog:
        """Stops logging. With `delete`, all that the log holds is deleted too."""
        call = self._change if delete else self._read
        return _log_of(call("DisableLog", model=model, delete_rows=delete))

    def get_log(self, model: str) -> messages.PredictionLog:
        return _log_of(self._read("GetLog", model=model))

    def record_outcomes(
        self, model: str, data: Any, **keywords: Unpack[kw.ReadKeywords]
    ) -> messages.RecordOutcomesResponse:
        """Stores rows that have the log's key and the model's target."""
        kind = kw.ReadKeywords
        request, options = request_from("RecordOutcomesRequest", kind, keywords, model=model)
        (response,) = self._send("RecordOutcomes", request, options, Rows(data), "uploading")
        return result_of(messages.RecordOutcomesResponse, response)

    def performance(
        self, model: Reference, *, days: float | None = None, period_hours: int | None = None
    ) -> messages.Performance:
        """The scores of logged predictions on their outcomes, for all versions or for one."""
        fields = {"model": str(model), "days": days, "period_hours": period_hours}
        performance = self._get(messages.Performance, "GetPerformance", **fields)
        for version in performance.versions:
            warn_of(version.warnings)
        return performance

    def look_up_key(self, model: str, key: Any) -> list[messages.LogRecord]:
        """The logged predictions and outcomes of one key, the oldest first."""
        response = self._read("LookUpKey", model=model, key=kw.cell_text(key))
        return list(map(_api.to_python, response.records))

    def erase_keys(self, model: str, keys: Any) -> messages.EraseKeysResponse:
        """Deletes all that the log holds for one key, or for each of several."""
        texts = list(map(kw.cell_text, kw.several(keys)))
        return result_of(
            messages.EraseKeysResponse, self._read("EraseKeys", model=model, keys=texts)
        )

    def log_to_dataset(
        self,
        model: str,
        dataset: str,
        *,
        days: float | None = None,
        replace: bool = False,
        new_version: bool = False,
    ) -> messages.Dataset:
        """Stores the logged rows that have inputs and an outcome as a dataset."""
        fields = {"days": days, "replace": replace, "new_version": new_version}
        response = self._change("SaveLogAsDataset", model=model, dataset=dataset, **fields)
        return result_of(messages.Dataset, response.dataset)
