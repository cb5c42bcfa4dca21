"""How training.py's workloads grow: with ten times the rows, and with more cores."""

import argparse
import contextlib
import re
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

from server import BIN, serve
from tables import save
from training import WORKLOADS, Workload

# Where ten times the workload's own rows would take many minutes.
FEWER_ROWS = {"svm": 5_000, "logistic": 200_000, "boosting": 200_000, "kmeans": 200_000}


def cost(load: Workload, rows: int) -> tuple[float, float]:
    """Seconds, and the job's peak megabytes with its mapped dataset."""
    with serve() as fitd:
        words = load.upload(fitd, load.table(rows))
        server, peak = psutil.Process(fitd.process.pid), 0
        start = time.perf_counter()
        with subprocess.Popen(fitd.command(*words), stdout=subprocess.DEVNULL) as training:
            while training.poll() is None:
                peak = max([peak, *map(peak_kilobytes, server.children())])
                time.sleep(0.02)
        if training.returncode:
            raise RuntimeError("training failed")
        return time.perf_counter() - start, peak / 1000


def peak_kilobytes(process: psutil.Process) -> int:
    with contextlib.suppress(OSError):
        if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
            return int(found[1])
    return 0


def grow_rows(name: str, load: Workload) -> None:
    rows = FEWER_ROWS.get(name, load.rows)
    (seconds, peak), (more_seconds, more_peak) = cost(load, rows), cost(load, 10 * rows)
    print(
        f"{name:9} {rows:,} rows: {seconds:.2f} s, {peak:.0f} MB; "
        f"ten times those: {more_seconds:.2f} s, {more_peak:.0f} MB",
        flush=True,
    )


def grow_cores(name: str, load: Workload) -> None:
    with tempfile.TemporaryDirectory() as folder:
        save(load.table(load.rows), Path(folder, "rows"))
        command = [str(BIN / "serial_share"), f"{folder}/rows", load.spec()]
        command += ["predict"] if load.is_lazy else []
        print(f"{name:9} {subprocess.check_output(command, text=True)}", end="", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["rows", "cores"])
    parser.add_argument("workloads", nargs="*", help=", ".join(WORKLOADS))
    arguments = parser.parse_args()
    for name in arguments.workloads or WORKLOADS:
        (grow_rows if arguments.what == "rows" else grow_cores)(name, WORKLOADS[name])


if __name__ == "__main__":
    main()
