import io
import itertools
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("FITD_BIN", ROOT / "build/bin")).resolve()
sys.path += [
    str(ROOT / folder) for folder in ("client/python", "tests/compatibility", "tests/manual")
]
os.environ["PATH"] = f"{BIN}:{os.environ['PATH']}"


class Fitctl:
    """The command line, which the other clients are compared with."""

    def __init__(self, server, folder):
        self.server, self.folder, self.serial = server, folder, itertools.count()

    def path(self, word):
        if not isinstance(word, pd.DataFrame):
            return str(word)
        path = self.folder / f"table{next(self.serial)}.csv"
        word.to_csv(path, index=False)
        return str(path)

    def attempt(self, *words):
        command = [BIN / "fitctl", "--server", self.server.address, *map(self.path, words)]
        return subprocess.run(command, capture_output=True, text=True, cwd=self.folder)

    def __call__(self, *words):
        done = self.attempt(*words)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def train(self, table, *flags):
        name = f"model{next(self.serial)}"
        self("train", table, "--model", name, *flags)
        return name

    def predict(self, model, table, *flags):
        printed = self("predict", model, table, *flags)
        return pd.read_csv(io.StringIO(printed), float_precision="round_trip")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    from programs import serving

    with serving(BIN, tmp_path_factory.mktemp("server") / "data") as running:
        yield running


@pytest.fixture(scope="session")
def fitctl(server, tmp_path_factory):
    return Fitctl(server, tmp_path_factory.mktemp("files"))


@pytest.fixture(scope="session")
def client(server):
    import fitd

    with fitd.Client(server.address) as connected:
        yield connected


@pytest.fixture(scope="session")
def birds():
    return pd.read_csv(ROOT / "examples/penguins.csv")
