#!/usr/bin/env python3
"""Fails if a source breaks a rule of docs/architecture.md, directly or through its includes."""

import graphlib
import re
import subprocess
import sys
from collections.abc import Iterator
from functools import cache
from itertools import product
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# Each engine folder uses only those before it. The first group needs no protobuf.
EMBEDDABLE = ["base", "math", "table", "features", "learners", "runtime", "embedded"]
LAYERS = [
    *EMBEDDABLE,
    *["wire", "training", "evaluation", "search", "interop", "store", "registry"],
    *["monitoring", "jobs"],
]

# Pairs of patterns: the sources, and what they must not include even indirectly.
UNREACHABLE = [
    *((f"engine/{a}/", f"engine/{b}/") for i, a in enumerate(LAYERS) for b in LAYERS[i + 1 :]),
    ("engine/", "grpc|server/|client/"),
    ("(?!engine/embedded/)", "engine/embedded/"),
    (f"engine/({'|'.join(EMBEDDABLE)})/", "fitd/v1/|google/protobuf/"),
    ("server/", "Eigen/|hwy/|client/"),
    (r"server/(?!main\.cc)[^/]*$", "server/(api|grpc|http|inference)/"),
    ("server/api/", "server/(grpc|http|inference)/"),
    (
        "server/arrow_helper/",
        "engine/(?!table/readers/arrow_column)|absl/|google/|server/(?!arrow_helper/)",
    ),
    ("(?!server/arrow_helper/)", "arrow/|parquet/"),
    ("(?!server/rank_helper/)", r"mpi\.h"),
    ("client/", r"engine/|server/(?!console/pages\.h)"),
    ("client/(?!fitctl/)", "server/"),
    ("client/(?!fitctl/)", "client/fitctl/"),
    ("client/fitctl/(report|text)/", r"client/fitctl/\w*\.h"),
    ("client/(fitctl|include)/", r"client/\w*\.h|grpc"),
]

# The sources, a pattern that their text must not have, and why.
FORBIDDEN_TEXT = [
    (
        "server/",
        '#include "engine/(math|features|learners)/',
        "the server knows no algorithm",
    ),
    (
        r"server/|engine/(?!learners/|interop/|\w+/tasks/|runtime/steps|training/targets)",
        r"[=!]= Task::k|case Task::k|Is(Uns|S)upervised\(",
        "ask the task's definition instead of branching on the task",
    ),
]


@cache
def text_of(source: str) -> str:
    return (ROOT / source).read_text()


def includes_of(source: str) -> list[str]:
    names = re.findall(r'^#include [<"](.*?)[>"]', text_of(source), re.MULTILINE)
    public = "client/include/"
    return [public + name if (ROOT / public / name).exists() else name for name in names]


@cache
def reachable_from(source: str) -> dict[str, str]:
    """Every header that a source reads, with the chain of includes that leads to it."""
    chains: dict[str, str] = {}
    for name in includes_of(source):
        chains[name] = name
        if name != source and (ROOT / name).exists():
            for header, chain in reachable_from(name).items():
                chains.setdefault(header, f"{name} -> {chain}")
    return chains


def forbidden_includes(sources: list[str]) -> Iterator[str]:
    for source, (scope, forbidden) in product(sources, UNREACHABLE):
        if re.match(scope, source):
            chains = reachable_from(source).items()
            yield from [f"{source} -> {c}" for h, c in chains if re.match(forbidden, h)][:1]


def forbidden_text(sources: list[str]) -> Iterator[str]:
    for source, (scope, forbidden, why) in product(sources, FORBIDDEN_TEXT):
        if re.match(scope, source) and re.search(forbidden, text_of(source)):
            yield f"{source}: {why}"


def unknown_layers(sources: list[str]) -> Iterator[str]:
    folders = {source.split("/")[1] for source in sources if source.startswith("engine/")}
    yield from (f"engine/{folder} has no place in the layers" for folder in folders - set(LAYERS))


def cycles(sources: list[str]) -> Iterator[str]:
    """Among the folders of one layer, such as two families of learners."""
    folder = re.compile(r"(engine/\w+|server|client/fitctl)/\w+(?=/)")
    uses = graphlib.TopologicalSorter[str]()
    for source in sources:
        for name in includes_of(source):
            user, used = folder.match(source), folder.match(name)
            if user and used and user[0] != used[0]:
                uses.add(user[0], used[0])
    try:
        uses.prepare()
    except graphlib.CycleError as cycle:
        yield "folders use each other in a cycle: " + " <- ".join(cycle.args[1])


def main() -> None:
    patterns = [f"{top}/*.{end}" for top in ("engine", "server", "client") for end in ("cc", "h")]
    command = ["git", "ls-files", "-co", "--exclude-standard", *patterns]
    sources = subprocess.check_output(command, cwd=ROOT, text=True).split()
    checks = (unknown_layers, forbidden_includes, forbidden_text, cycles)
    sys.exit("\n".join(fault for check in checks for fault in check(sources)) or None)


if __name__ == "__main__":
    main()
