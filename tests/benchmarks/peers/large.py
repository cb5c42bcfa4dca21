"""One fit past a job's memory, or on several machines: large.py memory|machines [MILLIONS]."""

import hashlib
import json
import os
import sys
import threading
import time
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from server import Fitd, serve
from tables import nonlinear

ROOT = Path(__file__).resolve().parents[3]
TREES = 100
BOOSTING = ("--param", f"n_estimators={TREES}", "--param", "num_leaves=31")


def upload(fitd: Fitd, millions: int) -> None:
    """Each million is the last one, slightly shifted, with its unused columns paired anew."""
    table = nonlinear(1_000_000)
    file = fitd.folder / "rows.parquet"
    with pq.ParquetWriter(
        file, pa.Schema.from_pandas(table), use_dictionary=False, compression="none"
    ) as out:
        for _ in range(millions):
            out.write_table(pa.Table.from_pandas(table))
            for shift, name in enumerate(table.columns[12:-1], start=1):
                table[name] = np.roll(table[name].to_numpy(), shift)
            table[table.columns[:12]] += 1e-4
    fitd.run("datasets", "upload", "rows", file)
    file.unlink()


def anonymous_mb(server: psutil.Process) -> float:
    """Of the server and its jobs, without mapped files."""
    try:
        held = [each.memory_info() for each in [server, *server.children()]]
    except psutil.NoSuchProcess:
        return 0
    return float(sum(each.rss - each.shared for each in held) / 2**20)


def measure(fitd: Fitd, name: str, *words: object) -> float:
    peak, done = 0.0, threading.Event()

    def watch() -> None:
        nonlocal peak
        while not done.wait(0.2):
            peak = max(peak, anonymous_mb(psutil.Process(fitd.process.pid)))

    watcher = threading.Thread(target=watch)
    watcher.start()
    start = time.perf_counter()
    try:
        fitd.run(*words)
    finally:
        done.set()
    seconds = time.perf_counter() - start
    fitd.run("models", "export", "m", fitd.folder / "m.fitd")
    digest = hashlib.sha256((fitd.folder / "m.fitd").read_bytes()).hexdigest()[:12]
    print(f"{name:32} {seconds:6.1f} s {peak:6.0f} MB   model {digest}", flush=True)
    return seconds


def train(fitd: Fitd, name: str, *flags: object) -> float:
    return measure(fitd, name, "train", "dataset:rows", "--model", "m", "--target", "y", *flags)


def memory(millions: int = 40) -> None:
    with serve("--job-memory-mb", "16384") as roomy:
        upload(roomy, millions)
        unlimited = train(roomy, "boosting in memory", *BOOSTING)
        roomy.process.terminate()
        roomy.process.wait()
        limit = 2048 * millions // 40
        with serve("--job-memory-mb", str(limit), data=roomy.folder / "data") as tight:
            # A new server checks the files' hashes at their first use.
            train(tight, "baseline", "--learner", "baseline")
            limited = train(tight, f"boosting under {limit} MB", *BOOSTING)
            print(f"{limited / unlimited:.2f} times the time")
            train(tight, "logistic_regression", "--learner", "logistic_regression")
            measure(tight, "evaluate", "evaluate", "m", "dataset:rows")
            train(tight, "ridge", "--learner", "ridge", "--task", "regression")


def machines(millions: int = 8) -> None:
    if "FITD_MPI_HOSTS" not in os.environ:
        wrapper = str(ROOT / "tests/machines/with-hosts")
        os.execv(wrapper, [wrapper, sys.executable, "-B", *sys.argv])
    with serve("--threads", "1") as fitd:
        upload(fitd, millions)
        train(fitd, "planning, with a baseline", "--learner", "baseline")
        seconds = {}
        for count in (0, 1, 2, 4):
            seconds[count] = train(fitd, f"--machines {count}", *BOOSTING, "--machines", count)
            job = json.loads(fitd.http("/v1/jobs?page_size=1"))["jobs"][0]["id"]
            for rank in json.loads(fitd.http(f"/v1/jobs/{job}"))["machines"]:
                held, read, exchanged = (
                    int(rank[f"{part}_bytes"]) / 1e6
                    for part in ("peak_memory", "read", "exchanged")
                )
                print(f"  {rank['rows']:,} rows: held {held:.0f} MB, read {read:.0f} MB,", end=" ")
                print(f"exchanged {exchanged / TREES:.2f} MB a tree")
        print(f"two ranks are {seconds[1] / seconds[2]:.2f} times as fast as one")


if __name__ == "__main__":
    (memory if sys.argv[1] == "memory" else machines)(*map(int, sys.argv[2:]))
