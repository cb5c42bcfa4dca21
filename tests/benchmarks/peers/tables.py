"""Seeded tables with the target y."""

import string
from pathlib import Path

import numpy as np
import pandas as pd


def frame(x: np.ndarray, y: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(x).rename(columns=lambda i: f"x{i}").assign(y=y)


def save(table: pd.DataFrame, path: Path) -> None:
    """Writes CSV. Columns of four decimals are looked up, many times as fast as pandas prints."""
    if any(kind.kind not in "fi" for kind in table.dtypes):
        table.to_csv(path, index=False)
        return
    largest = round(float(table.abs().max().max()) * 10_000)
    cells = np.array([f"{n / 10_000:g}," for n in range(-largest, largest + 1)], dtype="S9")
    with path.open("wb") as file:
        file.write(",".join(table.columns).encode() + b"\n")
        for first in range(0, len(table), 100_000):
            rows = cells[
                np.rint(table[first : first + 100_000].values * 10_000).astype(int) + largest
            ]
            rows[:, -1] = np.char.replace(rows[:, -1], b",", b"\n")
            file.write(rows.tobytes().replace(b"\0", b""))


def nonlinear(rows: int, columns: int = 28) -> pd.DataFrame:
    """Two noisy classes that depend on products and bends of twelve of the columns."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, columns)).round(4)
    bends = x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2]) + np.abs(x[:, 3]) - 0.8
    signal = bends + x[:, 4:12] @ np.linspace(0.8, 0.1, 8)
    return frame(x, (signal + 0.7 * rng.normal(size=rows) > 0).astype(int))


def amounts(rows: int, objective: str) -> pd.DataFrame:
    """A target for that objective, whose mean depends on products and bends of eight columns."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 28)).round(4)
    bends = 0.3 * np.tanh(x[:, 0] * x[:, 1]) + 0.3 * np.sin(2 * x[:, 2])
    mean = np.exp(bends + x[:, 3:8] @ np.linspace(0.4, 0.1, 5))
    counts = rng.poisson(mean)
    targets = {
        "poisson": counts,
        "gamma": rng.gamma(4, mean / 4) + 1e-4,
        "tweedie": rng.gamma(counts, 1),
        "huber": mean + rng.standard_t(3, size=rows),
    }
    return frame(x, targets[objective].round(4))


def linear(rows: int) -> pd.DataFrame:
    """A noisy plane, in 100 columns that share a factor."""
    rng = np.random.default_rng(0)
    x = (0.8 * rng.normal(size=(rows, 100)) + 0.6 * rng.normal(size=(rows, 1))).round(4)
    return frame(x, (x[:, :20] @ rng.normal(size=20) + 2 * rng.normal(size=rows)).round(4))


def correlated(rows: int) -> pd.DataFrame:
    """Two noisy classes on either side of that plane."""
    table = linear(rows)
    return table.assign(y=(table.y > 0).astype(int))


def many_classes(rows: int) -> pd.DataFrame:
    """Twenty overlapping clouds in 28 columns."""
    rng = np.random.default_rng(0)
    y = rng.integers(20, size=rows)
    return frame((0.6 * rng.normal(size=(20, 28))[y] + rng.normal(size=(rows, 28))).round(4), y)


def mixed(rows: int, numbers: int, categories: int, levels: int) -> pd.DataFrame:
    """Two noisy classes, to which every number and every category's level adds something."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, numbers)).round(4)
    codes = rng.integers(levels, size=(rows, categories))
    effects = rng.normal(size=(categories, levels))[np.arange(categories), codes]
    signal = np.sin(2 * x).sum(axis=1) + effects.sum(axis=1) + rng.normal(size=rows)
    names = [f"level-{level:03}" for level in range(levels)]
    kinds = {f"kind{i}": pd.Categorical.from_codes(codes[:, i], names) for i in range(categories)}
    return frame(x, (signal > 0).astype(int)).assign(**kinds)


def messages(rows: int) -> pd.DataFrame:
    """Texts of 30 words, drawn from 20,000 by Zipf's law. One class swaps some for others."""
    rng = np.random.default_rng(0)
    letters = list(string.ascii_lowercase)
    ranks = np.arange(1, 20_001)
    words = ["".join(rng.choice(letters, 2 + int(np.log(rank) / 1.5))) for rank in ranks]
    y = rng.integers(2, size=rows)
    drawn = rng.choice(len(words), size=(rows, 30), p=(1 / ranks) / np.sum(1 / ranks))
    swapped = (y[:, None] == 1) & (rng.random(drawn.shape) < 0.1)
    drawn[swapped] = rng.integers(1000, 1500, size=swapped.sum())
    return pd.DataFrame({"text": [" ".join(words[i] for i in row) for row in drawn], "y": y})
