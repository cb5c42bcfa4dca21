"""The test loss of the default learner or of AutoML, on the last third of each shuffled table."""

import argparse
import io
import time

import numpy as np
import pandas as pd

from server import Fitd, serve

FLAGS = {"default": [], "auto": ["--learner", "auto", "--time-limit", "30"]}


def measure(fitd: Fitd, table: str, mode: str) -> tuple[float, float]:
    """The log loss or RMSE, and the seconds that training took."""
    path, target, task = table.rsplit(":", 2)
    rows = pd.read_csv(path, dtype=str, keep_default_na=False)
    rows = rows.iloc[np.random.RandomState(0).permutation(len(rows))]
    train, test = rows[: 2 * len(rows) // 3], rows[2 * len(rows) // 3 :]
    if task == "classification":
        test = test[test[target].isin(train[target])]
    train.to_csv(fitd.folder / "train.csv", index=False)
    test.drop(columns=target).to_csv(fitd.folder / "test.csv", index=False)

    start = time.perf_counter()
    flags = ["--model", "m", "--target", target, "--task", task, "--holdout", "0", *FLAGS[mode]]
    fitd.run("train", fitd.folder / "train.csv", *flags)
    seconds = time.perf_counter() - start

    outputs = ["--probabilities"] if task == "classification" else []
    out = pd.read_csv(io.StringIO(fitd.run("predict", "m", fitd.folder / "test.csv", *outputs)))
    if not outputs:
        errors = out.prediction.to_numpy() - test[target].astype(float).to_numpy()
        return float(np.sqrt(np.mean(errors**2))), seconds
    chances = [out[f"probability_{label}"].iat[row] for row, label in enumerate(test[target])]
    return float(-np.mean(np.log(np.maximum(chances, 1e-15)))), seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=FLAGS)
    parser.add_argument("tables", nargs="+", metavar="FILE:TARGET:classification|regression")
    arguments = parser.parse_args()
    with serve() as fitd:
        for table in arguments.tables:
            loss, seconds = measure(fitd, table, arguments.mode)
            print(f"{table}  loss {loss:.6g}  {seconds:.1f} s", flush=True)


if __name__ == "__main__":
    main()
