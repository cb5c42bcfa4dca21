#!/usr/bin/env python3
"""Checks that each source of a unity file also compiles alone. Run scripts/test first.

A source can lack an include that an earlier one in its unity file happens to have. Only the
syntax is checked, which is several times faster than a build with -DFITD_JOIN_SOURCES=OFF.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUILD = Path(__file__).resolve().parent.parent / "build"


def commands() -> list[list[str]]:
    launcher = ["ccache"] if shutil.which("ccache") else []
    found = []
    for unit in json.loads((BUILD / "compile_commands.json").read_text()):
        if "/Unity/" not in unit["file"]:
            continue
        words = shlex.split(unit["command"])
        compiler = words[: words.index("-o")]
        # The first source of a unit is compiled before any other, and so as if alone.
        for source in re.findall(r'#include "(.*)"', Path(unit["file"]).read_text())[1:]:
            found.append([*launcher, *compiler, "-fsyntax-only", "-c", source])
    return found


def fails(command: list[str]) -> bool:
    return subprocess.run(command, cwd=BUILD, check=False).returncode != 0


if __name__ == "__main__":
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        sys.exit(any(list(pool.map(fails, commands()))))
