"""What it costs to train and predict from a DataFrame, and not from an uploaded dataset."""

import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

from server import serve
from tables import nonlinear

sys.path.append(os.fspath(Path(__file__).resolve().parents[3] / "client/python"))
import fitd  # noqa: E402


def compare(name: str, frame: object, work: Callable[[object], object]) -> None:
    times: list[list[float]] = [[], []]
    for _ in range(5):
        for own, rows in zip(times, ["dataset:rows", frame], strict=True):
            start = time.perf_counter()
            work(rows)
            own.append(time.perf_counter() - start)
    stored, sent = map(statistics.median, times)
    print(f"{name}: {stored:.2f} s from a dataset, {sent:.2f} s from the frame")


def main() -> None:
    frame = nonlinear(1_000_000)
    with serve() as server, fitd.Client(server.address, progress=False) as client:
        client.upload_dataset("rows", frame)
        params = {"n_estimators": 100}
        compare("train", frame, lambda rows: client.train(rows, "m", target="y", params=params))
        compare("predict", frame, lambda rows: client.predict("m", rows, probabilities=True))


if __name__ == "__main__":
    main()
