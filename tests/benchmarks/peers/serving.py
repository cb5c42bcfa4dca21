"""500 boosted trees behind the Open Inference Protocol, beside the fastest peers.

One row a call is set against a Python gRPC server with ONNX Runtime, by the server's CPU. A large
batch over loopback is set against the peers in process.
"""

import asyncio
import statistics
import subprocess
import sys
import warnings
from collections.abc import Callable
from typing import Any

import grpc
import lightgbm
import numpy as np
import onnxmltools
import onnxruntime
import psutil
import xgboost
from onnxmltools.convert.common.data_types import FloatTensorType
from tritonclient.grpc import service_pb2, service_pb2_grpc

from calls import grpc_call, train
from server import serve
from tables import nonlinear
from training import median_time

TREES: dict[str, Any] = {"n_estimators": 500, "learning_rate": 0.05}
BATCH = 20_000


def request(rows: np.ndarray) -> Any:
    message = service_pb2.ModelInferRequest(model_name="trees", raw_input_contents=[rows.tobytes()])
    message.inputs.add(name="input", datatype="FP32", shape=rows.shape)
    message.outputs.add(name="probabilities")
    return message


async def python_server(model_file: str) -> None:
    """Prints its port."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model_file, options)

    class Service(service_pb2_grpc.GRPCInferenceServiceServicer):
        async def ModelInfer(self, message: Any, context: Any) -> Any:
            rows = np.frombuffer(message.raw_input_contents[0], "<f4").reshape(
                message.inputs[0].shape
            )
            chances = session.run(["probabilities"], {"input": rows})[0]
            reply = service_pb2.ModelInferResponse(raw_output_contents=[chances.tobytes()])
            reply.outputs.add(name="probabilities", datatype="FP32", shape=chances.shape)
            return reply

    server = grpc.aio.server()
    service_pb2_grpc.add_GRPCInferenceServiceServicer_to_server(Service(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    print(port, flush=True)
    await server.wait_for_termination()


def time_batch(label: str, predict: Callable[[], Any]) -> None:
    print(f"{label:26} {median_time(predict)[0] / BATCH * 1e6:6.2f} us a row", flush=True)


def main() -> None:
    warnings.simplefilter("ignore")
    table = nonlinear(100_000 + BATCH)
    x, y = np.ascontiguousarray(table.drop(columns="y").values, "float32"), table.y.values
    rows, known = x[-BATCH:], (x[:-BATCH], y[:-BATCH])
    light = lightgbm.LGBMClassifier(**TREES, verbose=-1).fit(*known)
    leaves: dict[str, Any] = {"max_leaves": 31, "max_depth": 0, "grow_policy": "lossguide"}
    boost = xgboost.XGBClassifier(**TREES, **leaves).fit(*known).get_booster()
    with serve() as fitd:
        params = {**TREES, "num_leaves": 31, "early_stopping_rounds": 0}
        train(fitd, "trees", table[:-BATCH], *(f"--param={k}={v}" for k, v in params.items()))
        model_file, types = f"{fitd.folder}/trees.onnx", [("input", FloatTensorType([None, 28]))]
        converted = onnxmltools.convert_lightgbm(light, initial_types=types, zipmap=False)
        onnxmltools.save_model(converted, model_file)
        session = onnxruntime.InferenceSession(model_file)
        stub = service_pb2_grpc.GRPCInferenceServiceStub(grpc.insecure_channel(fitd.address))
        batch = request(rows)
        time_batch("LightGBM, in process", lambda: light.booster_.predict(rows))
        time_batch("XGBoost, in process", lambda: boost.inplace_predict(rows))
        time_batch(
            "ONNX Runtime, in process", lambda: session.run(["probabilities"], {"input": rows})
        )
        time_batch("fitd, over gRPC", lambda: stub.ModelInfer(batch))

        def time_calls(label: str, process: int, address: str) -> None:
            method = "inference.GRPCInferenceService/ModelInfer"
            call = grpc_call(address, fitd.folder, method, str(request(rows[:1])))
            micros = statistics.median(call.flood(psutil.Process(process))[0] for _ in range(3))
            print(f"{label:26} {micros:6.1f} us of CPU a call", flush=True)

        time_calls("fitd", fitd.process.pid, fitd.address)
        with subprocess.Popen(
            [sys.executable, __file__, model_file], stdout=subprocess.PIPE
        ) as peer:
            try:
                assert peer.stdout
                time_calls(
                    "Python and ONNX Runtime", peer.pid, f"127.0.0.1:{int(peer.stdout.readline())}"
                )
            finally:
                peer.kill()


if __name__ == "__main__":
    asyncio.run(python_server(sys.argv[1])) if sys.argv[1:] else main()
