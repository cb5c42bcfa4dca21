"""Seeded tables with the target y."""

import string

import numpy as np
import pandas as pd


def frame(x: np.ndarray, y: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(x).rename(columns=lambda i: f"x{i}").assign(y=y)


def nonlinear(rows: int) -> pd.DataFrame:
    """Two noisy classes that depend on products and bends of twelve of the 28 columns."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 28)).round(4)
    bends = x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2]) + np.abs(x[:, 3]) - 0.8
    signal = bends + x[:, 4:12] @ np.linspace(0.8, 0.1, 8)
    return frame(x, (signal + 0.7 * rng.normal(size=rows) > 0).astype(int))


def correlated(rows: int) -> pd.DataFrame:
    """Two noisy classes on either side of a plane, in 100 columns that share a factor."""
    rng = np.random.default_rng(0)
    x = (0.8 * rng.normal(size=(rows, 100)) + 0.6 * rng.normal(size=(rows, 1))).round(4)
    signal = x[:, :20] @ rng.normal(size=20)
    return frame(x, (signal + 2 * rng.normal(size=rows) > 0).astype(int))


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
