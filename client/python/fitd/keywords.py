"""The keyword arguments, which are fitctl's flags, and the fields of the API that they set.

The same table spells the fields that the server's messages name.
"""

import dataclasses
import datetime
import difflib
import functools
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal, TypedDict, get_type_hints

from . import messages

Names = str | Sequence[str]
Options = Mapping[str, Any]
# For each key: a list of values, a tuple (low, high), or None for its default range.
Space = Names | Mapping[str, list[Any] | range | tuple[float, float] | None]


@dataclasses.dataclass(frozen=True)
class Sets:
    field: str
    convert: Callable[[Any], Any] = lambda value: value


def cell_text(value: Any) -> str:
    """A label or a category, as a file would have it."""
    value = value.item() if hasattr(value, "item") and value.dtype.kind in "biuf" else value
    if isinstance(value, bool):
        return str(value).lower()
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _name(value: Any) -> str:
    # To the server an empty name is none, and so would be ignored.
    if value == "":
        raise ValueError("it needs a column's name")
    return str(value)


def several(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def tag_texts(tags: Options) -> dict[str, str]:
    return {key: cell_text(value) for key, value in tags.items()}


def _names(value: Any) -> list[str]:
    return [_name(name) for name in several(value)]


def _features(value: Any) -> list[str]:
    # To the server an empty list is every column.
    if not (names := _names(value)):
        raise ValueError("it needs at least one column")
    return names


def _with_options(value: Any) -> list[Options]:
    named = value if isinstance(value, Mapping) else dict.fromkeys(several(value), {})
    return [{"name": str(name), "options": options} for name, options in named.items()]


def _dimensions(value: Any) -> list[Options]:
    def dimension(key: str, tried: Any) -> Options:
        if isinstance(tried, tuple):
            if len(tried) != 2:
                raise ValueError("a tuple is (low, high); give values to try as a list")
            return {"key": key, "low": tried[0], "high": tried[1]}
        return {"key": key, "values": None if tried is None else several(tried)}

    keyed = value if isinstance(value, Mapping) else dict.fromkeys(several(value))
    return [dimension(key, tried) for key, tried in keyed.items()]


def _one_dimension(value: Any) -> Options:
    if len(dimensions := _dimensions(value)) != 1:
        raise ValueError("it takes one hyperparameter")
    return dimensions[0]


def _separator(value: str) -> str:
    return {"tab": "\t", "space": " "}.get(value, value)


def _yes_or_no(value: Any) -> bool:
    # pandas' header=0 means that there is one.
    if not isinstance(value, bool):
        raise ValueError(f"it takes True or False, not {value!r}")
    return value


class ReadKeywords(TypedDict, total=False):
    """How to read a text file."""

    separator: Annotated[str, Sets("options.separator", _separator)]
    decimal_mark: Annotated[Literal[".", ","], Sets("options.decimal_mark")]
    encoding: Annotated[str, Sets("options.encoding")]
    header: Annotated[bool, Sets("options.header", _yes_or_no)]
    footer_lines: Annotated[int, Sets("options.footer_lines")]
    date_order: Annotated[Literal["dmy", "mdy"], Sets("options.date_order")]


class PredictKeywords(ReadKeywords, total=False):
    keep: Annotated[Names, Sets("keep_columns", _names)]
    probabilities: Annotated[bool, Sets("outputs", lambda on: "probabilities" * on)]
    explain: Annotated[bool, Sets("outputs", lambda on: "explanation" * on)]
    components: Annotated[bool, Sets("outputs", lambda on: "components" * on)]
    neighbors: Annotated[bool, Sets("outputs", lambda on: "neighbors" * on)]
    reconstruct: Annotated[bool, Sets("outputs", lambda on: "reconstruction" * on)]
    encoded: Annotated[bool, Sets("outputs", lambda on: "encoded" * on)]
    interval: Annotated[float, Sets("interval")]
    on_error: Annotated[Literal["stop", "continue"], Sets("on_error")]


class ServedPredictKeywords(PredictKeywords, total=False):
    routing_key: Annotated[str, Sets("routing_key", cell_text)]
    skip_drift: Annotated[bool, Sets("skip_drift")]


class _ScoringKeywords(ReadKeywords, total=False):
    threshold: Annotated[float, Sets("spec.decision.threshold")]
    cost_fp: Annotated[float, Sets("spec.decision.false_positive_cost")]
    cost_fn: Annotated[float, Sets("spec.decision.false_negative_cost")]
    top_percent: Annotated[float, Sets("spec.decision.top_percent")]
    by: Annotated[Names, Sets("spec.inspection.segment_columns", _names)]


class EvaluateKeywords(_ScoringKeywords, total=False):
    partial_dependence: Annotated[Names, Sets("spec.inspection.partial_dependence", _names)]
    shap_summary: Annotated[bool, Sets("spec.inspection.shap_summary")]


class _SpecKeywords(_ScoringKeywords, total=False):
    spec: Annotated[messages.Spec | Options, Sets("spec")]
    target: Annotated[Names, Sets("spec.targets", _names)]
    task: Annotated[Literal["classification", "regression"], Sets("spec.task")]
    positive: Annotated[str | float | bool, Sets("spec.positive_label", cell_text)]
    learner: Annotated[str, Sets("spec.learner")]
    params: Annotated[Options, Sets("spec.params")]
    features: Annotated[Names, Sets("spec.features", _features)]
    ignore: Annotated[Names, Sets("spec.ignored_columns", _names)]
    columns: Annotated[Mapping[str, Options], Sets("spec.columns", _with_options)]
    steps: Annotated[Names | Mapping[str, Options], Sets("spec.steps", _with_options)]
    weight_column: Annotated[str, Sets("spec.weight_column", _name)]
    target_transform: Annotated[Literal["log"], Sets("spec.target_transform")]
    exposure_column: Annotated[str, Sets("spec.exposure_column", _name)]
    seed: Annotated[int, Sets("spec.seed")]
    folds: Annotated[int | Literal["loo"], Sets("spec.splitting.folds")]
    fold_column: Annotated[str, Sets("spec.splitting.fold_column", _name)]
    validation: Annotated[float, Sets("spec.splitting.validation_fraction")]
    repeats: Annotated[int, Sets("spec.splitting.repeats")]
    group_column: Annotated[str, Sets("spec.splitting.group_column", _name)]
    time_column: Annotated[str, Sets("spec.splitting.time_column", _name)]
    search: Annotated[Literal["grid", "random", "bayes"], Sets("spec.search.method")]
    space: Annotated[Space, Sets("spec.search.space", _dimensions)]
    trials: Annotated[int, Sets("spec.search.trials")]
    metric: Annotated[str, Sets("spec.search.metric")]
    time_limit: Annotated[float | datetime.timedelta, Sets("spec.search.time_limit")]
    calibrate: Annotated[bool, Sets("spec.decision.calibrate")]
    min_precision: Annotated[float, Sets("spec.decision.min_precision")]
    min_recall: Annotated[float, Sets("spec.decision.min_recall")]
    request_id: Annotated[str, Sets("request_id")]


class CrossValidateKeywords(_SpecKeywords, total=False):
    predictions: Annotated[bool, Sets("predictions")]


class _VersionKeywords(TypedDict, total=False):
    tags: Annotated[Options, Sets("tags", tag_texts)]
    note: Annotated[str, Sets("note")]
    machines: Annotated[int, Sets("machines")]


class RetrainKeywords(ReadKeywords, _VersionKeywords, total=False):
    promote_if_better: Annotated[bool, Sets("promote_if_better")]


class TrainKeywords(_SpecKeywords, EvaluateKeywords, _VersionKeywords, total=False):
    learning_curve: Annotated[bool, Sets("spec.diagnosis.learning_curve")]
    validation_curve: Annotated[Space, Sets("spec.diagnosis.validation_curve", _one_dimension)]
    bias_variance: Annotated[bool, Sets("spec.diagnosis.bias_variance")]
    permutation_importance: Annotated[bool, Sets("spec.diagnosis.permutation_importance")]
    holdout: Annotated[float, Sets("holdout_fraction")]
    refit: Annotated[bool, Sets("spec.refit")]
    from_: Annotated[str | messages.ModelVersion, Sets("parent", str)]


class UploadKeywords(ReadKeywords, total=False):
    replace: Annotated[bool, Sets("replace")]
    new_version: Annotated[bool, Sets("new_version")]


class PromoteKeywords(ReadKeywords, total=False):
    if_version: Annotated[int, Sets("if_version")]
    if_better_live: Annotated[bool, Sets("if_better_live")]
    canary: Annotated[float, Sets("experiment", lambda f: {"kind": "canary", "fraction": f})]
    shadow: Annotated[float, Sets("experiment", lambda f: {"kind": "shadow", "fraction": f})]
    dry_run: Annotated[bool, Sets("dry_run")]


class ImportKeywords(ReadKeywords, total=False):
    target: Annotated[str, Sets("target", _name)]
    labels: Annotated[Sequence[Any], Sets("labels", lambda all: list(map(cell_text, all)))]
    missing: Annotated[float, Sets("missing")]
    sparse: Annotated[bool, Sets("sparse")]
    rounds: Annotated[int, Sets("rounds")]


# The fields whose keywords are in their methods' own signatures.
_PLAIN_KEYWORDS = (
    "days",
    "if_better_on",
    "keep",
    "keys",
    "period_hours",
    "reference",
    "remove",
    "settings.fraction",
    "settings.inputs",
    "settings.keep_days",
    "settings.key",
)


@functools.cache
def _table(kind: type) -> dict[str, Sets]:
    hints = get_type_hints(kind, include_extras=True)
    return {keyword: hint.__metadata__[0] for keyword, hint in hints.items()}


def settings(kind: type, keywords: Options) -> Iterator[tuple[str, Sets, Any]]:
    """The keywords that are not None, in the table's order but with `spec` first."""
    table = _table(kind)
    for keyword in keywords.keys() - table.keys():
        close = difflib.get_close_matches(keyword, table, 1)
        advice = f"; did you mean {close[0]}=?" if close else ""
        if not close and "params" in table:
            advice = f"; a hyperparameter goes in params={{{keyword!r}: ...}}"
        raise TypeError(f"there is no keyword argument {keyword}={advice}")
    for keyword in sorted(table, key=lambda name: name != "spec"):
        value = keywords.get(keyword)
        if keyword == "folds" and value == "loo":
            yield keyword, Sets("spec.splitting.leave_one_out"), True
        elif value is not None:
            yield keyword, table[keyword], value


@functools.cache
def _spellings() -> dict[str, str]:
    spellings = {
        "AppendDataset": "append_dataset()",
        "CrossValidate": "cross_validate()",
        "EnableLog": "enable_log()",
        "GetVersion": "get_version()",
        "PruneDataset": "prune_dataset()",
        "RecordOutcomes": "record_outcomes()",
        "SetAlias": "promote()",
        "Train": "train()",
        "delete_rows": "delete=",
        "experiment": "canary= or shadow=",
        "sort_by": "sort=",
        "spec.splitting.leave_one_out": 'folds="loo"',
    }
    for field in _PLAIN_KEYWORDS:
        spellings[field] = field.removeprefix("settings.") + "="
    kinds = (
        TrainKeywords,
        RetrainKeywords,
        ServedPredictKeywords,
        UploadKeywords,
        PromoteKeywords,
        ImportKeywords,
    )
    for kind in kinds:
        for keyword, sets in _table(kind).items():
            for field in (sets.field, sets.field.removeprefix("spec.")):
                spellings.setdefault(field, f"{keyword}=")
    return spellings


def _literal(value: str) -> str:
    if value in ("true", "false"):
        return value.title()
    if re.fullmatch(r"-?\d[\d.e+-]*", value):
        return value
    return json.dumps(value.rpartition("_")[2].lower() if value.isupper() else value)


def with_keywords(text: str) -> str:
    """Spells the fields that a message has in backticks. What it quotes is the user's own."""

    def spell(found: re.Match[str]) -> str:
        if found[1] not in _spellings():
            return found[0]
        return _spellings()[found[1]] + ("" if found[2] is None else _literal(found[2]))

    return re.sub(r'"(?:[^"\\]|\\.)*"|`([\w.]+)(?:=([^`]*))?`', spell, text)
