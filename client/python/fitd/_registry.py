"""Client's calls for versions and aliases."""

import itertools
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO, Literal, Unpack

from . import _api, _files, messages
from . import keywords as kw
from ._calls import Calls, FilePath, Reference, refuse_read_options, result_of, warn_of
from ._requests import request_from
from ._tables import Rows, dataset_reference, file_pieces
from .version import Version


def _alias_change(response: Any) -> messages.AliasChange:
    return result_of(messages.AliasChange, response.change)


class RegistryCalls(Calls):
    def get_version(self, model: Reference) -> Version:
        return self._version(self._read("GetVersion", model=str(model)).model_version)

    def list_versions(
        self,
        model: str = "",
        *,
        tags: Mapping[str, Any] | kw.Names = (),
        learner: str = "",
        dataset: str | messages.Dataset = "",
        sort: str = "",
        current: bool = False,
    ) -> list[Version]:
        """Versions in brief, of all models or of one.

        `tags` has the values that they must have, or only keys. `sort` names a metric.
        """
        if isinstance(tags, Mapping):
            tags = [f"{key}={value}" for key, value in kw.tag_texts(tags).items()]
        found = self._list(
            "ListVersions",
            model=model,
            tags=kw.several(tags),
            learner=learner,
            dataset=dataset_reference(dataset),
            sort_by=sort,
            current=current,
        )
        return list(map(self._version, found))

    def list_models(self, model: str = "") -> list[messages.ModelOverview]:
        """What each model's aliases serve, with traffic, live scores, drift and warnings."""
        return list(map(_api.to_python, self._list("ListModels", model=model)))

    def tag_version(
        self,
        model: Reference,
        tags: Mapping[str, Any] | None = None,
        *,
        remove: kw.Names = (),
        note: str | None = None,
    ) -> Version:
        """Sets and removes tags. An empty `note` removes the note."""
        fields = {"tags": kw.tag_texts(tags or {}), "remove": kw.several(remove), "note": note}
        return self._version(self._read("TagVersion", model=str(model), **fields).model_version)

    def compare_versions(self, *models: Reference) -> messages.CompareVersionsResponse:
        """How the versions' training differed, and whether their scores are comparable."""
        response = self._read("CompareVersions", models=list(map(str, models)))
        result = result_of(messages.CompareVersionsResponse, response)
        result.model_versions = list(map(self._version, response.model_versions))
        return result

    def prune_versions(self, model: str, *, keep: int, dry_run: bool = False) -> messages.Pruning:
        """Deletes all but the newest `keep` versions, and those that an alias or a job needs."""
        return self._prune("PruneVersions", model=model, keep=keep, dry_run=dry_run)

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
            refuse_read_options(options)
        else:
            request.if_better_on.dataset = self._dataset_of(Rows(if_better_on), options)
        return _alias_change(self._connection.call(request, repeatable=request.dry_run))

    def rollback(
        self, alias: str, *, if_version: int | None = None, dry_run: bool = False
    ) -> messages.AliasChange:
        """Ends the experiment of an alias such as "churn@prod", or else undoes its latest move."""
        send = self._read if dry_run else self._change
        response = send("RollbackAlias", model=alias, if_version=if_version, dry_run=dry_run)
        return _alias_change(response)

    def unalias(self, alias: str, *, if_version: int | None = None) -> messages.AliasChange:
        return _alias_change(self._change("DeleteAlias", model=alias, if_version=if_version))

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
        self,
        name: str,
        file: FilePath | BinaryIO,
        *,
        reference: Any = None,
        **keywords: Unpack[kw.ImportKeywords],
    ) -> Version:
        """Stores a fitd, LightGBM or XGBoost model file as a new version.

        `reference` has typical rows that it was not trained on, for drift and prediction intervals.
        """
        first, options = request_from(
            "ImportVersionRequest", kw.ImportKeywords, keywords, model=name
        )
        if reference is None:
            refuse_read_options(options)
        else:
            first.reference = self._dataset_of(Rows(reference), options)
        rest = (type(first)(content=piece) for piece, _ in file_pieces(file))
        self._connection.is_serving()
        (response,) = self._connection.stream("ImportVersion", itertools.chain([first], rest))
        version = self._version(response.model_version)
        warn_of(version.warnings)
        return version

    def backup(self, folder: FilePath) -> None:
        """Creates a folder that `fitd --data-dir` can open."""
        _files.save_backup(Path(folder).expanduser(), self._receive("Backup"))

    def get_caller(self) -> messages.GetCallerResponse:
        """Who the server takes this client to be, and the calls that its role allows."""
        caller: messages.GetCallerResponse = _api.to_python(self._read("GetCaller"))
        return caller
