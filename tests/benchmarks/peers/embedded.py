"""One raw row through 500 boosted trees, in process: the C API beside ONNX Runtime on the export.

ONNX Runtime gets inputs and outputs that are bound beforehand, so Python adds one call to its time.
"""

import json
import statistics
import subprocess
import time

import numpy as np
import onnxruntime
import pandas as pd

from server import BIN, Fitd, serve
from tables import nonlinear

TREES = {"n_estimators": 500, "learning_rate": 0.05, "num_leaves": 31}


def onnx_microseconds(path: str, rows: pd.DataFrame) -> float:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    feeds = [
        {
            tensor.name: np.array(
                [[row[tensor.name]]], object if "string" in tensor.type else float
            )
            for tensor in session.get_inputs()
        }
        for row in rows.to_dict("records")
    ]
    # Strings cannot be bound.
    bindings = [
        session.io_binding() for _ in feeds if len(rows.select_dtypes(float).T) == len(rows.T)
    ]
    for binding, feed in zip(bindings, feeds, strict=False):
        for name, value in feed.items():
            binding.bind_cpu_input(name, value)
        binding.bind_output("probabilities")
    times = []
    for _ in range(9):
        start = time.perf_counter()
        for binding in bindings:
            session.run_with_iobinding(binding)
        for feed in feeds[len(bindings) :]:
            session.run(["probabilities"], feed)
        times.append(1e6 * (time.perf_counter() - start) / len(feeds))
    return statistics.median(times)


def compare(fitd: Fitd, name: str, table: pd.DataFrame) -> None:
    files = {end: str(fitd.folder / f"rows.{end}") for end in ("csv", "tsv", "fitd", "onnx")}
    table[1000:].to_csv(files["csv"], index=False)
    rows = table[:1000].drop(columns="y")
    rows.to_csv(files["tsv"], sep="\t", index=False, header=False)
    params = [word for key, value in TREES.items() for word in ("--param", f"{key}={value}")]
    fitd.run("train", files["csv"], "--model", "trees", "--target", "y", "--holdout", 0, *params)
    for end in "fitd", "onnx":
        fitd.run("models", "export", "trees", files[end])
    own = json.loads(subprocess.check_output([BIN / "time_embedded", files["fitd"], files["tsv"]]))
    peer = onnx_microseconds(files["onnx"], rows)
    print(
        f"{name}: fitd {own['microseconds']:.2f} µs and {own['allocations']} allocations, "
        f"ONNX Runtime {peer:.1f} µs, ratio {own['microseconds'] / peer:.3f}"
    )


def main() -> None:
    numbers = nonlinear(101_000)
    mixed = numbers.assign(
        **{
            name: "c" + pd.qcut(numbers[name], 12, labels=False).astype(str)
            for name in numbers.columns[2:28:6]
        }
    )
    with serve() as fitd:
        compare(fitd, "28 numbers", numbers)
        compare(fitd, "23 numbers and 5 categories", mixed)


if __name__ == "__main__":
    main()
