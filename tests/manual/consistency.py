"""consistency.py PROGRAMS checks the links, flags, reasons and fields of the manual."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from blocks import blocks_of
from programs import ROOT, stable_reasons, surface

PAGES = {
    path: path.read_text()
    for path in [ROOT / "README.md", ROOT / "examples/README.md", *(ROOT / "docs").rglob("*.md")]
}


def anchors_of(page: str) -> set[str]:
    titles = re.findall(r"^#+ (.*)", page, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def broken_links() -> Iterator[str]:
    linked = {ROOT / "README.md"}
    for path, page in PAGES.items():
        prose = re.sub(r"^```.*?^```", "", page, flags=re.MULTILINE | re.DOTALL)
        for target, anchor in re.findall(r'(?:\]\(|src=")(?!https:)([^)"#]*)#?([^)"]*)', prose):
            file = (path.parent / target).resolve() if target else path
            linked.add(file)
            if not file.exists() or (anchor and anchor not in anchors_of(PAGES[file])):
                yield f"{path} links to {target}#{anchor}, which does not exist"
    yield from (f"no page links to {path}" for path in PAGES.keys() - linked)


def unknown_flags(programs: Path) -> Iterator[str]:
    """In the commands that cannot be run, and at the start of code within sentences."""
    known = set(re.findall(r"--[\w-]+", " ".join(surface(programs))))
    known |= {"--help", "--version"}
    for path, page in PAGES.items():
        commands = "".join(block.text for block in blocks_of(page)).replace("\\\n", "")
        uses = re.findall(r"^fit(?:d|ctl) [^#\n]*", commands, re.MULTILINE)
        uses += re.findall(r"`(?:fitd |fitctl |--)[^`\n]*`", page)
        for flag in set(re.findall(r"--[a-z][\w-]*", " ".join(uses))) - known:
            yield f"{path} names {flag}, which neither program has"


def unexplained_reasons() -> Iterator[str]:
    manual = "".join(PAGES.values())
    yield from (
        f"no page explains {name}" for name in stable_reasons() if f"`{name}`" not in manual
    )


def unspelled_fields(programs: Path) -> Iterator[str]:
    """The engine's messages name only the server's own flags, and fields that fitctl can spell."""
    api = set(re.findall(r"\w+", "".join(p.read_text() for p in (ROOT / "proto").rglob("*.proto"))))
    spellings = (ROOT / "client/fitctl/text/field_spelling.cc").read_text()
    server_flags = {
        flag
        for fact in surface(programs)
        if fact.startswith("fitd ")
        for flag in re.findall(r"--[\w-]+", fact)
    }
    for path in (ROOT / "engine").rglob("*.cc"):
        code = re.sub(r"^\s*//.*|  // .*", "", path.read_text(), flags=re.MULTILINE)
        code = " ".join(re.findall(r'"(?:[^"\\\n]|\\.)*"', code))
        for flag in (
            set(re.findall(r"(?<=[ \"(])--[a-z][a-z0-9-]+(?=[ \",;])", code)) - server_flags
        ):
            yield f"{path} advises {flag}, which only fitctl has; name the field"
        for field in set(re.findall(r"`([\w.]+)(?:=[^`]*)?`", code)):
            if not set(field.split(".")) <= api or f'{{"{field}",' not in spellings:
                yield f"{path} names `{field}`, which the API or field_spelling.cc lacks"


if __name__ == "__main__":
    built = Path(sys.argv[1])
    faults = [
        *broken_links(),
        *unknown_flags(built),
        *unexplained_reasons(),
        *unspelled_fields(built),
    ]
    sys.exit("\n".join(sorted(faults)) or None)
