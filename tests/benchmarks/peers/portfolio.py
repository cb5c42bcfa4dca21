"""Learns AutoML's portfolio from tables, as TabRepo does (Salinas and Erickson, 2024).

Each candidate of a seeded random pool predicts held-out rows of each table once, and those
predictions are cached. The portfolio then takes, again and again, the candidate that improves the
tables' ensembles most for its time. The report scores that procedure on tables that it left out.
"""

import argparse
import hashlib
import json
import math
import random
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).resolve().parents[3]
CACHE = Path.home() / ".cache" / "fitd-portfolio"
MOST_ROWS = 12_000
SIZE = 24
SHARES = np.array([0.05, 0.15, 0.3, 0.5, 0.7, 1])
# One table on which a candidate shines must not outweigh many on which another helps.
MOST_GAIN = 0.03
FIXED_SECONDS = 0.2

Candidate = dict[str, object]

# AutoML starts from this model, so the portfolio is to complement it.
DEFAULT: Candidate = {
    "learner": "gradient_boosting",
    "learning_rate": 0.05,
    "learning_rate_growth": 0.01,
    "num_leaves": 24,
    "min_child_samples": 4,
    "random_thresholds": 0.7,
    "subsample": 1,
}


def draw_pool() -> list[Candidate]:
    rng = random.Random(0)

    def between(low: float, high: float) -> float:
        return float(f"{math.exp(rng.uniform(math.log(low), math.log(high))):.2g}")

    def boosting(extra: Candidate) -> Candidate:
        return {
            "learner": "gradient_boosting",
            "learning_rate": between(0.02, 0.06),
            "learning_rate_growth": 0.01,
            "num_leaves": round(between(5, 64)),
            "min_child_samples": round(between(1, 40)),
            "colsample_bytree": between(0.3, 1),
            "subsample": rng.choice([0.7, 1, 1]),
            "random_thresholds": rng.choice([0, 0.5, 1, 1]),
            "reg_lambda": between(0.1, 20),
            "cat_l2": between(0.5, 30),
            **extra,
        }

    def network(extra: Candidate) -> Candidate:
        return {
            "learner": "tabular_mlp",
            "hidden_layer_sizes": rng.choice([[64, 64, 64], [128, 128], [96, 96, 96], [96]]),
            "frequency": between(0.04, 1.2),
            "dropout": rng.choice([0, 0.1, 0.25]),
            "learning_rate_init": between(0.002, 0.015),
            "weight_decay": between(0.02, 1),
            **extra,
        }

    arithmetic: Candidate = {"steps": "arithmetic"}
    poisson: Candidate = {"objective": "poisson"}
    pool = [DEFAULT, *(boosting({}) for _ in range(10))]
    pool += [
        boosting({"num_leaves": leaves, "min_child_samples": 3, "random_thresholds": fraction})
        for leaves in (32, 64)
        for fraction in (0, 0.3)
    ]
    pool += [boosting({"*:encode": "target"}) for _ in range(2)]
    pool += [boosting(arithmetic) for _ in range(6)]
    pool += [boosting({"objective": name}) for name in ("poisson", "poisson", "gamma")]
    pool += [network({}) for _ in range(9)]
    pool += [network(extra) for extra in (arithmetic, arithmetic, poisson, poisson)]
    forests = [(1, 0.3), (1, 0.7), (5, 0.5)]
    pool += [
        {"learner": learner, "min_samples_leaf": rows, "max_features": fraction}
        for learner in ("extra_trees", "random_forest")
        for rows, fraction in forests
    ]
    pool += [{"learner": "svm", "C": c, "gamma": g} for c, g in [(3, 1), (10, 0.2), (2, 5)]]
    pool += [
        {"learner": "knn", "weights": "distance", "metric": "manhattan"},
        {"learner": "linear", "strength": 20},
        {"learner": "linear", "strength": 3, "*:bins": 16},
        {"learner": "linear", "strength": 1, "*:degree": 3},
        {"learner": "linear", "strength": 5, "steps": "polynomial"},
        {"learner": "lasso"},
        {"learner": "lda", "shrinkage": 0.01},
        {"learner": "qda", "shrinkage": 0.05},
    ]
    for extra in ({}, {}, {}, {}, {}, {}, arithmetic, arithmetic, poisson):
        linear = {
            "linear_tree": True,
            "linear_lambda": between(0.1, 5),
            "num_leaves": round(between(8, 48)),
            "min_child_samples": round(between(2, 12)),
            "random_thresholds": rng.choice([0.6, 1, 1]),
        }
        pool.append(boosting({**linear, **extra}))
    return pool


@dataclass
class Trials:
    """One table's results. A candidate that does not suit it has none."""

    classifies: bool
    # By candidate: each held-out row's error, or the probability of its class.
    outcomes: dict[int, np.ndarray]
    seconds: dict[int, float]

    def losses(self, mixtures: np.ndarray) -> np.ndarray:
        """The logarithm of the loss of each row of outcomes."""
        if self.classifies:
            return np.asarray(np.log(-np.log(np.maximum(mixtures, 1e-15)).mean(axis=-1)))
        return np.asarray(np.log((mixtures**2).mean(axis=-1)) / 2)

    def blend(self, mixture: np.ndarray, candidate: int) -> tuple[float, np.ndarray]:
        """What adding the candidate gains, and the new mixture."""
        if candidate not in self.outcomes:
            return 0, mixture
        tried = mixture + SHARES[:, None] * (self.outcomes[candidate] - mixture)
        gains = self.losses(mixture) - self.losses(tried)
        return (gains.max(), tried[gains.argmax()]) if gains.max() > 0 else (0, mixture)


def run_trials(table: str, pool: list[Candidate]) -> Trials:
    path, target, task = table.rsplit(":", 2)
    key = hashlib.sha256(Path(path).read_bytes() + json.dumps([table, pool]).encode()).hexdigest()
    cached = CACHE / key
    if not cached.exists():
        rows = pd.read_csv(path, dtype=str, keep_default_na=False)
        rows = rows.sample(min(len(rows), MOST_ROWS), random_state=0)
        splitting = {"folds": 4} if len(rows) < 2000 else {"validation_fraction": 0.3}
        spec = {"targets": [target], "task": f"TASK_{task.upper()}", "splitting": splitting}
        with tempfile.NamedTemporaryFile(suffix=".csv") as sample:
            rows.to_csv(sample.name, index=False)
            tool = ROOT / "build" / "bin" / "portfolio_trials"
            printed = subprocess.check_output(
                [tool, sample.name, json.dumps(spec), json.dumps(pool)]
            )
        CACHE.mkdir(parents=True, exist_ok=True)
        cached.write_bytes(printed)

    truth, *results = map(json.loads, cached.read_text().splitlines())
    trials = Trials(task == "classification", {}, {})
    for candidate, result in enumerate(results):
        if result is None:
            continue
        trials.seconds[candidate] = result["seconds"]
        if not result["predictions"]:
            continue
        scores = np.reshape(result["predictions"], (len(truth), -1))
        trials.outcomes[candidate] = (
            scores[np.arange(len(truth)), truth] if trials.classifies else scores[:, 0] - truth
        )
    return trials


def choose(tables: list[Trials], pool_size: int) -> list[int]:
    mixtures = [table.outcomes[0] for table in tables]
    chosen: list[int] = []

    def worth(candidate: int) -> float:
        gains = [
            table.blend(mixed, candidate)[0] for table, mixed in zip(tables, mixtures, strict=True)
        ]
        seconds = [t.seconds[candidate] + FIXED_SECONDS for t in tables if candidate in t.seconds]
        return float(np.minimum(gains, MOST_GAIN).sum() / (sum(seconds) + 5 * FIXED_SECONDS))

    while len(chosen) < SIZE:
        chosen.append(max((c for c in range(1, pool_size) if c not in chosen), key=worth))
        mixtures = [
            t.blend(mixed, chosen[-1])[1] for t, mixed in zip(tables, mixtures, strict=True)
        ]
    return chosen


def gains_within(table: Trials, order: list[int], limits: list[float]) -> list[float]:
    """Over the default model, after so many seconds of trials."""
    mixture, gain, spent, gains = table.outcomes[0], 0.0, 0.0, [0.0] * len(limits)
    for candidate in order:
        spent += table.seconds.get(candidate, 0)
        added, mixture = table.blend(mixture, candidate)
        gain += added
        gains = [gain if spent <= limit else old for limit, old in zip(limits, gains, strict=True)]
    return gains


def report(tables: list[Trials], pool_size: int) -> None:
    limits, groups = [1.0, 3.0, 9.0], 3
    learned, drawn = [], []
    for group in range(groups):
        order = choose([t for i, t in enumerate(tables) if i % groups != group], pool_size)
        for table in tables[group::groups]:
            learned.append(gains_within(table, order, limits))
            shuffles = [random.Random(i).sample(range(1, pool_size), SIZE) for i in range(5)]
            drawn += [gains_within(table, shuffled, limits) for shuffled in shuffles]
    print(f"Loss over the default model's on tables left out, after {limits} seconds a fold")
    for name, gains in ("learned", learned), ("random", drawn):
        print(f"{name:8}", np.exp(-np.mean(gains, axis=0)).round(4))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", metavar="FILE:TARGET:classification|regression")
    pool = draw_pool()
    with ThreadPoolExecutor(2) as workers:
        tables = list(
            workers.map(lambda table: run_trials(table, pool), parser.parse_args().tables)
        )
    report(tables, len(pool))
    lines = ",\n".join(json.dumps(pool[candidate]) for candidate in choose(tables, len(pool)))
    (ROOT / "engine" / "search" / "automl" / "portfolio.inc").write_text(
        f'// Written by `scripts/benchmark portfolio`.\nR"json([\n{lines}\n])json"\n'
    )


if __name__ == "__main__":
    main()
