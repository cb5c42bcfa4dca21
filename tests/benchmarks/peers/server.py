"""A built fitd on loopback, driven through fitctl."""

import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

BIN = Path(os.environ.get("FITD_BIN", "build/bin")).resolve()


@dataclass
class Fitd:
    process: subprocess.Popen[bytes]
    address: str
    folder: Path
    start_seconds: float

    def command(self, *words: object) -> list[str]:
        return [str(BIN / "fitctl"), "--server", self.address, *map(str, words)]

    def run(self, *words: object) -> str:
        done = subprocess.run(self.command(*words), capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"fitctl {words[0]}: {done.stderr}")
        return done.stdout


@contextmanager
def serve(*flags: str) -> Iterator[Fitd]:
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        command = [str(BIN / "fitd"), "--data-dir", f"{folder}/data", "--listen", "127.0.0.1:0"]
        start = time.perf_counter()
        with log.open("w") as out, subprocess.Popen([*command, *flags], stderr=out) as process:
            try:
                while not (found := re.search(r'serving gRPC on (\S+)"', log.read_text())):
                    if process.poll() is not None:
                        raise RuntimeError(log.read_text())
                    time.sleep(0.001)
                yield Fitd(process, found[1], Path(folder), time.perf_counter() - start)
            finally:
                process.terminate()
