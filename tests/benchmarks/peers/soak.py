"""Mixed load on one server. Fails if a call fails, an answer is wrong, or memory or disk leaks."""

import argparse
import itertools
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import psutil

from server import Fitd, serve

ALLOWED_GROWTH_MB = 20


def release(fitd: Fitd, version: int) -> None:
    """Trains the line y = version * x, promotes it, and deletes the version before."""
    file = fitd.folder / "line.csv"
    file.write_text("x,y\n" + "".join(f"{x},{version * x}\n" for x in range(1000)))
    fitd.run("train", file, "--model", "line", "--target", "y", "--learner", "linear_regression")
    fitd.run("models", "promote", f"line:{version}", "prod")
    if version > 1:
        fitd.run("models", "delete", f"line:{version - 1}")


def predict(fitd: Fitd) -> None:
    """All rows of a file must get their answers from one version."""
    answers = [float(line) for line in fitd.run("predict", "line@prod", "dataset:x").split()[1:]]
    slope = round(answers[0])
    if len(answers) != 5000 or any(abs(y - slope * x) > 1e-3 for x, y in enumerate(answers, 1)):
        raise RuntimeError("the answers lie on no one line")


def ask_over_http(fitd: Fitd) -> None:
    tensor = {"name": "x", "datatype": "FP64", "shape": [2], "data": [1, 2]}
    fitd.http("/v1/models/line@prod:predict", {"rows": [{"x": 1}] * 100})
    fitd.http("/v2/models/line@prod/infer", {"inputs": [tensor]})
    fitd.http("/metrics")
    time.sleep(0.01)


def churn_datasets(fitd: Fitd) -> None:
    fitd.run("datasets", "upload", "passing", fitd.folder / "x.csv")
    fitd.run("datasets", "delete", "passing")


def repeat(work: Callable[[], None], seconds: float) -> int:
    end, rounds = time.monotonic() + seconds, 0
    while time.monotonic() < end:
        work()
        rounds += 1
    return rounds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", nargs="?", type=float, default=600)
    seconds = parser.parse_args().seconds
    with serve() as fitd, ThreadPoolExecutor() as pool:
        (fitd.folder / "x.csv").write_text("x\n" + "".join(f"{x}\n" for x in range(1, 5001)))
        fitd.run("datasets", "upload", "x", fitd.folder / "x.csv")
        versions = itertools.count(1)
        release(fitd, next(versions))
        loads = [
            lambda: release(fitd, next(versions)),
            lambda: predict(fitd),
            lambda: ask_over_http(fitd),
            lambda: churn_datasets(fitd),
        ]
        server, usage = psutil.Process(fitd.process.pid), []
        for share in 0.25, 0.75:
            with fitd.load("line@prod", 1, 500) as single:
                rounds = list(pool.map(repeat, loads, [share * seconds] * len(loads)))
            if single["failed"]:
                sys.exit(f"{single['failed']} one-row calls failed")
            usage.append(server.memory_info().rss / 1e6)
            print(f"{rounds} releases, files, HTTP rounds and uploads, and {single['calls']} calls")
            print(f"then {usage[-1]:.0f} MB", flush=True)
        blobs = len(list((fitd.folder / "data/blobs").iterdir()))
    if usage[1] > usage[0] + ALLOWED_GROWTH_MB or blobs != 3:
        sys.exit(f"a leak: memory went through {usage} MB, and {blobs} blobs are left of 3")


if __name__ == "__main__":
    main()
