"""Serving during training and promotions, and of more models than fit. Fails on a missed goal."""

import json
import os
import statistics
import subprocess
import sys
import time

import psutil

from server import Fitd, serve
from tables import nonlinear

RATE = 1000
CACHE_MB = 64


def train(fitd: Fitd, model: str, trees: int, *flags: str) -> str:
    params = ["--param", f"n_estimators={trees}", "--param", "early_stopping_rounds=0"]
    return fitd.run("train", "dataset:rows", "--model", model, "--target", "y", *params, *flags)


def latency(fitd: Fitd) -> dict[str, float]:
    with fitd.load("trees", 28, RATE) as result:
        time.sleep(4)
    return result


def while_training(fitd: Fitd) -> bool:
    """Alternates, so that a slow spell of the machine falls on both sides."""
    idle, busy, used = [], [], []
    for _ in range(3):
        idle.append(latency(fitd))
        job = json.loads(train(fitd, "endless", 1_000_000, "--no-wait", "--json"))["id"]
        time.sleep(0.5)
        psutil.cpu_percent()
        busy.append(latency(fitd))
        used.append(psutil.cpu_percent())
        fitd.run("jobs", "cancel", job)
    p50, p99 = (
        [statistics.median(r[key] for r in runs) for runs in (idle, busy)] for key in ("p50", "p99")
    )
    print(f"idle: p50 {p50[0]:.0f} us, p99 {p99[0]:.0f} us")
    print(f"training, cores {min(used):.0f}% busy: p50 {p50[1]:.0f} us, p99 {p99[1]:.0f} us")
    return p99[1] <= 2 * p99[0]


def beside_busy_programs(fitd: Fitd) -> bool:
    """At the usual priority, a job would get half of the cores."""

    def seconds() -> float:
        start = time.perf_counter()
        train(fitd, "beside", 100)
        return time.perf_counter() - start

    idle = seconds()
    spin = [sys.executable, "-c", "while True: pass"]
    others = [subprocess.Popen(spin) for _ in os.sched_getaffinity(0)]
    try:
        busy = seconds()
    finally:
        for other in others:
            other.kill()
            other.wait()
    print(f"a job: {idle:.2f} s alone, {busy:.2f} s beside a busy program on each core")
    return busy <= 10 * idle


def through_promotions(fitd: Fitd) -> bool:
    train(fitd, "trees", 100)
    fitd.run("models", "promote", "trees:1", "prod")
    with fitd.load("trees@prod", 28, RATE) as result:
        for count in range(1000):
            fitd.run("models", "promote", f"trees:{2 - count % 2}", "prod")
    print(f"1,000 promotions: {result['failed']} of {result['calls']} calls failed")
    return result["failed"] == 0


def many_models(fitd: Fitd) -> bool:
    file = fitd.folder / "trees.fitd"
    fitd.run("models", "export", "trees:1", file)
    for number in range(1000):
        fitd.run("models", "import", f"copy{number}", file)
    body = {"rows": [{f"x{i}": 0.1 * i for i in range(28)}], "outputs": ["probabilities"]}
    server = psutil.Process(fitd.process.pid)
    before, peak, answers = server.memory_info().rss, 0, set()
    for number in range(2000):
        reply = fitd.http(f"/v1/models/copy{number % 1000}:predict", body)
        answers.add(str(json.loads(reply)["rows"]))
        peak = max(peak, server.memory_info().rss)
    grown = (peak - before) / 2**20
    size = 1000 * file.stat().st_size / 2**20
    print(
        f"1,000 models, {size:.0f} MB of files, a {CACHE_MB} MB cache: memory grew {grown:.0f} MB"
    )
    return len(answers) == 1 and grown <= 1.25 * CACHE_MB


def main() -> None:
    with serve("--model-cache-mb", str(CACHE_MB)) as fitd:
        nonlinear(100_000).to_csv(fitd.folder / "rows.csv", index=False)
        fitd.run("datasets", "upload", "rows", fitd.folder / "rows.csv")
        train(fitd, "trees", 500)
        checks = while_training, beside_busy_programs, through_promotions, many_models
        met = [check(fitd) for check in checks]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
