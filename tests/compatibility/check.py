"""check.py PROGRAMS RELEASE fails if the programs in that folder break a promise of the release."""

import csv
import json
import math
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from programs import RELEASES, Server, serving, surface

# Networks and kernels work in single precision, in an order that depends on the processor.
RELATIVE_TOLERANCE = 1e-4
ABSOLUTE_TOLERANCE = 1e-5


def differences(released: Any, now: Any, where: str) -> Iterator[str]:
    """Objects may have gained fields. A null stands for any value, and a list for its start."""
    if isinstance(released, dict) and isinstance(now, dict):
        for key, value in released.items():
            if key not in now:
                yield f"{where}.{key} is gone"
            elif value is not None:
                yield from differences(value, now[key], f"{where}.{key}")
    elif isinstance(released, list) and isinstance(now, list) and len(released) <= len(now):
        for index, value in enumerate(released):
            yield from differences(value, now[index], f"{where}[{index}]")
    elif isinstance(released, int | float) and isinstance(now, int | float):
        if not math.isclose(released, now, rel_tol=RELATIVE_TOLERANCE, abs_tol=ABSOLUTE_TOLERANCE):
            yield f"{where} was {released}, and is {now}"
    elif released != now:
        yield f"{where} was {released!r:.200}, and is {now!r:.200}"


def cells_of(text: str) -> dict[str, Any]:
    def parsed(cell: str) -> float | str:
        try:
            return float(cell)
        except ValueError:
            return cell

    header, *rows = csv.reader(text.splitlines())
    cells = [[parsed(cell) for cell in row] for row in rows]
    return {"header": ",".join(header), "count": len(rows), "rows": cells}


def replay(server: Server, line: dict[str, Any], scratch: Path) -> Iterator[str]:
    where = " ".join(line["fitctl"] if "fitctl" in line else line["http"][:2]) + ": "
    released = line["answer"]
    if not isinstance(released, str):
        yield from differences(released, server.answer(line), where)
        return
    yield from differences(cells_of(released), cells_of(server.answer(line)), where)
    # The model file must also do without its catalog.
    predict, model, *rest = line["fitctl"]
    server.fitctl("models", "export", model, scratch / "model.fitd")
    server.fitctl("models", "import", "zz-copy", scratch / "model.fitd")
    copied = server.fitctl(predict, "zz-copy", *rest)
    yield from differences(cells_of(released), cells_of(copied), f"a copy, {where}")


def broken_promises(programs: Path, release: Path, scratch: Path) -> Iterator[str]:
    promised = set((release / "surface.txt").read_text().splitlines())
    yield from (f"no longer true: {fact}" for fact in sorted(promised - surface(programs)))
    with serving(programs, shutil.copytree(release / "data", scratch / "data")) as server:
        for line in (release / "answers.jsonl").read_text().splitlines():
            yield from replay(server, json.loads(line), scratch)
        if (release / "client.cc").exists():
            ended = server.run(f"client_{release.name}", scratch)
            if ended.returncode != 0:
                yield f"its C++ program fails: {ended.stderr}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        broken = list(broken_promises(Path(sys.argv[1]), RELEASES / sys.argv[2], Path(folder)))
    sys.exit("\n".join(broken) or None)
