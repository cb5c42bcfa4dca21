"""A built fitd on loopback, driven through fitctl."""

import json
import os
import re
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

BIN = Path(os.environ.get("FITD_BIN", "build/bin")).resolve()


@dataclass
class Fitd:
    process: subprocess.Popen[bytes]
    address: str
    http_address: str
    folder: Path
    start_seconds: float

    def command(self, *words: object) -> list[str]:
        return [str(BIN / "fitctl"), "--server", self.address, *map(str, words)]

    def run(self, *words: object) -> str:
        done = subprocess.run(self.command(*words), capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"fitctl {words[0]}: {done.stderr}")
        return done.stdout

    def http(self, path: str, body: object = None) -> str:
        data = None if body is None else json.dumps(body).encode()
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://{self.http_address}{path}", data) as reply:
            return str(reply.read().decode())

    @contextmanager
    def load(self, model: str, columns: int, rate: int) -> Iterator[dict[str, float]]:
        """Sends one-row calls meanwhile. Afterwards the result has calls, failed, p50 and p99."""
        command = [str(BIN / "predict_load"), model, str(columns), str(rate)]
        pipe, environment = subprocess.PIPE, {"FITD_SERVER": self.address}
        result: dict[str, float] = {}
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment) as sender:
            yield result
            result.update(json.loads(sender.communicate()[0]))


@contextmanager
def serve(*flags: str, data: Path | None = None) -> Iterator[Fitd]:
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        command = [str(BIN / "fitd"), "--data-dir", str(data or f"{folder}/data")]
        command += ["--listen", "127.0.0.1:0", "--http-listen", "127.0.0.1:0"]
        start = time.perf_counter()
        with log.open("w") as out, subprocess.Popen([*command, *flags], stderr=out) as process:
            try:
                while not (found := re.search(r'serving gRPC on (\S+)"', log.read_text())):
                    if process.poll() is not None:
                        raise RuntimeError(log.read_text())
                    time.sleep(0.001)
                seconds = time.perf_counter() - start
                http = re.findall(r'serving HTTP on (\S+)"', log.read_text())[0]
                yield Fitd(process, found[1], http, Path(folder), seconds)
            finally:
                process.terminate()
