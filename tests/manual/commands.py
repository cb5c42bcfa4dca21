"""commands.py PROGRAMS PAGE... runs the `sh` blocks of each page, against a server of its own."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from blocks import Block, blocks_of
from programs import ROOT, Server, serving


def environment_for(server: Server, home: Path) -> dict[str, str]:
    tools = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "fitd-lint/bin"
    return os.environ | {
        # Debian's Python has the packages that scripts/install-dependencies installs.
        "PATH": f"{server.programs}:/usr/bin:{os.environ['PATH']}:{tools}",
        "HOME": str(home),
        "FITD_SERVER": server.address,
        "FITD_URL": server.url,
        "FITD_TOKEN": "unchecked",
        "no_proxy": "127.0.0.1",
    }


def run(block: Block, checkout: Path, environment: dict[str, str]) -> Iterator[str]:
    if "grpcurl" in block.text and not shutil.which("grpcurl", path=environment["PATH"]):
        print("Skipped for want of grpcurl; scripts/fetch-tools installs it.")
        return
    ended = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", block.text],
        cwd=checkout,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if ended.returncode != 0 or block.printed not in ended.stdout:
        yield f"{block.text}should succeed and print `{block.printed}`, but gave:\n{ended.stdout}"


def failures_of(blocks: list[Block], programs: Path, home: Path) -> Iterator[str]:
    checkout = home / "fitd"
    checkout.mkdir()
    for folder in ("examples", "proto", "tests"):
        (checkout / folder).symlink_to(ROOT / folder)
    (checkout / "build").symlink_to(programs.parent)
    with serving(programs, home / "data") as server:
        for block in blocks:
            if block.note.startswith("saved as ~/"):
                path = home / block.note.removeprefix("saved as ~/")
                path.parent.mkdir(exist_ok=True)
                path.write_text(block.text)
            else:
                yield from run(block, checkout, environment_for(server, home))


if __name__ == "__main__":
    failures = []
    for page in sys.argv[2:]:
        chosen = [
            block
            for block in blocks_of((ROOT / page).read_text())
            if block.note.startswith("saved as") or (block.language == "sh" and not block.note)
        ]
        with tempfile.TemporaryDirectory() as folder:
            found = failures_of(chosen, Path(sys.argv[1]).resolve(), Path(folder)) if chosen else []
            failures += [f"{page}: {failure}" for failure in found]
    sys.exit("\n".join(failures) or None)
