"""Asks the model "penguins" about a bird, through stubs that protoc has generated."""

import os

import grpc
from fitd.v1 import model_service_pb2, model_service_pb2_grpc

channel = grpc.insecure_channel(os.environ["FITD_SERVER"])
models = model_service_pb2_grpc.ModelServiceStub(channel)
request = model_service_pb2.PredictRequest(model="penguins")
request.data.rows.add().update({"island": "Biscoe", "flipper_length_mm": 219})
token = ("authorization", "Bearer " + os.environ["FITD_TOKEN"])
reply = models.Predict(request, metadata=[token], timeout=5)
print(reply.model, "says", reply.table.columns[0].strings[0])
