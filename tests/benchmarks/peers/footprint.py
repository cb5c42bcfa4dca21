"""Start-up, idle memory, upload speed, training's peak memory, and a forest's size."""

import contextlib
import subprocess
import sys
import time

import psutil

from server import serve
from tables import nonlinear

PANDAS_AND_LIGHTGBM = """
import sys, lightgbm, pandas
table = pandas.read_csv(sys.argv[1])
y = table.pop("y")
lightgbm.LGBMClassifier(n_estimators=100, verbose=-1).fit(table, y)
"""

PANDAS_AND_FOREST = """
import sys, joblib, pandas, sklearn.ensemble
table = pandas.read_csv(sys.argv[1])
y = table.pop("y")
joblib.dump(sklearn.ensemble.RandomForestClassifier(100, n_jobs=-1).fit(table, y), sys.argv[2])
"""


def megabytes(roots: list[int]) -> float:
    """The resident memory of the processes and their children, mapped files included."""
    total = 0
    for root in roots:
        with contextlib.suppress(psutil.NoSuchProcess):
            for process in psutil.Process(root), *psutil.Process(root).children():
                total += process.memory_info().rss
    return total / 1e6


def peak_megabytes(command: list[str], *others: int) -> float:
    peak = 0.0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, megabytes([process.pid, *others]))
            time.sleep(0.002)
    if process.returncode:
        raise RuntimeError(f"{command[0]} failed")
    return peak


def compare_forests() -> None:
    with serve() as fitd:
        file, our_model, their_model = (fitd.folder / name for name in ("rows.csv", "a", "b"))
        nonlinear(100_000).to_csv(file, index=False)
        spec = ["--target", "y", "--learner", "random_forest", "--holdout", 0]
        ours = peak_megabytes(fitd.command("train", file, "--model", "m", *spec), fitd.process.pid)
        fitd.run("models", "export", "m", our_model)
        script = [sys.executable, "-c", PANDAS_AND_FOREST, str(file), str(their_model)]
        theirs = peak_megabytes(script)
        for system, peak, model in ("fitd", ours, our_model), ("scikit-learn", theirs, their_model):
            size = model.stat().st_size / 1e6
            print(f"100 trees on 100,000 rows: {system} peaks at {peak:.0f} MB, file {size:.1f} MB")


def main() -> None:
    with serve() as fitd:
        print(
            f"ready in {fitd.start_seconds:.3f} s, idle at {megabytes([fitd.process.pid]):.0f} MB"
        )
        file = fitd.folder / "rows.csv"
        nonlinear(500_000).to_csv(file, index=False)
        size = file.stat().st_size / 1e6

        spec = [
            "--target",
            "y",
            "--param",
            "n_estimators=100",
            "--param",
            "early_stopping_rounds=0",
        ]
        train = fitd.command("train", file, "--model", "m", "--holdout", 0, *spec)
        ours = peak_megabytes(train, fitd.process.pid)
        theirs = peak_megabytes([sys.executable, "-c", PANDAS_AND_LIGHTGBM, str(file)])
        print(f"training on {size:.0f} MB: fitctl, fitd and the job peak at {ours:.0f} MB together")
        print(f"training on {size:.0f} MB: pandas and LightGBM peak at {theirs:.0f} MB")

        start = time.perf_counter()
        fitd.run("datasets", "upload", "rows", file)
        rate = size / (time.perf_counter() - start)
        print(f"upload, with parsing, profiling, hashing and syncing: {rate:.0f} MB/s")
    compare_forests()


if __name__ == "__main__":
    main()
