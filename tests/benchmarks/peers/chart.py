"""Draws docs/performance.svg from each table of docs/performance.md that has a Ratio column."""

import math
from html import escape
from pathlib import Path

LINE = 20
PARITY = 440  # Where a ratio of 1 lies.
DOUBLING = 70


def ratios(page: str) -> list[tuple[str, float]]:
    found = []
    for block in page.split("\n\n"):
        lines = block.replace("`", "").splitlines()
        rows = [[cell.strip() for cell in line.split("|")] for line in lines]
        if rows and "Ratio" in rows[0]:
            column = rows[0].index("Ratio")
            found += [(row[1].split(":")[0], float(row[column])) for row in rows[2:]]
    return found


def bar(y: int, label: str, ratio: float) -> str:
    left, right = sorted([PARITY, PARITY + round(DOUBLING * math.log2(ratio))])
    colour = "#2a7ab0" if ratio >= 1 else "#c8501e"
    return (
        f'<text x="10" y="{y + 12}">{escape(label)}</text>'
        f'<rect x="{left}" y="{y}" width="{right - left}" height="15" fill="{colour}"/>'
        f'<text x="{right + 5}" y="{y + 12}">{ratio:g}×</text>'
    )


def main() -> None:
    bars = sorted(ratios(Path("docs/performance.md").read_text()), key=lambda each: -each[1])
    height = LINE * len(bars) + 50
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="800" height="{height}"'
        ' font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="10" y="22" font-weight="bold">'
        "The fastest peer's time over fitd's, on a logarithmic scale</text>",
        *(bar(40 + LINE * i, label, ratio) for i, (label, ratio) in enumerate(bars)),
        f'<path d="M{PARITY} 35V{height - 10}" stroke="black"/>',
        "</svg>",
    ]
    Path("docs/performance.svg").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
