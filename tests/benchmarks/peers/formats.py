"""The time to upload one table as CSV and as Parquet."""

import statistics
import time

import numpy as np
import pandas as pd

from server import serve
from tables import nonlinear

ROWS = 1_000_000


def mixed(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    table = pd.DataFrame({f"n{i}": rng.integers(0, 10 ** (i + 1), rows) for i in range(6)})
    for i in range(8):
        table[f"c{i}"] = rng.choice([f"category {k}" for k in range(3 ** (i + 1))], rows)
    table["day"] = pd.to_datetime(rng.integers(18_000, 20_000, rows), unit="D")
    return table


def main() -> None:
    for name, table in ("28 numbers", nonlinear(ROWS)), ("15 mixed columns", mixed(ROWS)):
        with serve() as fitd:
            table.to_csv(fitd.folder / "csv", index=False)
            table.to_parquet(fitd.folder / "parquet")
            times: dict[str, list[float]] = {"csv": [], "parquet": []}
            for _ in range(5):
                for kind, own in times.items():
                    start = time.perf_counter()
                    fitd.run("datasets", "upload", "rows", fitd.folder / kind)
                    own.append(time.perf_counter() - start)
                    fitd.run("datasets", "delete", "rows")
            for kind, own in times.items():
                size = (fitd.folder / kind).stat().st_size / 1e6
                print(f"{name} as {kind}, {size:.0f} MB: {statistics.median(own):.2f} s")


if __name__ == "__main__":
    main()
