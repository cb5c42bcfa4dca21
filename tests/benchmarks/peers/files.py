"""Whole jobs from file to file, beside Polars and a booster in one warm process."""

import argparse
import subprocess
import warnings
from pathlib import Path

import lightgbm
import numpy as np
import polars as pl
import xgboost

from server import Fitd, serve
from tables import nonlinear, save
from training import median_time


def tree_flags(count: int, rate: float) -> list[str]:
    params = {"n_estimators": count, "learning_rate": rate, "num_leaves": 31, "max_bin": 255}
    return ["--model=m", "--holdout=0", *(f"--param={k}={v}" for k, v in params.items())]


def upload(fitd: Fitd, file: Path) -> tuple[float, float]:
    def ours() -> None:
        with file.open("a") as changed:  # So that no stored blob can be reused.
            changed.write("0," * 28 + "0\n")
        fitd.run("datasets", "upload", "big", file, "--replace")

    def peer() -> None:
        pl.read_csv(file).write_parquet(file.with_suffix(".parquet"), compression="lz4")
        subprocess.run(["sync", file.with_suffix(".parquet")], check=True)

    return median_time(peer)[0], median_time(ours)[0]


def predictions(fitd: Fitd, file: Path) -> tuple[float, float]:
    train, out = nonlinear(50_000), fitd.folder / "scored.csv"
    save(train, fitd.folder / "train")
    fitd.run("train", fitd.folder / "train", "--target=y", *tree_flags(500, 0.05))
    booster = xgboost.XGBClassifier(
        n_estimators=500, max_leaves=31, max_depth=0, grow_policy="lossguide", learning_rate=0.05
    ).fit(train.drop(columns="y").to_numpy(), train.y)

    def ours() -> None:
        with out.open("w") as printed:
            command = fitd.command("predict", "m", file, "--probabilities")
            subprocess.run(command, stdout=printed, check=True)

    def peer() -> None:
        pl.DataFrame(booster.predict_proba(pl.read_csv(file).drop("y").to_numpy())).write_csv(out)

    return median_time(peer)[0], median_time(ours)[0]


def model(fitd: Fitd, table: str) -> tuple[float, float]:
    path, target, task = table.rsplit(":", 2)
    kind = lightgbm.LGBMClassifier if task == "classification" else lightgbm.LGBMRegressor

    def peer() -> None:
        rows = pl.read_csv(path, infer_schema_length=None).to_pandas()
        x = rows.drop(columns=target)
        x.columns = [f"c{i}" for i in range(x.shape[1])]
        x = x.astype(dict.fromkeys(x.select_dtypes(exclude="number"), "category"))
        kind(n_estimators=100, learning_rate=0.1, verbose=-1).fit(x, rows[target])

    words = ["train", path, "--target", target, "--task", task, *tree_flags(100, 0.1)]
    return median_time(peer)[0], median_time(lambda: fitd.run(*words))[0]


def show(name: str, peer: float, ours: float) -> None:
    print(f"{name:12} peer {peer:6.3f} s   fitd {ours:6.3f} s   {peer / ours:.2f}x", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="FILE:TARGET:classification|regression")
    tables = parser.parse_args().tables
    warnings.simplefilter("ignore")
    with serve() as fitd:
        file = fitd.folder / "big.csv"
        save(nonlinear(1_000_000), file)
        show("upload", *upload(fitd, file))
        show("predictions", *predictions(fitd, file))
        if tables:
            show("model", *np.exp(np.log([model(fitd, table) for table in tables]).mean(axis=0)))


if __name__ == "__main__":
    main()
