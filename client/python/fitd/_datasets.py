"""Client's calls for datasets and their versions."""

from typing import Any, Unpack

from . import _api, messages
from . import keywords as kw
from ._calls import Calls
from ._requests import request_from
from ._tables import Rows


class DatasetCalls(Calls):
    def upload_dataset(
        self, name: str, data: Any, **keywords: Unpack[kw.UploadKeywords]
    ) -> messages.Dataset:
        kind = kw.UploadKeywords
        request, options = request_from("UploadDatasetRequest", kind, keywords, name=name)
        return self._upload("UploadDataset", request, options, Rows(data))

    def append_dataset(
        self, name: str, data: Any, **keywords: Unpack[kw.ReadKeywords]
    ) -> messages.Dataset:
        """Adds rows to a dataset, as its next version."""
        request, options = request_from(
            "AppendDatasetRequest", kw.ReadKeywords, keywords, name=name
        )
        return self._upload("AppendDataset", request, options, Rows(data))

    def get_dataset(self, name: str) -> messages.Dataset:
        return self._get(messages.Dataset, "GetDataset", name=name)

    def list_datasets(self, name: str = "") -> list[messages.Dataset]:
        """The newest version of each dataset, or all versions of one."""
        return list(map(_api.to_python, self._list("ListDatasets", name=name)))

    def delete_dataset(self, name: str) -> None:
        self._change("DeleteDataset", name=name)

    def prune_dataset(self, name: str, *, keep: int, dry_run: bool = False) -> messages.Pruning:
        """Deletes all but the newest `keep` versions, and those that a model or a job needs."""
        return self._prune("PruneDataset", name=name, keep=keep, dry_run=dry_run)
