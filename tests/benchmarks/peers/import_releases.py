"""import_releases.py xgboost|lightgbm writes small models of the installed release, and what it
predicts, to tests/imports/releases. It runs on Python 3.8, which the oldest releases need.
"""

from __future__ import annotations

import importlib
import sys
import warnings
from pathlib import Path
from typing import Any, Iterator  # noqa: UP035

import numpy as np
import pandas as pd
import scipy.sparse

RELEASES = Path(__file__).parents[2] / "imports" / "releases"
SHOWN_ROWS = 24


def rows() -> tuple[pd.DataFrame, Any]:
    random = np.random.RandomState(0)
    count = 300
    table = pd.DataFrame(
        {
            "x": random.normal(size=count).round(2),
            "marked": random.choice([-999, -2, -1, 0, 1, 2], count),
            "flag": random.rand(count) < 0.5,
            "size": random.choice([10, 20, 50], count),
            "store": random.randint(0, 6, count),
        }
    )
    y = table.x + 2 * table.flag + table["size"] / 20 + 2 * np.sin(2 * table.store)
    y += np.where(table.marked.isin([-999, 0]), 5, table.marked)
    return table, y.to_numpy() + random.normal(size=count)


def xgboost_models(xgb: Any, table: pd.DataFrame, y: Any) -> Iterator[tuple[str, Any, Any]]:
    release = tuple(map(int, xgb.__version__.split(".")[:2]))
    # Before 1.4, a file has no names for its columns.
    x = table.astype(float).set_axis([f"f{i}" for i in range(table.shape[1])], axis=1)
    small = {"max_depth": 2, "n_jobs": 1}

    def fitted(model: Any, inputs: Any = x, truth: Any = y) -> tuple[Any, Any]:
        return model.fit(inputs, truth), model.predict(inputs)

    yield ("forest", *fitted(xgb.XGBRFRegressor(n_estimators=3, **small)))
    yield ("missing", *fitted(xgb.XGBRegressor(n_estimators=3, missing=-999, **small)))
    matrix = scipy.sparse.csr_matrix(x.to_numpy())
    yield ("sparse", *fitted(xgb.XGBRegressor(n_estimators=3, **small), matrix))
    classes = np.digitize(y, [3, 6])
    labels = np.array(["low", "mid", "high"])[classes] if release < (1, 6) else classes
    yield ("classes", *fitted(xgb.XGBRFClassifier(n_estimators=2, **small), x, labels))

    # Against the opposite target, the first round is the best.
    stopping = {"early_stopping_rounds": 1}
    stopped = xgb.XGBRegressor(
        n_estimators=9, num_parallel_tree=2, **small, **(stopping if release >= (1, 6) else {})
    )
    stopped.fit(x, y, eval_set=[(x, -y)], verbose=False, **(stopping if release < (1, 6) else {}))
    yield "stopped", stopped, stopped.predict(x)
    given = xgb.DMatrix(x, y)
    watched = [(xgb.DMatrix(x, -y), "other")]
    first = xgb.train(small, given, 9, evals=watched, verbose_eval=False, **stopping)
    continued = xgb.train(small, given, 2, xgb_model=first)
    yield "continued", continued, continued.predict(given)
    if release < (2, 0):
        refitted = xgb.XGBRegressor(n_estimators=2, **small).fit(x, y, xgb_model=first)
        yield "refitted", refitted, refitted.get_booster().predict(given)


def lightgbm_models(lgb: Any, table: pd.DataFrame, y: Any) -> Iterator[tuple[str, Any, Any]]:
    params = {"num_leaves": 8, "min_data_per_group": 2, "cat_smooth": 1, "verbose": -1}
    x = table.set_axis([f"f{i}" for i in range(table.shape[1])], axis=1)
    # The column of true and false could also hold the codes of f3.
    ordered = x.drop(columns="f2").assign(f3=pd.Categorical(x.f3, ordered=True))
    for name, inputs, declared in [
        ("ordered", ordered, ["f4"]),
        ("categories", x.astype({"f3": "category"}), "auto"),
        ("both", ordered.astype({"f4": "category"}), "auto"),
    ]:
        model = lgb.train(params, lgb.Dataset(inputs, y, categorical_feature=declared), 4)
        yield name, model, model.predict(inputs)


def main() -> None:
    warnings.simplefilter("ignore")
    name = sys.argv[1]
    library = importlib.import_module(name)
    folder = RELEASES / f"{name}_{library.__version__}"
    folder.mkdir(parents=True, exist_ok=True)
    table, y = rows()
    header = [f"f{i}" for i in range(table.shape[1])]
    table[:SHOWN_ROWS].to_csv(RELEASES / "rows.csv", index=False, header=header)
    ending = "txt" if name == "lightgbm" else "json" if library.__version__ < "1.6" else "ubj"
    predictions = {}
    models = xgboost_models if name == "xgboost" else lightgbm_models
    for kind, model, predicted in models(library, table, y):
        model.save_model(str(folder / f"{kind}.{ending}"))
        predictions[f"{kind}.{ending}"] = predicted[:SHOWN_ROWS]
    pd.DataFrame(predictions).to_csv(folder / "predictions.csv", index=False, float_format="%.8g")


if __name__ == "__main__":
    main()
