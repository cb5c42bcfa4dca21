"""The built programs, as a release's record and its check both use them."""

import contextlib
import json
import os
import re
import subprocess
import urllib.error
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
RELEASES = ROOT / "tests/compatibility/releases"


def output(*command: str | Path, **options: Any) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@dataclass
class Server:
    programs: Path
    address: str
    url: str
    log: Path

    def run(self, program: str, *words: str | Path, rows: str = "") -> subprocess.CompletedProcess:
        return subprocess.run(
            [self.programs / program, *words],
            env=os.environ | {"FITD_SERVER": self.address},
            input=rows,
            capture_output=True,
            text=True,
        )

    def fitctl(self, *words: str | Path, rows: str = "") -> str:
        ended = self.run("fitctl", *words, rows=rows)
        if ended.returncode != 0:
            raise RuntimeError(f"fitctl {words}: {ended.stderr}")
        return ended.stdout

    def http(self, method: str, path: str, body: Any = None) -> tuple[int, str]:
        content = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, content, method=method)
        try:
            reply = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
        except urllib.error.HTTPError as refusal:
            reply = refusal
        return reply.status, reply.read().decode()

    def answer(self, question: dict[str, Any]) -> Any:
        """What a program would get for one line of answers.jsonl."""
        if "http" in question:
            status, body = self.http(*question["http"])
            if question["http"][1] == "/metrics":
                return series_in(body)
            return {"status": status, "body": json.loads(body)}
        printed = self.fitctl(*question["fitctl"])
        return json.loads(printed) if "--json" in question["fitctl"] else printed


def series_in(page: str) -> dict[str, dict[str, bool]]:
    """The names of each metric's labels."""
    lines = re.findall(r"^(\w+)(\{.*\})? ", page, re.MULTILINE)
    return {name: dict.fromkeys(re.findall(r'(\w+)="', labels), True) for name, labels in lines}


@contextlib.contextmanager
def serving(programs: Path, data: Path, *flags: str | Path) -> Iterator[Server]:
    listen = ["--listen", "127.0.0.1:0", "--http-listen", "127.0.0.1:0"]
    command = [str(programs / "fitd"), "--data-dir", str(data), "--log-format", "json", *listen]
    # A release's jobs are older with every run.
    command += ["--job-retention-seconds", "1000000000"]
    log = data.with_name("log")
    with log.open("w") as sink, subprocess.Popen([*command, *flags], stderr=sink) as process:
        try:
            while not (grpc := re.search(r'serving gRPC on ([^"]+)"', log.read_text())):
                with contextlib.suppress(subprocess.TimeoutExpired):
                    raise RuntimeError(f"fitd ended with {process.wait(0.02)}: {log.read_text()}")
            http = re.findall(r'serving HTTP on ([^"]+)"', log.read_text())[0]
            yield Server(programs, grpc[1], f"http://{http}", log)
        finally:
            process.terminate()


def stable_reasons() -> set[str]:
    """The reasons of errors and warnings: the only strings of the source in capitals, but these."""
    others = re.compile(
        r"(AWS|FITD|ON_ERROR)_.*|.*_|COMMAND|COMMIT|DELETE|ROLLBACK|TMPDIR|BRANCH_LEQ|UNSPECIFIED"
    )
    sources = [
        path
        for folder in ("engine", "server")
        for path in (ROOT / folder).rglob("*.[ch]*")
        if path.suffix in (".c", ".cc", ".h", ".hpp") and "node_modules" not in path.parts
    ]
    sources.append(ROOT / "client/include/fitd/errors.h")
    found = {word for path in sources for word in re.findall(r'"([A-Z_]{6,})"', path.read_text())}
    return {word for word in found if not others.fullmatch(word)}


def surface(programs: Path) -> set[str]:
    """Parameters, options, flags and reasons, as one fact on each line."""
    facts = set(output(programs / "reference", "surface").splitlines())
    for flag, text in re.findall(
        r"^  (--[\w-]+)((?:.|\n {8})*)", output(programs / "fitd", "--help"), re.MULTILINE
    ):
        facts.add(f"fitd takes {flag}")
        facts.update(f"fitd {flag} defaults to {v}" for v in re.findall(r"default: (\S+)\)", text))
    return facts | {f"reason {reason}" for reason in stable_reasons()}
