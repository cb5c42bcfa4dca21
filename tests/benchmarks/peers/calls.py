"""What one row costs the server beside an empty call, how fast a stream is, and latencies.

The load comes from h2load, of Debian's nghttp2-client.
"""

import json
import re
import statistics
import struct
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil

from server import Fitd, serve
from tables import messages, mixed, nonlinear, save

CALLS = 20_000
ROUNDS = 7
GRPC_HEADERS = ["-H", "te: trailers", "-H", "content-type: application/grpc"]


@dataclass
class Call:
    url: str
    body: Path
    messages: int = 1

    def flood(self, server: psutil.Process, connections: int = 4) -> tuple[float, float]:
        """The server's microseconds of CPU for each message, and the messages a second."""
        count = CALLS // self.messages
        load = [f"-n{count}", f"-c{connections}", f"-m{32 // connections}"]
        before = cpu_seconds(server)
        report = h2load(*load, *GRPC_HEADERS, "-d", self.body, self.url)
        seconds = cpu_seconds(server) - before
        # A failed gRPC call is also HTTP 200, but it carries no message.
        if int(re.findall(r"\((\d+)\) data", report)[0]) < 5 * CALLS:
            raise RuntimeError(report)
        rate = float(re.findall(r"([\d.]+) req/s", report)[0])
        return seconds / CALLS * 1e6, rate * self.messages


def cpu_seconds(process: psutil.Process) -> float:
    """By the process's own clock, which is far finer than the ticks in /proc."""
    return time.clock_gettime(~process.pid << 3 | 2)


def h2load(*words: object) -> str:
    report = subprocess.check_output(["h2load", *map(str, words)], text=True)
    if " 0 failed, 0 errored" not in report:
        raise RuntimeError(report)
    return report


def grpc_call(address: str, folder: Path, method: str, text: str, count: int = 1) -> Call:
    """`text` is the request in protobuf's text form, and is sent `count` times in each call."""
    service, name = method.split("/")
    package = service.rsplit(".", 1)[0]
    files = ["fitd/v1/model_service.proto", "inference/inference.proto"]
    command = ["protoc", "-Iproto", f"--encode={package}.{name}Request", *files]
    message = subprocess.check_output(command, input=text.encode())
    body = folder / f"body{len(list(folder.glob('body*')))}"
    body.write_bytes(count * (struct.pack(">BI", 0, len(message)) + message))
    return Call(f"http://{address}/{method}", body, count)


def as_bytes(row: pd.Series) -> str:
    return "".join(f"\\{byte:03o}" for byte in row.values.astype("<f4").tobytes())


def as_table(row: pd.Series) -> str:
    def column(name: str, value: Any) -> str:
        cell = f"strings: {json.dumps(value)}" if isinstance(value, str) else f"numbers: {value}"
        return f'columns {{ name: "{name}" {cell} }}'

    return f"data {{ table {{ {' '.join(column(str(k), v) for k, v in row.items())} }} }}"


def train(fitd: Fitd, model: str, table: pd.DataFrame, *flags: str) -> pd.Series:
    """Returns a row to ask about."""
    save(table, fitd.folder / model)
    fitd.run("train", fitd.folder / model, "--model", model, "--target=y", *flags)
    return table.drop(columns="y").iloc[0]


def latencies(label: str, fitd: Fitd, *words: object) -> None:
    """Ten connections, a millisecond apart, that each send a hundred calls a second."""
    log = fitd.folder / f"{label}.log"
    h2load("-n5000", "-c10", "-r1", "--rate-period=1ms", "--rps=100", f"--log-file={log}", *words)
    p50, p99 = np.percentile(np.loadtxt(log)[:, 2], [50, 99])
    print(f"{label} at 1,000 calls a second: p50 {p50:.0f} us, p99 {p99:.0f} us")


def main() -> None:
    trees = ["--param=n_estimators=500", "--param=num_leaves=31", "--param=early_stopping_rounds=0"]
    with serve() as fitd:
        numbers = train(fitd, "trees", nonlinear(50_000), *trees)
        raw = train(fitd, "mixed", mixed(30_000, 6, 8, 12))
        text = train(fitd, "text", messages(10_000), "--learner=logistic_regression")

        def call(method: str, request: str, count: int = 1) -> Call:
            return grpc_call(fitd.address, fitd.folder, method, request, count)

        tensor = 'inputs { name: "input" datatype: "FP32" shape: [1, 28] }'
        tensor += f'outputs {{ name: "probabilities" }} raw_input_contents: "{as_bytes(numbers)}"'
        matrix = f'model: "trees" data {{ matrix {{ float32: "{as_bytes(numbers)}" }} }}'
        inference, predict = "inference.GRPCInferenceService/", "fitd.v1.ModelService/Predict"
        calls = {
            "empty call": call(inference + "ServerLive", ""),
            "ModelInfer, 500 trees": call(inference + "ModelInfer", 'model_name: "trees"' + tensor),
            "Predict, 500 trees": call(predict, matrix),
            "Predict, 14 mixed columns": call(predict, 'model: "mixed"' + as_table(raw)),
            "Predict, 30 words": call(predict, 'model: "text"' + as_table(text)),
        }
        server = psutil.Process(fitd.process.pid)
        # In turns, so that a slow spell of the machine falls on all.
        rounds = [[each.flood(server) for each in calls.values()] for _ in range(ROUNDS)]
        medians = np.median(rounds, axis=0)
        for label, (micros, rate) in zip(calls, medians, strict=True):
            ratio = micros / medians[0][0]
            print(f"{label:26} {micros:5.1f} us of CPU, {ratio:.2f}x empty, {rate:6.0f} calls/s")

        unary, stream = calls["Predict, 500 trees"], call(predict + "Stream", matrix, CALLS)
        rates = [
            statistics.median(each.flood(server, 1)[1] for _ in range(3))
            for each in (unary, stream)
        ]
        print(f"one connection: {rates[0]:.0f} calls/s, or {rates[1]:.0f} messages/s in a stream")

        latencies("gRPC", fitd, *GRPC_HEADERS, "-d", unary.body, unary.url)
        body = fitd.folder / "row.json"
        body.write_text(json.dumps({"rows": [numbers.to_dict()]}))
        url = f"http://{fitd.http_address}/v1/models/trees:predict"
        latencies("HTTP", fitd, "--h1", "-d", body, url)


if __name__ == "__main__":
    main()
