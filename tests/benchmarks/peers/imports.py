"""Imported models beside LightGBM and XGBoost at home: their answers, and the time of explaining.

With `samples`, it writes the small models of tests/imports and their answers instead.
"""

import io
import sys
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
import xgboost

from server import Fitd, serve
from tables import nonlinear

SAMPLES = Path(__file__).parents[2] / "imports"
LIGHT: dict[str, dict[str, Any]] = {
    "binary": {"objective": "binary", "sigmoid": 0.7},
    "multiclass": {"objective": "multiclass", "num_class": 3},
    "two_classes": {"objective": "multiclass", "num_class": 2},
    "poisson": {"objective": "poisson", "zero_as_missing": True},
    "forest": {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.7, "use_missing": False},
    "cross_entropy": {"objective": "cross_entropy", "boosting": "dart"},
    **{name: {"objective": name} for name in ("huber", "quantile", "gamma", "tweedie", "mape")},
}
BOOST: dict[str, dict[str, Any]] = {
    "binary": {"objective": "binary:logistic"},
    "multiclass": {"objective": "multi:softprob", "num_class": 3, "num_parallel_tree": 2},
    "poisson": {"objective": "count:poisson", "tree_method": "approx"},
    "cross_entropy": {"objective": "reg:logistic"},
    "squared": {"gamma": 2.0},
    **{name: {"objective": f"reg:{name}"} for name in ("gamma", "tweedie", "absoluteerror")},
}
KEPT = ["binary", "multiclass", "poisson"]


def rows(count: int, seed: int, codes: int) -> pd.DataFrame:
    """With gaps, zeros, ties, levels that are texts, and very many that are numbers."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "x": random.normal(size=count).round(1),
            "n": random.integers(-2, 4, count).astype(float),
            "colour": pd.Categorical(random.choice(["red", "green", "blue", "Red"], count)),
            "shop": pd.Categorical(7 * random.integers(0, codes, count)),
        }
    )
    return table.mask(random.random(table.shape) < 0.1)


def target(table: pd.DataFrame, name: str) -> Any:
    shop = np.sin(table.shop.astype(float).fillna(0))
    score = table.x.fillna(2) + (table.n.fillna(0) == 0) + (table.colour == "red") + shop
    if name == "multiclass":
        return np.digitize(score, [0, 1])
    return score > 0.5 if name in ("binary", "two_classes", "cross_entropy") else np.exp(score / 3)


def models(train: pd.DataFrame, later: pd.DataFrame, folder: Path, rounds: int) -> Iterator[Any]:
    """Each model's file, with its answers and explanations for `later`."""
    small = {"num_leaves": 2 + rounds, "min_data_per_group": 2, "cat_smooth": 1, "verbose": -1}
    for name, params in LIGHT.items():
        light = lightgbm.train(params | small, lightgbm.Dataset(train, target(train, name)), rounds)
        light.save_model(path := folder / f"lightgbm_{name}.txt")
        yield path, light.predict(later), light.predict(later, pred_contrib=True)
    asked = xgboost.DMatrix(later, enable_categorical=True)
    for name, params in BOOST.items():
        given = xgboost.DMatrix(train, target(train, name), enable_categorical=True)
        boost = xgboost.train(params | {"max_depth": min(rounds, 6)}, given, rounds)
        boost.save_model(path := folder / f"xgboost_{name}.json")
        yield path, boost.predict(asked), boost.predict(asked, pred_contribs=True)


def expected(answers: Any, reasons: Any, path: Path) -> pd.DataFrame:
    """In fitd's columns."""
    reasons = reasons.reshape(len(answers), -1, 5)
    if answers.ndim == 1:
        table = pd.DataFrame({"probability_1" if "binary" in path.name else "prediction": answers})
        parts = reasons[:, 0]
    else:
        table = pd.DataFrame(answers).add_prefix("probability_")
        parts = reasons[np.arange(len(answers)), answers.argmax(axis=1)]
        if answers.shape[1] == 2:
            parts = reasons[:, 1] - reasons[:, 0]
    names = [f"contribution_{name}" for name in ("x", "n", "colour", "shop")]
    # LightGBM explains the score before these change it.
    if path.name == "lightgbm_binary.txt":
        parts = parts * 0.7
    if "forest" not in path.name:
        table[[*names, "base_value"]] = parts
    return table


def write_samples() -> None:
    train = rows(400, 0, 12)
    later = train[:40]
    later.to_csv(SAMPLES / "rows.csv", index=False)
    for path, answers, reasons in models(train, later, SAMPLES, 3):
        if path.stem.split("_", 1)[1] in KEPT:
            table = expected(answers, reasons, path)
            table.to_csv(path.with_suffix(".csv"), index=False, float_format="%.8g")
        else:
            path.unlink()


def predict(fitd: Fitd, *words: object) -> pd.DataFrame:
    return pd.read_csv(io.StringIO(fitd.run("predict", "guest", *words)))


def agree(fitd: Fitd) -> bool:
    train = rows(30_000, 0, 600)
    later = train[:2000]
    later.to_csv(fitd.folder / "rows.csv", index=False)
    worst = 0.0
    for path, answers, reasons in models(train, later, fitd.folder, 40):
        fitd.run("models", "import", "guest", path)
        home = expected(answers, reasons, path)
        flags = ["--explain"] + ["--probabilities"] * ("prediction" not in home)
        gap = (predict(fitd, fitd.folder / "rows.csv", *flags)[home.columns] - home).abs().max(None)
        print(f"{path.name:32} differs by at most {gap:.1e}")
        worst = max(worst, gap)
    return worst < 1e-4


def explain_in_time(fitd: Fitd) -> bool:
    table = nonlinear(50_000)
    x = table.drop(columns="y")
    light = lightgbm.LGBMClassifier(n_estimators=300, verbose=-1).fit(x, table.y)
    light.booster_.save_model(fitd.folder / "light.txt")
    fitd.run("models", "import", "guest", fitd.folder / "light.txt")
    x[:3000].to_csv(fitd.folder / "rows.csv", index=False)
    times = []
    for _ in range(3):
        start = time.perf_counter()
        light.predict(x[:3000], pred_contrib=True)
        middle = time.perf_counter()
        fitd.run("predict", "guest", fitd.folder / "rows.csv", "--explain")
        times.append((middle - start, time.perf_counter() - middle))
    peer, own = np.median(times, axis=0)
    print(f"explaining: fitd {own:.2f} s, LightGBM {peer:.2f} s, {peer / own:.1f}x")
    return bool(own <= peer)


def main() -> None:
    warnings.simplefilter("ignore")
    if sys.argv[1:] == ["samples"]:
        return write_samples()
    with serve() as fitd:
        sys.exit(not all([agree(fitd), explain_in_time(fitd)]))


if __name__ == "__main__":
    main()
