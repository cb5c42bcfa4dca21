"""What logging adds to a call, joining ten million rows to their outcomes, and an append's cost."""

import json
import statistics
import sys
import threading
import time

import numpy as np
import pandas as pd
import polars as pl
import psutil

from calls import CALLS, ROUNDS, as_table, grpc_call, train
from server import Fitd, serve
from tables import nonlinear, save

LOGGED_ROWS = 10_000_000


def measured(fitd: Fitd, *words: object) -> tuple[str, str]:
    """What the command prints; and its time, with the server's peak of resident memory."""
    server, done = psutil.Process(fitd.process.pid), threading.Event()
    sizes = []

    def watch() -> None:
        while not done.wait(0.005):
            sizes.append(server.memory_info().rss)

    threading.Thread(target=watch).start()
    start = time.perf_counter()
    try:
        printed = fitd.run(*words)
    finally:
        done.set()
    return printed, f"{time.perf_counter() - start:.1f} s, {max(sizes) / 1e6:.0f} MB"


def one_row(fitd: Fitd) -> None:
    trees = ["--param=n_estimators=500", "--param=num_leaves=31", "--param=early_stopping_rounds=0"]
    calls = {}
    for name, flags in {"unlogged": None, "keys": [], "inputs": ["--inputs"]}.items():
        row = train(fitd, name, nonlinear(50_000), *trees)
        if flags is not None:
            fitd.run("logs", "enable", name, "--key", "id", *flags)
        request = f'model: "{name}"' + as_table(
            pd.concat([row, pd.Series({"id": "order-1234567"})])
        )
        calls[name] = grpc_call(fitd.address, fitd.folder, "fitd.v1.ModelService/Predict", request)
    server = psutil.Process(fitd.process.pid)

    def cost(name: str) -> float:
        """With storing the rows, which describing the log waits for."""
        before = time.clock_gettime(~server.pid << 3 | 2)
        calls[name].flood(server)
        fitd.run("logs", "describe", "inputs")
        return (time.clock_gettime(~server.pid << 3 | 2) - before) / CALLS * 1e6

    medians = np.median([[cost(name) for name in calls] for _ in range(3 * ROUNDS)], axis=0)
    for name, micros in zip(calls, medians, strict=True):
        print(f"one row, {name}: {micros:.1f} us of CPU, {micros / medians[0] - 1:+.1%}")


def join(fitd: Fitd) -> None:
    random = np.random.default_rng(0)
    x = random.normal(size=LOGGED_ROWS).round(3)
    rows = pl.DataFrame({"x": x, "y": (x + random.normal(size=len(x)) > 0).astype(int)})
    rows = rows.with_columns(id=pl.format("order-{}", pl.int_range(pl.len())))
    rows.head(10_000).drop("id").write_csv(fitd.folder / "train")
    rows.drop("y").write_csv(fitd.folder / "rows")
    rows.drop("x").sample(fraction=1, shuffle=True, seed=0).write_csv(fitd.folder / "outcomes")
    fitd.run("train", fitd.folder / "train", "--model=m", "--target=y")
    fitd.run("logs", "enable", "m", "--key", "id", "--inputs")
    fitd.run("predict", "m", fitd.folder / "rows", "--output", fitd.folder / "out.csv")
    print("outcomes:", measured(fitd, "logs", "outcomes", "m", fitd.folder / "outcomes")[1])
    time.sleep(15)  # The server first scores them by itself.
    printed, cost = measured(fitd, "models", "performance", "m", "--json")
    (version,) = json.loads(printed)["versions"]
    print(f"performance: {cost}, {version['rows']} rows joined, {version['scored_rows']} scored")


def append(fitd: Fitd) -> None:
    table = nonlinear(1_050_000)
    for name, rows in ("small", 1000), ("large", 1_000_000):
        save(table[:rows], fitd.folder / name)
        fitd.run("datasets", "upload", name, fitd.folder / name)
    times: dict[str, list[float]] = {"upload": [], "small": [], "large": []}
    for first in range(1_000_000, len(table), 10_000):
        save(table[first : first + 10_000], fitd.folder / "day")
        for name, own in times.items():
            words = ["upload", f"day{first}"] if name == "upload" else ["append", name]
            start = time.perf_counter()
            fitd.run("datasets", *words, fitd.folder / "day")
            own.append(time.perf_counter() - start)
    upload, small, large = map(statistics.median, times.values())
    print(
        f"10,000 rows: uploaded {upload:.3f} s; "
        f"appended to 1,000 {small:.3f} s, to a million {large:.3f} s"
    )


def main() -> None:
    for workload in one_row, join, append:
        if workload.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            with serve() as fitd:
                workload(fitd)


if __name__ == "__main__":
    main()
