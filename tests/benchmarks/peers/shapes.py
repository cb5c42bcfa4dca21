"""Training time on other shapes than training.py's, and on CSV files of your own.

A file is named as FILE:TARGET. Then fitd's time is a whole `fitctl train` of 100 trees, with its
upload and holdout, and the peer's is pandas and LightGBM in process, on four fifths of the rows.
"""

import argparse
import warnings
from typing import Any

import lightgbm
import pandas as pd
import sklearnex.ensemble
import sklearnex.linear_model
from sklearn import linear_model, pipeline
from sklearn.feature_extraction.text import TfidfVectorizer

from server import serve
from tables import many_classes, messages, mixed, nonlinear, save
from training import Workload, compare, median_time

# LightGBM's defaults, where fitd would choose by the data.
LIKE_LIGHTGBM = {"learning_rate": 0.1, "num_leaves": 31, "early_stopping_rounds": 0}


def boosting(table: Any, rows: int, **params: int) -> Workload:
    peers = {"LightGBM": lambda: lightgbm.LGBMClassifier(**params, verbose=-1)}
    return Workload(table, rows, "gradient_boosting", {**LIKE_LIGHTGBM, **params}, peers)


def on_words(learner: str, params: dict[str, object], name: str, peer: Any) -> Workload:
    peers = {name: lambda: pipeline.make_pipeline(TfidfVectorizer(sublinear_tf=True), peer())}
    options: dict[str, object] = {"weighting": "tfidf"}
    return Workload(messages, 50_000, learner, params, peers, column="text", column_options=options)


LOGISTIC = {
    "scikit-learn": linear_model.LogisticRegression,
    "oneDAL": sklearnex.linear_model.LogisticRegression,
}
SHAPES = {
    "wide": boosting(lambda rows: nonlinear(rows, 500), 10_000, n_estimators=30),
    "deep": boosting(nonlinear, 200_000, n_estimators=30, num_leaves=1023),
    "classes": boosting(many_classes, 50_000, n_estimators=15),
    "categories": boosting(lambda rows: mixed(rows, 2, 20, 200), 200_000, n_estimators=100),
    "sparse": on_words(
        "gradient_boosting",
        {**LIKE_LIGHTGBM, "n_estimators": 50},
        "LightGBM",
        lambda: lightgbm.LGBMClassifier(n_estimators=50, verbose=-1),
    ),
    "sparse-logistic": on_words(
        "logistic_regression", {}, "scikit-learn", linear_model.LogisticRegression
    ),
    "classes-logistic": Workload(many_classes, 200_000, "logistic_regression", {}, LOGISTIC),
    "wide-forest": Workload(
        lambda rows: nonlinear(rows, 500),
        10_000,
        "random_forest",
        {"n_estimators": 50},
        {"oneDAL": lambda: sklearnex.ensemble.RandomForestClassifier(50, n_jobs=-1)},
    ),
}


def small() -> None:
    """The whole command with its defaults, from the file to the printed scores."""
    with serve() as fitd:
        file = fitd.folder / "rows.csv"
        save(nonlinear(1000), file)
        for learner in "gradient_boosting", "random_forest", "logistic_regression":
            words = ["train", file, "--model=m", "--target=y", "--learner", learner]
            seconds, _ = median_time(lambda words=words: fitd.run(*words))  # type: ignore[misc]
            print(f"1,000 rows, {learner}: {seconds:.3f} s")


def on_file(path: str, target: str) -> None:
    def peer() -> None:
        table = pd.read_csv(path, skipinitialspace=True).sample(frac=0.8, random_state=0)
        y = table.pop(target)
        table = table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), "category"))
        has_classes = y.dtype.kind not in "fi" or y.nunique() == 2
        (lightgbm.LGBMClassifier if has_classes else lightgbm.LGBMRegressor)(verbose=-1).fit(
            table, y
        )

    theirs, _ = median_time(peer)
    words = ["train", path, "--model=m", "--target", target, "--param=n_estimators=100"]
    words += [f"--param={key}={value}" for key, value in LIKE_LIGHTGBM.items()]
    with serve() as fitd:
        ours, _ = median_time(lambda: fitd.run(*words))
    print(f"{path}: LightGBM {theirs:.3f} s, fitd {ours:.3f} s, {theirs / ours:.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", help=", ".join([*SHAPES, "small", "FILE:TARGET"]))
    warnings.simplefilter("ignore")
    for name in parser.parse_args().shapes or [*SHAPES, "small"]:
        if name == "small":
            small()
        elif ":" in name:
            on_file(*name.rsplit(":", 1))
        else:
            compare(name, SHAPES[name])


if __name__ == "__main__":
    main()
