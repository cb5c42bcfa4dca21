"""The programs of examples/node, each against a server of its own."""

import os
import subprocess

import pytest

from conftest import BIN, ROOT
from programs import serving

EXAMPLES = ROOT / "examples/node"


@pytest.fixture
def server(tmp_path):
    with serving(BIN, tmp_path / "data") as running:
        yield running


def node(script, server):
    environment = {"FITD_SERVER": server.address, "FITD_URL": server.url, "no_proxy": "127.0.0.1"}
    command = ["node", EXAMPLES / script]
    return subprocess.check_output(command, env=os.environ | environment, text=True, timeout=60)


def test_the_http_example_trains_and_predicts(server):
    assert node("http.js", server).endswith("birds:1 says Adelie, Gentoo, Chinstrap\n")


def test_the_grpc_example_predicts(server):
    if not (EXAMPLES / "node_modules").exists():
        subprocess.run(["npm", "ci", "--ignore-scripts", "--no-audit"], cwd=EXAMPLES, check=True)
    flags = ["--target", "species", "--features", "island,flipper_length_mm"]
    server.fitctl("train", ROOT / "examples/penguins.csv", "--model", "penguins", *flags)
    assert node("grpc.js", server) == "penguins:1 says Gentoo\n"
