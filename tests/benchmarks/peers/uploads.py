"""The server's memory during a 2 GB upload, and six at once. Fails if either adds 300 MB."""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from server import Fitd, serve
from tables import nonlinear

FILE_BYTES = 2_000_000_000
GOAL_MB = 300


def anonymous_megabytes(fitd: Fitd) -> float:
    """What the system cannot take back, unlike the pages of mapped files."""
    status = Path(f"/proc/{fitd.process.pid}/status").read_text()
    return sum(map(int, re.findall(r"(?:RssAnon|RssShmem|VmSwap):\s*(\d+)", status))) / 1000


def write_table(path: Path) -> None:
    table = nonlinear(100_000)
    table["group"] = [f"g{row % 500}" for row in range(len(table))]
    header, rows = table.to_csv(index=False).encode().split(b"\n", 1)
    with path.open("wb") as file:
        file.write(header + b"\n")
        while file.tell() < FILE_BYTES:
            file.write(rows)


def upload_at_once(path: Path, count: int) -> bool:
    with serve() as fitd:
        before = peak = anonymous_megabytes(fitd)
        start = time.perf_counter()
        commands = [fitd.command("datasets", "upload", f"d{i}", path) for i in range(count)]
        uploads = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for command in commands]
        while any(upload.poll() is None for upload in uploads):
            peak = max(peak, anonymous_megabytes(fitd))
            time.sleep(0.005)
        seconds = time.perf_counter() - start
    print(f"{count} x 2 GB: {seconds:.0f} s, anonymous memory grew by {peak - before:.0f} MB")
    return not any(upload.returncode for upload in uploads) and peak - before < GOAL_MB


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_table(Path(folder, "rows.csv"))
        met = [upload_at_once(Path(folder, "rows.csv"), count) for count in (1, 6)]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
