"""The package as users get it, and the manual's examples."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from blocks import blocks_of
from conftest import ROOT

TRIAL = """
import fitd, pandas as pd
rows = pd.read_csv("{root}/examples/penguins.csv")
rows["seen"] = pd.to_datetime(rows.year.astype(str)).dt.tz_localize("UTC")
rows = rows.astype({{"body_mass_g": "Int64", "island": "category"}})
with fitd.local() as client:
    version = client.train(rows, "m", target="species", params={{"max_depth": 3}}, time_limit=None)
    client.export_model(version, "m.fitd")
    served = client.predict(version, rows, probabilities=True)
    try:
        client.get_version("absent")
    except fitd.FitdError as error:
        print(error.reason, served.equals(fitd.load("m.fitd").predict(rows, probabilities=True)))
import fitd.v1.data_pb2
print(fitd.__file__)
"""


def run(*command, **options):
    ended = subprocess.run(command, capture_output=True, text=True, **options)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


@pytest.fixture
def checkout(tmp_path):
    ignored = shutil.ignore_patterns("build", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT / "client/python", tmp_path / "git/client/python", ignore=ignored)
    return tmp_path / "git"


def check_installed(python, source, folder):
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-deps"]
    run(*pip, "--no-build-isolation", "--target", folder / "site", source)
    # The stubs that protoc generates are in a package of the same name.
    protos = (ROOT / "proto/fitd/v1").glob("*.proto")
    run("/usr/bin/protoc", f"-I{ROOT}/proto", f"--python_out={folder}", *protos)
    environment = os.environ | {"PYTHONPATH": str(folder / "site")}
    printed = run(python, "-c", TRIAL.format(root=ROOT), cwd=folder, env=environment)
    assert printed.split() == ["MODEL_NOT_FOUND", "True", str(folder / "site/fitd/__init__.py")]


def test_the_wheel_works_with_debians_libraries(checkout, tmp_path):
    build = [
        sys.executable,
        "-m",
        "pip",
        "wheel",
        "--no-index",
        "--no-deps",
        "--no-build-isolation",
    ]
    run(*build, checkout / "client/python", cwd=tmp_path)
    (wheel,) = tmp_path.glob("fitd-*-py3-none-any.whl")
    assert "fitd/py.typed" in zipfile.ZipFile(wheel).namelist()
    check_installed("/usr/bin/python3", wheel, tmp_path)


def test_a_git_url_works_with_current_libraries(checkout, tmp_path):
    run("git", "init", cwd=checkout)
    run("git", "add", ".", cwd=checkout)
    run("git", "-c", "user.name=test", "-c", "user.email=test", "commit", "-m.", cwd=checkout)
    check_installed(sys.executable, f"git+file://{checkout}#subdirectory=client/python", tmp_path)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_manuals_examples_run(page, server, tmp_path):
    blocks = [b for b in blocks_of((ROOT / page).read_text()) if b.language == "python"]
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    variables = {"PYTHONPATH": str(ROOT / "client/python"), "FITD_SERVER": server.address}
    script = "\nprint(end='\\f')\n".join(block.text for block in blocks)
    printed = run(sys.executable, "-c", script, cwd=tmp_path, env=os.environ | variables)
    for block, output in zip(blocks, printed.split("\f"), strict=True):
        assert block.printed in output
