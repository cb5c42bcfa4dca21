"""Times epochs of the same networks in fitd and PyTorch, and the default CNN on Fashion-MNIST.

An epoch of fitd's is the difference between a job of three epochs and one of one, halved.
"""

import argparse
import gzip
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from server import Fitd, serve

FASHION = Path("/usr/share/datasets/fashion-mnist")
Rows = tuple[np.ndarray, np.ndarray]


def fashion(part: str) -> Rows:
    def read(name: str, header: int) -> np.ndarray:
        packed = (FASHION / f"{part}-{name}-ubyte.gz").read_bytes()
        return np.frombuffer(gzip.decompress(packed), np.uint8, offset=header)

    return read("images-idx3", 16).reshape(-1, 28, 28), read("labels-idx1", 8)


def noise(*shape: int) -> Rows:
    x = np.random.default_rng(0).normal(size=shape).round(2)
    return x, (x.reshape(len(x), -1)[:, -1] > 0).astype(int)


class LastState(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.cell = nn.LSTM(8, 64, batch_first=True)

    def forward(self, x: Any) -> Any:
        return self.cell(x)[0][:, -1]


def torch_cnn() -> Any:
    return nn.Sequential(
        nn.Unflatten(1, (1, 28)),
        *(nn.Conv2d(1, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(32, 64, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(64 * 49, 128), nn.ReLU(), nn.Dropout(0.3), nn.Linear(128, 10)),
    ).to(memory_format=torch.channels_last)


def torch_mlp() -> Any:
    return nn.Sequential(
        nn.Linear(28, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 2)
    )


# The rows, the batch's size, and PyTorch's twin of the learner's default network.
EPOCHS: dict[str, tuple[Callable[[], Rows], int, Callable[[], Any]]] = {
    "mlp": (lambda: noise(200_000, 28), 200, torch_mlp),
    "cnn": (lambda: fashion("t10k"), 64, torch_cnn),
    "rnn": (lambda: noise(20_000, 50, 8), 64, lambda: nn.Sequential(LastState(), nn.Linear(64, 2))),
}


def upload(fitd: Fitd, name: str, rows: Rows) -> None:
    with (fitd.folder / name).open("w") as file:
        for x, y in zip(*rows, strict=True):
            print(json.dumps({"x": x.tolist(), "y": int(y)}, separators=(",", ":")), file=file)
    fitd.run("datasets", "upload", name, fitd.folder / name)


def train(fitd: Fitd, learner: str, **params: object) -> float:
    spec = ["--target", "y", "--task", "classification", "--learner", learner, "--holdout", "0"]
    spec += [f"--param={key}={value}" for key, value in params.items()]
    start = time.perf_counter()
    fitd.run("train", "dataset:train", "--model", "m", *spec)
    return time.perf_counter() - start


def torch_epoch(net: Any, rows: Rows, batch: int) -> float:
    x, y = torch.tensor((rows[0] - rows[0].mean()) / rows[0].std()).float(), torch.tensor(rows[1])
    adam = torch.optim.Adam(net.parameters(), fused=True)
    seconds = []
    for _ in range(2):
        start = time.perf_counter()
        for own in torch.randperm(len(x)).split(batch):
            adam.zero_grad()
            nn.functional.cross_entropy(net(x[own]), y[own].long()).backward()
            adam.step()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def compare_epochs(learner: str) -> None:
    make_rows, batch, make_net = EPOCHS[learner]
    rows = make_rows()
    with serve() as fitd:
        upload(fitd, "train", rows)
        one, three = (
            train(fitd, learner, max_iter=epochs, batch_size=batch, early_stopping="false")
            for epochs in (1, 3)
        )
    own, peer = (three - one) / 2, torch_epoch(make_net(), rows, batch)
    print(f"{learner} epoch: fitd {own:.2f} s, PyTorch {peer:.2f} s, {peer / own:.2f}x")


def learn_fashion(**params: object) -> None:
    with serve() as fitd:
        upload(fitd, "train", fashion("train"))
        upload(fitd, "test", fashion("t10k"))
        seconds = train(fitd, "cnn", **params)
        scores = json.loads(fitd.run("evaluate", "m", "dataset:test", "--json"))
    print(f"Fashion-MNIST: {seconds:.0f} s, test accuracy {scores['metrics']['accuracy']:.4f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = [*EPOCHS, "fashion_start", "fashion"]
    parser.add_argument("workloads", nargs="*", help=", ".join(names))
    for name in parser.parse_args().workloads or names:
        if name == "fashion_start":
            learn_fashion(max_iter=4)
        elif name == "fashion":
            learn_fashion()
        else:
            compare_epochs(name)


if __name__ == "__main__":
    main()
