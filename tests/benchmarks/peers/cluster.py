"""Searches on one worker and on two, and what a cluster's steps cost. Fails on a missed goal."""

import json
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import psutil

from server import Fitd, serve
from tables import nonlinear

POSTGRES = "/usr/lib/postgresql/15/bin"
BOOSTING = ["dataset:rows", "--target", "y", "--param", "early_stopping_rounds=0"]
GRID = ["--space", "num_leaves=8,16,32,64", "--space", "learning_rate=0.05,0.1,0.2"]
WORKLOADS = {
    "grid": ["train", "--model", "m", *BOOSTING, *GRID],
    "bayes": ["train", "--model", "m", *BOOSTING, "--search", "bayes", "--trials", "12", *GRID],
    "folds": ["cross-validate", *BOOSTING, "--folds", "10", "--param", "n_estimators=500"],
}


@contextmanager
def shared_storage() -> Iterator[list[str]]:
    """The flags for a new PostgreSQL server and a folder."""
    with tempfile.TemporaryDirectory() as folder:
        owner = "nobody" if os.geteuid() == 0 else None
        if owner:
            shutil.chown(folder, owner)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]

        def run(program: str, *words: str) -> None:
            command = [f"{POSTGRES}/{program}", "-D", f"{folder}/data", *words]
            subprocess.run(command, user=owner, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--username=fitd", "--auth=trust")
        run("pg_ctl", "-l", f"{folder}/log", "-o", f"-p {port} -h 127.0.0.1 -k ''", "start")
        try:
            url = f"postgresql://fitd@127.0.0.1:{port}/postgres"
            yield ["--catalog", url, "--blobs", f"{folder}/blobs"]
        finally:
            run("pg_ctl", "-m", "fast", "stop")


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def on_workers(replica: Fitd, shared: list[str], count: int, name: str) -> tuple[float, object]:
    with ExitStack() as stack:
        for _ in range(count):
            stack.enter_context(serve(*shared, "--role", "work", "--threads", "1"))
        start = time.perf_counter()
        result = json.loads(replica.run(*WORKLOADS[name], "--json"))
        return time.perf_counter() - start, result.get("trials") or result["folds"]


def spreading(replica: Fitd, shared: list[str], name: str) -> bool:
    """Alternates, so that a slow spell of the machine falls on both sides."""
    runs = [on_workers(replica, shared, count, name) for _ in range(3) for count in (1, 2)]
    one, two = (statistics.median(taken for taken, _ in runs[first::2]) for first in (0, 1))
    same = all(result == runs[0][1] for _, result in runs)
    print(f"{name}: {one:.1f} s on one worker, {two:.1f} s on two: {one / two:.2f}x; same: {same}")
    return same and (name != "grid" or one / two >= 1.7)


def costs(replica: Fitd, shared: list[str]) -> bool:
    small = ["dataset:few", "--target", "y", "--learner", "lda"]
    with serve(*shared, "--role", "work", "--threads", "1") as worker:
        job = statistics.median(
            seconds(lambda: replica.run("train", *small, "--model", "small")) for _ in range(10)
        )
        many = seconds(lambda: replica.run("cross-validate", *small, "--folds", "200"))
        print(f"a tiny job: {job:.2f} s; each tiny piece: {(many - job) / 200 * 1e3:.1f} ms")
        process = psutil.Process(worker.process.pid)
        process.cpu_percent()
        time.sleep(5)
        megabytes = process.memory_info().rss / 2**20
        print(f"an idle worker: {process.cpu_percent():.1f}% of a core, {megabytes:.0f} MB")

    body = {"rows": [{f"x{i}": 0.1 for i in range(28)}]}
    with serve(*shared, "--role", "serve") as other:

        def await_version(version: int) -> None:
            while f'"small:{version}"' not in other.http("/v1/models/small@prod:predict", body):
                time.sleep(0.002)

        delays = []
        for move in range(30):
            version = 1 + move % 10
            replica.run("models", "promote", f"small:{version}", "prod")
            delays.append(seconds(lambda: await_version(version)))  # noqa: B023
    print(f"an alias reaches another replica within {max(delays):.2f} s")

    with serve(*shared, "--role", "work") as doomed:
        endless = [*BOOSTING, "--param", "n_estimators=1000000", "--no-wait", "--json"]
        job_id = json.loads(replica.run("train", "--model", "endless", *endless))["id"]
        time.sleep(1)
        with serve(*shared, "--role", "work"):
            doomed.process.kill()
            start = time.perf_counter()
            while json.loads(replica.run("jobs", "describe", job_id, "--json"))["attempts"] < 2:
                time.sleep(0.1)
            takeover = time.perf_counter() - start
            replica.run("jobs", "cancel", job_id)
    print(f"a killed worker's job runs again after {takeover:.1f} s")
    return max(delays) < 1 and takeover < 30


def main() -> None:
    with shared_storage() as shared, serve(*shared, "--role", "serve") as replica:
        for name, rows in ("rows", 30_000), ("few", 1000):
            nonlinear(rows).to_csv(replica.folder / "rows.csv", index=False)
            replica.run("datasets", "upload", name, replica.folder / "rows.csv")
        met = [
            costs(replica, shared) if name == "costs" else spreading(replica, shared, name)
            for name in sys.argv[1:] or [*WORKLOADS, "costs"]
        ]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
