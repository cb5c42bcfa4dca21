# scripts/update-reference writes this file from the source.
# ruff: noqa: E501
"""What the server returns: the messages of fitd.v1. An enum is its short name, as in "succeeded"."""

from __future__ import annotations

import datetime
from dataclasses import dataclass
from typing import Any

import pandas


@dataclass
class ReadOptions:
    """How to read a text file: CSV or JSON, each also gzipped. Parquet and Arrow need no options. What is left empty is detected, except that a model reads numbers and dates as its training rows wrote them."""

    separator: str
    """The cell separator: one character, usually a comma, semicolon, tab, bar or space."""
    decimal_mark: str
    """The decimal mark: '.' or ','."""
    encoding: str
    """A name that iconv knows, such as 'windows-1252' or 'utf-16'. Never detected: UTF-8 if empty."""
    date_order: str
    """For dates such as 03/04/2025: 'dmy' or 'mdy'."""
    header: bool | None
    """Whether a CSV file names its columns. Without a header they are `column_1`, `column_2` and so on."""
    footer_lines: int | None
    """How many lines at the end of a CSV file are notes or totals, not counting blank ones."""


@dataclass
class NumberProfile:
    """The distribution of a column of numbers."""

    min: float
    """The smallest value."""
    max: float
    """The largest value."""
    mean: float
    """The mean."""
    std_deviation: float
    """The population standard deviation."""
    quantiles: list[float]
    """The 5%, 10%, ... 95% quantiles, from a sample of at most 4,096 rows."""


@dataclass
class LevelCount:
    """How often a category occurs."""

    level: str
    """The category."""
    rows: int
    """Its number of rows."""


@dataclass
class CategoryProfile:
    """The distribution of a column of categories."""

    levels: int
    """The number of distinct categories."""
    commonest: list[LevelCount]
    """Up to 32 categories, the most frequent first."""


@dataclass
class ArrayProfile:
    """The shapes in a column of arrays."""

    smallest_shape: list[int]
    """The shape of the smallest array."""
    largest_shape: list[int]
    """The shape of the largest array."""


@dataclass
class ColumnProfile:
    """What a column holds."""

    name: str
    """The column's name."""
    type: str
    """Its type: inferred in a dataset, as used in a model version."""
    gaps: int
    """The number of rows with a missing value."""
    numbers: NumberProfile | None
    """Set for numbers, and for dates in seconds since 1970 in UTC, unless every value is missing."""
    categories: CategoryProfile | None
    """Set for categories and texts, and for numbers and dates that cannot all be read."""
    stray_value: str
    """A cell that is not a number or date, in a column where most cells are."""
    date_order: str
    """How dates such as 03/04/2025 are read: 'dmy' or 'mdy'. Empty if no date has decided it."""
    arrays: ArrayProfile | None
    """Set for arrays, unless they cannot all be read."""
    decimal_mark: str
    """How numbers such as 1.250 are read: '.' or ','. Empty if nothing has decided it."""
    digit_grouping: bool
    """Whether numbers may have their digits grouped in thousands, as in 1,250.5 or 1.250,5."""
    unit: str
    """The currency, unit or percent sign that numbers may carry."""
    missing_markers: list[str]
    """Further cells that stand for a missing value, from the column option `missing`."""
    notation: str
    """For numbers, 'h:mm' or 'm:ss': clock times, which are read as seconds. For dates that are written as numbers, 'date_digits' (20250403, or Unix seconds) or 'unix_milliseconds'."""
    booleans: bool
    """Whether the numbers are all 0 or 1, so that words such as true and no are accepted too."""
    last_year: int
    """The last year that two digits can stand for; 0 if no date has decided it, which means 2068."""


@dataclass
class Warning:
    """A possible problem that did not stop the work."""

    reason: str
    """A stable name for programs, such as 'IDENTIFIER_COLUMN'."""
    message: str
    """What was found and what to do about it, for people."""
    column: str
    """The column that it concerns, if any."""


@dataclass
class Dataset:
    """A version of a stored table."""

    name: str
    """The value for `Data.dataset`."""
    create_time: datetime.datetime | None
    """When it was stored."""
    rows: int
    """The number of rows."""
    column_count: int
    """The number of columns."""
    size_bytes: int
    """The size of the uploaded bytes."""
    data_hash: str
    """Their SHA-256, in hexadecimal. After an append, that of the earlier hash and the new file's."""
    read_options: ReadOptions | None
    """How the file was read, with what was detected filled in. Absent for inline rows."""
    columns: list[ColumnProfile]
    """Each column's inferred type and contents."""
    warnings: list[Warning]
    """Warnings about how the file was read."""
    version: int
    """From 1 up. 'sales' is the newest version, and 'sales:1' the first."""
    appended_rows: int
    """How many of its rows, the last ones, an append added to the version before; else 0."""
    file_name: str
    """The name of the file that this version stored or appended, if the caller gave it."""
    logged_model: str
    """The model from whose prediction log it was made, if any."""


@dataclass
class SparedVersion:
    """A version that pruning does not delete."""

    version: int
    """Its number."""
    reason: str
    """Why, as in 'churn@prod would roll back to it'."""


@dataclass
class Pruning:
    """The result of pruning a model or a dataset."""

    versions: list[int]
    """The versions that were deleted, or in a dry run would be, in ascending order."""
    spared: list[SparedVersion]
    """Older versions that stay nonetheless."""
    size_bytes: int
    """The size of the model files, or of the uploaded bytes, that are no longer needed."""


@dataclass
class Error:
    """Why a job failed."""

    code: int
    """A canonical gRPC status code."""
    message: str
    """What was found, where, and what to do next."""
    reason: str
    """A stable name for programs, such as 'UNKNOWN_COLUMN'."""


@dataclass
class ColumnOptions:
    """Options for one column."""

    name: str
    """The column, or '*' for every feature that each option applies to."""
    options: dict[str, Any]
    """Such as `type`, `impute` and `scale`."""


@dataclass
class Splitting:
    """How rows are divided. Give at most one of `folds`, `fold_column`, `leave_one_out` and `validation_fraction`, and at most one of the group and the time column. In Train, the first four are for a search. The fold and group columns are not features. The time column is a feature for classification and regression, unless it is ignored. Duplicate rows stay together, except under a fold column."""

    folds: int | None
    """The number of shuffled folds, stratified by class; 5 by default."""
    fold_column: str
    """A column whose distinct values are the folds."""
    leave_one_out: bool
    """Makes each row, or each group, a fold."""
    validation_fraction: float | None
    """Scores on this fraction of the rows only, instead of folds."""
    repeats: int | None
    """How often the folds or the validation rows are drawn; once by default."""
    group_column: str
    """Rows with the same value in this column always stay on the same side of a split."""
    time_column: str
    """A column of dates or numbers. Models are then scored only on rows later than all they saw."""


@dataclass
class Step:
    """A transformation of the encoded features."""

    name: str
    """Such as 'polynomial'."""
    options: dict[str, Any]
    """Such as `degree`."""


@dataclass
class Dimension:
    """One hyperparameter that a search varies: over `values`, or from `low` to `high`, or with neither over its default range or all its choices."""

    key: str
    """A parameter such as 'alpha'; an option of a column or a step, such as 'age:bins', '*:impute' or 'polynomial:degree'; 'steps', whose values are such as 'none' and 'polynomial'; or 'learner'."""
    values: list[Any]
    """The values to try."""
    low: float | None
    """The lowest value to try."""
    high: float | None
    """The highest value to try."""


@dataclass
class Search:
    """A hyperparameter search. It scores trials on folds of the training rows only. AutoML (the learner 'auto') reads only `trials`, `time_limit` and `metric`."""

    method: str
    """How trials are picked."""
    space: list[Dimension]
    """What varies. By default, the learner's parameters that have a `search` range and are not given."""
    trials: int | None
    """The maximum number of trials. By default a whole grid, or 30, or with a time limit as many as fit."""
    time_limit: datetime.timedelta | None
    """About how long the whole fit may take. The first trial always runs to its end."""
    metric: str
    """What trials are compared by; 'log_loss' or 'rmse' by default, the learner's own loss if that is another, such as 'poisson_deviance', 'accuracy' for a classifier that gives no probabilities, and for other tasks their main measure."""


@dataclass
class DecisionOptions:
    """How class probabilities become decisions. All but `calibrate` are for two classes."""

    threshold: float | None
    """Predict the positive label at or above this probability, instead of the more probable label."""
    false_positive_cost: float | None
    """The cost of a false positive; 1 by default."""
    false_negative_cost: float | None
    """The cost of a false negative; 1 by default."""
    min_precision: float | None
    """In a Spec: choose the threshold with the most recall among those with at least this precision on out-of-fold predictions."""
    min_recall: float | None
    """In a Spec: choose the highest threshold with at least this recall on out-of-fold predictions."""
    calibrate: bool
    """In a Spec: calibrate the probabilities on out-of-fold predictions."""
    top_percent: float | None
    """Also report precision and lift in this percentage of the rows, beside 1, 5 and 10."""


@dataclass
class DiagnosisOptions:
    """What to add to a version's diagnosis. Each needs held-out rows."""

    learning_curve: bool
    """Scores after training on growing fractions of the rows."""
    validation_curve: Dimension | None
    """Scores as one hyperparameter varies."""
    bias_variance: bool
    """Splits the squared error by fitting on bootstrap samples."""
    permutation_importance: bool
    """Permutation feature importance: the cost of shuffling each column."""


@dataclass
class InspectionOptions:
    """Further evidence about a classifier or a regression, beside its scores."""

    segment_columns: list[str]
    """Score the rows of each value of these columns apart. At most 10."""
    partial_dependence: list[str]
    """Show how the mean prediction depends on each of these inputs. At most 10. Not in CrossValidate."""
    shap_summary: bool
    """Summarize the rows' explanations (SHAP values) for each input. Not in CrossValidate."""


@dataclass
class Spec:
    """What to learn and how, for Train and CrossValidate. A target is enough."""

    targets: list[str]
    """The columns to predict. Some regression learners take several. For a policy it is the action. An unsupervised learner may be given one, to which it is only compared."""
    task: str
    """Only classification and regression ever need choosing."""
    positive_label: str
    """In binary classification, the positive class for precision and recall. By default '1', 'yes' or 'true', and else the rarer."""
    learner: str
    """A name from ListLearners; 'gradient_boosting' by default."""
    params: dict[str, Any]
    """The learner's hyperparameters, checked against its table."""
    features: list[str]
    """The columns to learn from. By default, all that have no other role."""
    ignored_columns: list[str]
    """Columns not to learn from."""
    columns: list[ColumnOptions]
    """How to read and encode columns. A column's own options override those for '*'."""
    weight_column: str
    """A column of non-negative sample weights: a weight of 2 counts the row twice."""
    seed: int
    """The seed of every random choice, splits included."""
    splitting: Splitting | None
    """How rows are divided, for the holdout, for folds, and within the training rows."""
    steps: list[Step]
    """Applied in order to the encoded features, before the learner sees them."""
    search: Search | None
    """A hyperparameter search: tries other values for some of the above, and fits the best."""
    decision: DecisionOptions | None
    """For classification: calibration, and a threshold to store with the version or how to choose one."""
    diagnosis: DiagnosisOptions | None
    """For Train: extra diagnostics, which cost more fits."""
    target_transform: str
    """For regression: what the learner fits in place of the target. The model undoes it, so predictions, intervals and scores are in the target's own units."""
    exposure_column: str
    """For regression: a column of positive amounts, such as years insured, to which the target is proportional. The learner fits the rate, with the exposure as its weight, and the prediction is that rate times the row's exposure. Predict needs the column too."""
    refit: bool
    """For Train: once the holdout is scored, fit the stored model again on all rows."""
    inspection: InspectionOptions | None
    """What to add to the scores of the held-out rows."""


@dataclass
class InputColumn:
    """A column that a model reads."""

    profile: ColumnProfile | None
    """Its name and type, and its distribution in the training rows."""
    treatment: str
    """How it is encoded, in words."""
    importance: float | None
    """Its feature importance, as a fraction from 0 to 1, if the learner measures that."""


@dataclass
class Provenance:
    """Where a version's training rows came from."""

    dataset: str
    """The dataset's name; empty for a file or inline rows."""
    data_hash: str
    """The SHA-256 of the uploaded bytes, in hexadecimal."""
    training_rows: int
    """The number of rows that the model was fitted on."""
    holdout_fraction: float | None
    """The fraction of rows that the request asked to hold out, if it did."""
    job_id: str
    """The job that made the version; empty for an imported one."""
    earlier_rows: int
    """The rows that its parent, and the versions before that, were fitted on."""
    origin: str
    """'lightgbm' or 'xgboost' for a model that one of them trained; else empty."""
    duplicate_rows: int
    """The number of rows that duplicate an earlier row. No split separates a row from its duplicates."""
    rows_before_refit: int
    """With `spec.refit`: the number of rows of the earlier fit, which the holdout's scores, the diagnosis and the prediction intervals come from. Else 0."""
    dataset_version: int
    """The version of `dataset`; 0 if that is empty, or if the model is older than dataset versions."""
    file_name: str
    """Without a dataset: the name of the file, if the caller gave it."""
    retrained_from: str
    """The version whose spec Retrain repeated, as in 'churn:3'; usually empty."""


@dataclass
class ConfusionRow:
    """What was predicted for the rows of one actual label."""

    counts: list[int]
    """One for each predicted label."""


@dataclass
class ConfusionMatrix:
    """Counts of actual against predicted labels."""

    labels: list[str]
    """The model's labels, sorted: by value if all are numbers, else by bytes. Then any that only the scored rows have."""
    rows: list[ConfusionRow]
    """One for each actual label."""


@dataclass
class ThresholdCurve:
    """The ROC and precision-recall curves, by falling threshold, thinned to at most 200 points. The lists are equally long. Both curves start at a recall of 0, before the first point."""

    thresholds: list[float]
    """The lowest score that is predicted as the class."""
    recall: list[float]
    """The fraction of the class's rows that reach the threshold."""
    false_positive_rate: list[float]
    """The fraction of the other rows that reach the threshold."""
    precision: list[float]
    """Among the rows that reach the threshold, the fraction that are of the class."""


@dataclass
class CalibrationCurve:
    """A calibration curve: predicted probabilities against observed frequencies, for each non-empty tenth of their range. The lists are equally long."""

    predicted: list[float]
    """The mean probability."""
    actual: list[float]
    """The fraction of those rows that are of the class."""
    rows: list[int]
    """The number of those rows."""


@dataclass
class ClassScores:
    """One class against the rest. An undefined score is absent."""

    label: str
    """The class."""
    rows: int
    """The number of rows that actually have it."""
    metrics: dict[str, float]
    """'precision', 'recall', 'f1', 'roc_auc' and 'pr_auc'."""
    curve: ThresholdCurve | None
    """With two classes only the positive one has curves; with more, the first 20 do. Not in a fold."""
    calibration: CalibrationCurve | None
    """Absent also where the model gives no probabilities."""


@dataclass
class Interval:
    """A confidence interval for a metric."""

    lower: float
    """Its lower end."""
    upper: float
    """Its upper end."""


@dataclass
class Residuals:
    """Predicted and actual values for a sample of rows. The lists are equally long."""

    target: str
    """The target column."""
    actual: list[float]
    """The actual values."""
    predicted: list[float]
    """The predicted values."""


@dataclass
class Trial:
    """One candidate of a search, or of AutoML (the learner 'auto')."""

    learner: str
    """The learner."""
    params: dict[str, Any]
    """The hyperparameters that it varied, by their keys in the space."""
    score: float | None
    """The mean of the search's metric over the folds, never negated. The best of many scores is optimistic. Absent if the trial failed or was dropped."""
    std_deviation: float | None
    """The sample standard deviation over the folds, if there are several."""
    error: str
    """Why it has no score."""
    weight: float
    """Its weight in the stored model: 1 for a search's best, and 0 for most."""
    training_seconds: float | None
    """From 'auto': how long a fit on one fold took."""
    prediction_microseconds: float | None
    """From 'auto': the latency of predicting a single row, in the server's process."""
    explainability: str
    """Its learner's explainability."""
    dropped: bool
    """Whether 'auto' dropped it after some folds, or for exceeding a limit; `error` says why."""


@dataclass
class Projection:
    """A sample of up to 1,000 rows on their own first two principal axes. The lists are equally long."""

    x: list[float]
    """Along the first axis."""
    y: list[float]
    """Along the second."""
    groups: list[str]
    """Each row's cluster, verdict or label; empty if it has none of those."""
    explained_variance: float
    """The fraction of the sample's variance that the two axes explain."""


@dataclass
class Segment:
    """The scores on the rows with one value, or one range of values, in a column."""

    column: str
    """The column."""
    value: str
    """The value, a range such as '2 to 5', '(missing)', or '(other)' for the rarest categories."""
    rows: int
    """The number of rows."""
    metrics: dict[str, float]
    """The model's scores on them."""
    baseline: dict[str, float]
    """The baseline's."""


@dataclass
class DependencePoint:
    """A point of a partial dependence curve."""

    value: str
    """A number, a date or a category that some row has."""
    mean: float
    """The mean prediction."""


@dataclass
class PartialDependence:
    """The mean prediction if every row had the same value in one column."""

    column: str
    """The column."""
    output: str
    """The target whose prediction, or the class whose probability, is averaged."""
    points: list[DependencePoint]
    """Numbers and dates ascend; categories start with the most common."""


@dataclass
class ShapColumn:
    """An input's contributions."""

    column: str
    """The input; with several targets it ends in `_<target>`."""
    mean_absolute: float
    """The mean size of its contributions."""
    low: float
    """The 5th percentile of its contributions."""
    high: float
    """The 95th percentile."""


@dataclass
class ShapSummary:
    """The explanations (SHAP values) of many rows, for each input."""

    subject: str
    """What the contributions add up to, as in Explanation."""
    rows: int
    """The number of rows explained."""
    columns: list[ShapColumn]
    """By falling `mean_absolute`."""


@dataclass
class Period:
    """The rows of a period of time."""

    start: str
    """The earliest time among them."""
    rows: int
    """Their number."""
    actual: float
    """The mean of the actual values."""
    predicted: float
    """The mean of the predicted values."""


@dataclass
class TimeCurve:
    """Actual against predicted values along the time column."""

    column: str
    """The time column."""
    subject: str
    """What is averaged, in words."""
    periods: list[Period]
    """Up to 20 equally long periods that have rows, the earliest first."""


@dataclass
class Evaluation:
    """A model's scores on a set of rows. All rows have equal weight."""

    rows: int
    """The number of rows scored."""
    metrics: dict[str, float]
    """The model's scores, such as 'accuracy' or 'rmse'."""
    baseline: dict[str, float]
    """The same scores for a trivial baseline model; see `baseline_meaning`."""
    undefined_metrics: dict[str, str]
    """Why each metric that is absent from `metrics` has no value on these rows."""
    confusion: ConfusionMatrix | None
    """Set for classification."""
    classes: list[ClassScores]
    """The scores of each class against the rest."""
    positive_label: str
    """In binary classification, the positive class for precision and recall."""
    threshold: float | None
    """The decision threshold for the positive label, if one was given or stored."""
    warnings: list[Warning]
    """Warnings about these rows."""
    model: str
    """The version that was scored, as in 'churn:3'. Empty in a holdout report or a fold."""
    fold: str
    """In a cross-validation, the fold's number or its value in the fold column."""
    intervals: dict[str, Interval]
    """95% confidence intervals for the main metrics, if the rows are independent. Not in a fold."""
    best_threshold: float | None
    """Given costs, the threshold that would have cost least on these same rows."""
    residuals: list[Residuals]
    """For regression, up to 500 evenly spread rows of each target. Not in a fold."""
    summary: str
    """How the model compares with the baseline, in plain words. Not in a fold."""
    chosen_trials: list[Trial]
    """In a nested cross-validation's fold, the trials that its search chose."""
    projection: Projection | None
    """For an unsupervised task. Not in a fold."""
    baseline_meaning: str
    """What the baseline is, in a sentence."""
    model_id: str
    """The `model_id` of the version that was scored."""
    main_metric: str
    """The metric to judge the model by, if that is not accuracy or rmse: 'pr_auc' for a rare positive class, or the loss that a regression was trained for."""
    segments: list[Segment]
    """The segments of the columns that were asked for."""
    worst_segments: list[Segment]
    """Up to five segments of the inputs on which the model errs clearly more than on the rest, the worst first. Of a long or wide table, they are from a sample. Not in a fold."""
    partial_dependence: list[PartialDependence]
    """The curves that were asked for, from up to 5,000 rows."""
    shap_summary: ShapSummary | None
    """Set if it was asked for."""
    over_time: TimeCurve | None
    """Set if the model has a time column. Not in a fold."""


@dataclass
class Coefficient:
    """A term of a linear model."""

    term: str
    """'intercept', or a feature such as 'age' or 'colour=red'."""
    output: str
    """The class or target that it scores. With two classes, the positive label's log-odds."""
    estimate: float
    """The change in that score for one unit of the term."""
    std_error: float | None
    """Absent under regularization, for a term that the data do not determine, and for the lower terms of a polynomial step on centered columns."""
    statistic: float | None
    """The estimate over its standard error: t or z."""
    p_value: float | None
    """The two-sided p-value for a true coefficient of 0."""


@dataclass
class LearnedTable:
    """Part of what a model learned, as a readable table. A long one is truncated, and its title says so."""

    title: str
    """What it shows."""
    table: pandas.DataFrame | None
    """Its columns."""


@dataclass
class ErrorPoint:
    """The errors of one fit."""

    value: Any | None
    """The varied value."""
    training_error: float
    """The error on up to 2,000 of the rows that it was fitted on."""
    held_out_error: float
    """The error on the held-out rows for a learning curve. For a validation curve, the error on a validation split of the training rows, so that choosing by it leaves the holdout unseen."""


@dataclass
class ErrorCurve:
    """A learning curve or a validation curve."""

    key: str
    """What varies: 'rows', or a key of a search's space."""
    points: list[ErrorPoint]
    """One for each value that could be fitted."""


@dataclass
class BiasVariance:
    """The held-out squared error (for classes, the Brier score) of fits on bootstrap samples, in two parts that add up to it."""

    bias_and_noise: float
    """The error of their mean prediction: the squared bias, together with the target's own noise."""
    variance: float
    """The mean squared distance of their predictions from that mean."""
    samples: int
    """The number of samples."""


@dataclass
class ColumnImportance:
    """The permutation importance of one column."""

    column: str
    """The column."""
    increase: float
    """How much the held-out error rises when the column is shuffled; the mean of 5 shuffles."""
    std_deviation: float
    """Their sample standard deviation."""


@dataclass
class Diagnosis:
    """Whether a model fits well, and what to try."""

    verdict: str
    """The verdict."""
    summary: str
    """The verdict explained in a sentence or two."""
    advice: list[str]
    """What to try, the most promising first."""
    metric: str
    """The error metric of all figures here; lower is better. It is the loss that the model was trained for, with the same sample and class weights: 'rmse', 'mae', 'pinball_loss', 'log_loss', 'brier', or 'error_rate' for a classifier that gives no probabilities; for unsupervised tasks 'mean_cost', 'reconstruction_error' or 'negative_log_likelihood'."""
    training_error: float | None
    """The error on up to 2,000 of the training rows."""
    held_out_error: float | None
    """The error on the held-out rows."""
    baseline_error: float | None
    """The baseline's error on the held-out rows."""
    learning_curve: ErrorCurve | None
    """Set if requested. Its values are numbers of training rows."""
    validation_curve: ErrorCurve | None
    """Set if requested."""
    bias_variance: BiasVariance | None
    """Set if requested."""
    permutation_importances: list[ColumnImportance]
    """Permutation feature importance, if requested: one for each input column, the most important first."""


@dataclass
class SearchSummary:
    """A summary of a search."""

    metric: str
    """The metric of the trials' scores."""
    higher_is_better: bool
    """Whether a higher score is better."""
    folds: int
    """The number of folds that a trial was scored on; 0 if 'auto' had no time to score any."""
    score: float
    """The score of the chosen trial, or of the ensemble, on those folds."""


@dataclass
class TrainingCurve:
    """A learner's loss during training, thinned to at most 200 points."""

    iterations: list[int]
    """The rounds or epochs, from 1."""
    training_loss: list[float]
    """The mean loss on the training rows at each; empty if the learner does not measure it."""
    validation_loss: list[float]
    """The mean loss on the rows that early stopping set aside; empty without them."""


@dataclass
class LaterRows:
    """A second score for a model that relies on a date although no time column is named: the same spec, fitted on the earlier rows and scored on the later ones."""

    column: str
    """The column of dates that orders the rows."""
    training_rows: int
    """The number of earlier rows."""
    evaluation: Evaluation | None
    """The scores on the later rows."""


@dataclass
class ModelVersion:
    """A trained model with its preprocessing. It never changes, apart from its aliases, tags and note."""

    name: str
    """The model's name."""
    version: int
    """From 1 up. A number is not used again after a deletion."""
    create_time: datetime.datetime | None
    """When it was stored."""
    aliases: list[str]
    """The aliases that point here now."""
    spec: Spec | None
    """The spec, with its task, learner, features and positive label filled in. Training with it on the same data, with the same holdout, gives the same model."""
    params: dict[str, Any]
    """Every hyperparameter of the learner as it was used, with 'auto' replaced by its resolved value, and whatever else a search chose. For an ensemble, this and what was learned describe its highest-weighted member."""
    labels: list[str]
    """A classifier's labels, or a policy's actions, as they were written, sorted."""
    inputs: list[InputColumn]
    """The columns that Predict needs, in the training table's order."""
    provenance: Provenance | None
    """Where the training rows came from."""
    warnings: list[Warning]
    """Warnings about the data or the fit."""
    stop_reason: str
    """Why training stopped."""
    iterations: int
    """The rounds or steps that the learner took."""
    holdout: Evaluation | None
    """The scores of exactly this model on rows that it never saw; with `spec.refit`, those of the fit before it. Absent if none were held out."""
    coefficients: list[Coefficient]
    """A linear model's terms, in the columns' own units: the intercept, then the table's order. Of a text's words only the few hundred that weigh most are listed, last."""
    statistics: dict[str, float]
    """Statistics of the fit, such as 'residual_std_error'."""
    size_bytes: int
    """The size of the model file."""
    rules: list[str]
    """A tree's rules in readable form, as indented lines."""
    learned: list[LearnedTable]
    """What else the model learned, such as its classes' means or its support vectors."""
    diagnosis: Diagnosis | None
    """Whether it fits well, and what to try."""
    trials: list[Trial]
    """A search's trials in the order that they ran; for AutoML ('auto'), the leaderboard, with the best first."""
    search: SearchSummary | None
    """Set if there are trials."""
    threshold: float | None
    """If set, Predict returns the positive label at or above this probability."""
    training_curve: TrainingCurve | None
    """Set by learners that record their loss from round to round."""
    projection: Projection | None
    """For an unsupervised task: a sample of the training rows."""
    explained_variance: list[float]
    """For a projection: the fraction of the training rows' variance that each component explains."""
    parent: str
    """The version that this one was warm started from, as in 'churn:3'; usually empty."""
    actor: str
    """Who trained or imported it, as in Job."""
    later_rows: LaterRows | None
    """Set if the model relies on a date and no time column is named."""
    model_id: str
    """The first 16 digits of the model file's SHA-256. A failover or a restore can give a version's number to another model, but never its id."""
    holds_training_rows: bool | None
    """Whether training rows can be read from the model file, as with 'knn' and the kernel methods. Absent in a list."""
    tags: dict[str, str]
    """The user's own facts about it, such as a commit. They are not in the model file."""
    note: str
    """The user's own text. It is not in the model file."""


@dataclass
class CrossValidation:
    """The scores of a spec, with preprocessing and model refitted for each fold."""

    metrics: dict[str, float]
    """The mean over the folds in which each metric is defined, or the pooled scores."""
    std_deviation: dict[str, float]
    """The sample standard deviation over those folds."""
    baseline: dict[str, float]
    """The mean score of the baseline."""
    folds: list[Evaluation]
    """Each fold's own evaluation."""
    aggregation: str
    """How `metrics` came from the folds."""
    warnings: list[Warning]
    """Warnings about the data or any fold's fit."""
    spec: Spec | None
    """The spec, with its task, learner, features and positive label filled in."""
    pooled: Evaluation | None
    """The first repeat's out-of-fold predictions, scored together, with intervals and curves. Only for classification and regression."""
    predictions: pandas.DataFrame | None
    """If asked for, the first repeat's scored rows: `row` (counted from 1), `fold`, and the columns that Predict gives for the prediction and the probabilities."""
    duplicate_rows: int
    """The number of rows that are duplicates of an earlier row. Each is in the same fold as that row."""
    later_rows: LaterRows | None
    """Set if the model relies on a date and no time column is named."""


@dataclass
class Comparison:
    """Two versions' errors on the same rows, or on the two sides of a canary."""

    metric: str
    """'rmse', 'mae', 'pinball_loss', 'log_loss', 'error_rate' or 'negative_log_likelihood'. Lower is better."""
    candidate: str
    """The version that is to be promoted, as in 'churn:4'."""
    candidate_score: float
    """Its error."""
    present: str
    """The alias's version, which it must beat. Empty if the alias points nowhere yet: then it must beat its own baseline."""
    present_score: float
    """The error of that version or baseline."""
    rows: int
    """The number of rows; in a canary, the candidate's."""
    p_value: float
    """From a one-sided t test: the probability of so large a gain if it were no better. The test is paired, except in a canary, where it is Welch's."""
    present_rows: int
    """In a canary: the number of rows that the alias's version served. Else 0."""


@dataclass
class Retraining:
    """What a retraining repeats, and what its gate found."""

    source: str
    """The version whose spec it repeats, as in 'churn:3'."""
    alias: str
    """The alias to move if the new version is better, as in 'prod'; or empty."""
    comparison: Comparison | None
    """The two versions' errors on held-out rows that neither was trained on. Absent if they could not be compared."""
    promoted: bool
    """Whether the job moved the alias."""
    refusal: Error | None
    """Why it did not, such as NOT_BETTER or ALIAS_MOVED. The job has succeeded all the same."""


@dataclass
class MachineUsage:
    """One machine's part in a job."""

    rows: int
    """The number of training rows that it had."""
    peak_memory_bytes: int
    """The most memory that it held, without mapped files."""
    read_bytes: int
    """What it read from the blob store."""
    exchanged_bytes: int
    """The size of all that it added up with the other machines or gathered from them."""


@dataclass
class Job:
    """Durable work: once acknowledged, it survives a restart of the server."""

    id: str
    """Chosen by the server."""
    kind: str
    """What it does."""
    state: str
    """Its state."""
    model: str
    """The name of the model that it trains."""
    dataset: str
    """The dataset that it reads; empty for a file or inline rows."""
    request_id: str
    """The caller's idempotency key, if any."""
    progress: float
    """The fraction of the work that is done, from 0 to 1."""
    stage: str
    """What a running job is doing, or what a job is waiting for, in words."""
    attempts: int
    """How often it was started. A job that the death of the server or of a machine interrupts runs up to three times."""
    create_time: datetime.datetime | None
    """When it was accepted."""
    start_time: datetime.datetime | None
    """When its latest attempt began."""
    end_time: datetime.datetime | None
    """When it reached a final state."""
    error: Error | None
    """Why it failed."""
    model_version: ModelVersion | None
    """The version that it trained."""
    cross_validation: CrossValidation | None
    """The scores that it found."""
    actor: str
    """Who asked for it: the name of a token, or else of a client certificate; empty without either."""
    erased: bool
    """Set once the job's version or data is deleted. The result then keeps only the version's number, the mean scores, or the error without the values that it quoted."""
    retraining: Retraining | None
    """Set for a job that Retrain started."""
    dataset_version: int
    """The version of `dataset`; 0 if that is empty, or if the job is older than dataset versions."""
    trials: list[Trial]
    """While a training job searches: its best 50 trials so far, the best first. Not in a list."""
    search: SearchSummary | None
    """Set with `trials`."""
    machines: list[MachineUsage]
    """Once a job on several machines has succeeded: what each of them used."""


@dataclass
class LogSettings:
    """What is logged of a model's predictions."""

    key: str
    """The column of a request that identifies a row, such as an order's id. A row without it is predicted, but not logged."""
    inputs: bool
    """Whether to log the model's inputs too."""
    fraction: float | None
    """The fraction of keys to log, above 0; all by default. A key is always logged, or never."""
    keep_days: float | None
    """For how many days predictions and outcomes are kept: above 0, and 90 by default."""


@dataclass
class LivePeriod:
    """The live scores of one period."""

    start_time: datetime.datetime | None
    """When it began."""
    rows: int
    """The number of its scored rows."""
    metrics: dict[str, float]
    """Their scores."""
    intervals: dict[str, Interval]
    """95% confidence intervals for the main ones."""
    baseline: dict[str, float]
    """The baseline's scores."""


@dataclass
class VersionPerformance:
    """One version's live scores. A key counts once, however often it was predicted."""

    version: int
    """Its number."""
    aliases: list[str]
    """The aliases that point at it."""
    predictions: int
    """The number of its logged predictions, as a shadow too."""
    rows: int
    """The number of their keys that have an outcome."""
    scored_rows: int
    """The number of those that the scores are from: all, or of several million a random sample."""
    metrics: dict[str, float]
    """The live scores, such as 'accuracy' or 'rmse'. Empty without outcomes."""
    intervals: dict[str, Interval]
    """95% confidence intervals for the main ones."""
    baseline: dict[str, float]
    """The baseline's scores on the same rows."""
    holdout: dict[str, float]
    """The version's scores on its holdout, if it has one."""
    main_metric: str
    """The metric to judge it by."""
    worse_than_holdout: bool
    """Whether that is clearly worse than on the holdout: their intervals do not overlap."""
    periods: list[LivePeriod]
    """The scores over time, by when the predictions were made. The latest 400 that have outcomes."""
    warnings: list[Warning]
    """Warnings about the outcomes, such as labels that the version lacks."""


@dataclass
class Experiment:
    """A canary or shadow deployment of a version beside the one that an alias points at."""

    kind: str
    """What the candidate does."""
    fraction: float
    """Its fraction of the calls: above 0, and at most 1."""
    version: int
    """The candidate's number. Set by the server."""


@dataclass
class LiveComparison:
    """A canary or shadow against its alias's version, on the outcomes of the calls since it began."""

    alias: str
    """The alias, as in 'prod'."""
    experiment: Experiment | None
    """What is being tried."""
    comparison: Comparison | None
    """Their errors. Absent if they cannot be compared yet."""
    refusal: Error | None
    """Why the gate would refuse the candidate now. Absent if it is clearly better."""


@dataclass
class Performance:
    """How well a model's logged predictions matched their outcomes."""

    model: str
    """The model's name."""
    versions: list[VersionPerformance]
    """The versions that have logged predictions and are not deleted, by number."""
    comparisons: list[LiveComparison]
    """One for each alias that has a canary or shadow."""
    compute_time: datetime.datetime | None
    """When it was computed."""


@dataclass
class PredictionLog:
    """A model's prediction log."""

    model: str
    """The model's name."""
    enabled: bool
    """Whether predictions are being logged."""
    settings: LogSettings | None
    """With the defaults filled in."""
    predictions: int
    """The number of stored predictions."""
    outcomes: int
    """The number of stored outcomes, replaced ones included."""
    size_bytes: int
    """The size of both."""
    dropped_rows: dict[str, int]
    """The rows that this server has not logged since it started, by cause: 'no_key', 'buffer_full' or 'store_failed'."""
    performance: Performance | None
    """Over all kept rows, without the periods. It is computed again soon after outcomes arrive, and every hour. Absent until there are outcomes."""
    highest_fraction: float
    """The highest `settings.fraction` that it has had. Outcomes are kept for that fraction of the keys."""


@dataclass
class RecordOutcomesResponse:
    """What became of the outcomes."""

    rows: int
    """The number of rows that were given."""
    matched: int
    """The number of keys among them that have a logged prediction."""
    unmatched: int
    """The number of keys that have none. Their outcomes are kept, in case one still arrives."""
    unmatched_keys: list[str]
    """The first ten of those."""
    unsampled: int
    """The number of rows whose key lies outside the log's sample. They are not stored."""
    incomplete: int
    """The number of rows without a key or an outcome. They are not stored."""
    warnings: list[Warning]
    """Warnings about the rows."""


@dataclass
class LogRecord:
    """One logged prediction or outcome."""

    time: datetime.datetime | None
    """When the prediction was made, or the outcome arrived."""
    version: int
    """The version that predicted; 0 for an outcome."""
    shadow: bool
    """Whether that was a shadow, whose prediction no caller saw."""
    prediction: dict[str, Any]
    """The label or number as 'prediction', and any probabilities, named as Predict's columns are."""
    inputs: dict[str, Any]
    """The inputs as the model read them, if they were logged. Dates are seconds since 1970."""
    outcome: dict[str, Any]
    """For an outcome: the value of each target."""


@dataclass
class EraseKeysResponse:
    """The keys are gone, also from rows that other replicas have yet to store."""

    predictions: int
    """The number of stored predictions that were deleted."""
    outcomes: int
    """The number of stored outcomes that were deleted."""
    warnings: list[Warning]
    """COPIED_TO_DATASETS, if datasets that were made from the log may still hold the rows."""


@dataclass
class InputCounts:
    """Missing values and unseen categories, which were accepted although they tell the model nothing."""

    column: str
    """The column."""
    gaps: int
    """The number of rows with a missing value."""
    unseen: int
    """The number of rows with a category not seen in training."""
    unseen_values: list[str]
    """The first five distinct values of those rows. One of more than 80 bytes is cut, and ends in '...'."""


@dataclass
class Explanation:
    """How to read `base_value` and the contributions."""

    subject: str
    """What they add up to, in words, such as `the log-odds of 'yes'`."""
    unit: str
    """Its unit: 'target', 'log_target', 'logit_target', 'probability', 'log_odds', 'softmax_score', 'rank_score', 'value', 'distance', 'log_density' or 'score'."""
    budget: int
    """0 if they are exact. Else they are sampled, from at most this many predictions for each row."""


@dataclass
class PredictResponse:
    """Predictions, in the order of the rows."""

    model: str
    """The version that made the predictions, as in 'churn:3'."""
    table: pandas.DataFrame | None
    """The requested columns."""
    inputs: list[InputCounts]
    """One for each input column that had missing values or unseen categories."""
    warnings: list[Warning]
    """Warnings about how a file was read."""
    explanation: Explanation | None
    """Set if OUTPUT_EXPLANATION was asked for."""
    model_id: str
    """That version's `model_id`."""
    labels: list[str]
    """All of a classifier's labels, or a policy's actions. Only with the last rows of a file or dataset."""


@dataclass
class Parameter:
    """A hyperparameter of a learner."""

    name: str
    """Its key."""
    type: str
    """The kind of value that it takes."""
    default_value: Any | None
    """Its value when none is given."""
    min: float | None
    """The lower bound, if any. `allowed` says whether the bound itself is allowed."""
    max: float | None
    """The upper bound, if any."""
    choices: list[str]
    """All values of a choice; for other types, words that are also allowed, such as 'auto'."""
    log_scale: bool
    """Whether it is on a log scale, where ratios matter rather than differences."""
    allowed: str
    """The allowed values, in words."""
    help: str
    """What it does, in one sentence."""
    search: Dimension | None
    """The range that a search tries by default, if it has one."""


@dataclass
class Learner:
    """An algorithm that Train and CrossValidate can use."""

    name: str
    """The value for `Spec.learner`."""
    summary: str
    """What it is, in one sentence."""
    tasks: list[str]
    """The tasks that it supports."""
    several_targets: bool
    """Whether it takes more than one target."""
    row_weights: bool
    """Whether it takes sample weights."""
    params: list[Parameter]
    """Its hyperparameters: the keys for `Spec.params`."""
    explainability: str
    """How interpretable its models are."""
    continues: bool
    """Whether it supports a warm start, with one of its versions as the parent of another."""


@dataclass
class AliasOverview:
    """Where an alias points."""

    alias: str
    """As in 'prod'."""
    version: int
    """The version's number."""
    experiment: Experiment | None
    """Its canary or shadow, if it has one."""


@dataclass
class DriftBin:
    """A range of values, or a category."""

    name: str
    """In words, as in '3.5 to 7'."""
    fraction: float
    """Its fraction of the recent rows."""
    training_fraction: float
    """Its fraction of the training rows."""


@dataclass
class ColumnDrift:
    """The drift of one column."""

    name: str
    """The column."""
    drifted: bool
    """Whether `score` is at least 0.1, and more than chance explains."""
    score: float
    """The population stability index over `bins`: 0 if nothing moved, and large from 0.25 on."""
    p_value: float
    """The p-value: the probability of so large a difference if nothing had changed."""
    gap_fraction: float
    """The fraction of recent rows with no value."""
    training_gap_fraction: float
    """The same fraction of the training rows."""
    unseen_fraction: float
    """The fraction of recent rows with a category that training never saw."""
    bins: list[DriftBin]
    """The ranges or categories that are compared; the last bin holds the missing values."""


@dataclass
class Drift:
    """Data drift: how a version's recent prediction inputs compare with its training rows."""

    model: str
    """The version, as in 'churn:3'."""
    rows: int
    """The number of rows that it predicted in that period, on all replicas."""
    has_verdict: bool
    """False if there were too few rows to judge; then nothing counts as drifted."""
    columns: list[ColumnDrift]
    """One for each input, in the version's order."""
    prediction: ColumnDrift | None
    """The drift of the predictions, against those for the held-out rows. Absent if none were held out."""


@dataclass
class VersionOverview:
    """A version in service."""

    model_version: ModelVersion | None
    """In brief, as in a list."""
    hourly_rows: list[float]
    """The rows that it predicted in each of the last 24 hours and in the present one, the oldest first. As in Drift, rows sent with `skip_drift` are not counted. Empty if it counts none: it had no calls, or it was imported without a reference dataset."""
    drift: Drift | None
    """Its drift over that time, with only the columns that drifted, and no bins. Absent if it counted no rows."""
    live: VersionPerformance | None
    """Its latest live scores, without the periods. Absent without outcomes."""


@dataclass
class ModelOverview:
    """A model: what its aliases serve, and how well that goes."""

    name: str
    """The model's name."""
    version_count: int
    """The number of its stored versions."""
    aliases: list[AliasOverview]
    """Sorted by name."""
    versions: list[VersionOverview]
    """The versions that an alias points at or is trying, and the newest; by number."""
    logging: bool
    """Whether its predictions are being logged."""
    warnings: list[Warning]
    """What needs attention: WORSE_THAN_HOLDOUT, DRIFTED or CANDIDATE_BETTER."""


@dataclass
class Difference:
    """A setting in which versions differ."""

    key: str
    """A hyperparameter, such as 'max_depth'; a part of the spec, such as 'spec.learner'; or 'data'."""
    values: list[Any]
    """One for each version. Null where it has no such setting."""


@dataclass
class CompareVersionsResponse:
    """Versions side by side."""

    model_versions: list[ModelVersion]
    """In brief, in the order of the request."""
    differences: list[Difference]
    """The settings in which any two differ."""
    same_holdout: bool
    """Whether all were scored on the same held-out rows and target."""
    warnings: list[Warning]
    """HOLDOUTS_DIFFER, with the cause, if they were not."""


@dataclass
class AliasChange:
    """One change of an alias."""

    model: str
    """The model's name."""
    alias: str
    """The alias."""
    action: str
    """What was done."""
    previous_version: int
    """Where it pointed before; 0 if it did not exist."""
    version: int
    """Where it pointed afterwards; 0 if it was removed."""
    change_time: datetime.datetime | None
    """When."""
    actor: str
    """Who changed it, as in Job."""
    experiment: Experiment | None
    """The experiment that began or ended."""
    comparison: Comparison | None
    """The test that the version passed."""
    warnings: list[Warning]
    """What the alias's callers may notice, such as a column that they must now send."""


@dataclass
class ExperimentSide:
    """One version's part in an experiment."""

    model: str
    """As in 'churn:3'."""
    calls: int
    """Its calls."""
    errors: int
    """Those that it refused."""
    mean_seconds: float
    """Its mean latency per call."""


@dataclass
class ExperimentReport:
    """An experiment's results since it began, on all replicas."""

    model: str
    """The alias, as in 'churn@prod'."""
    experiment: Experiment | None
    """What is being tried."""
    present: ExperimentSide | None
    """The version that the alias points at. For a shadow, only the calls that both were given count."""
    candidate: ExperimentSide | None
    """The version that is being tried."""
    compared_rows: int
    """For a shadow: the number of rows that both versions predicted."""
    disagreement: float | None
    """For a shadow: the fraction of those rows whose labels differ. Absent for regression."""
    mean_difference: float | None
    """For a shadow: the mean absolute difference of the numbers or probabilities."""
    skipped_calls: int
    """For a shadow: the calls that were skipped because they were too large or came too fast."""


@dataclass
class GetCallerResponse:
    """A caller and its rights."""

    actor: str
    """The name of its token, or else of its client certificate; empty without either."""
    role: str
    """'predict', 'train' or 'admin'. On a server without tokens, every caller is an admin."""
    prefix: str
    """What the names of the models and datasets that it may reach start with."""
    operations: list[str]
    """The calls that its role allows, such as 'Predict' and 'SetAlias'."""
    server_version: str
    """The server's version."""
