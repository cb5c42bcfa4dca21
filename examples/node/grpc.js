// Asks the model "penguins" about a bird over gRPC. The API is loaded from its .proto files, so no
// code is generated.
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

/**
 * @typedef {object} PredictResponse
 * @property {string} model
 * @property {{columns: {name: string, strings: string[], numbers: number[]}[]}} table
 */

/**
 * A row as a google.protobuf.Struct. The loader spells that message's fields in camel case, even
 * with `keepCase`.
 * @param {Record<string, string | number | null>} row
 * @returns {{fields: Record<string, object>}}
 */
function toStruct(row) {
  const fields = Object.entries(row).map(([name, value]) => {
    if (value === null) return [name, { nullValue: 0 }];
    return [name, typeof value === "number" ? { numberValue: value } : { stringValue: value }];
  });
  return { fields: Object.fromEntries(fields) };
}

const api = protoLoader.loadSync("fitd/v1/model_service.proto", {
  includeDirs: [fileURLToPath(new URL("../../proto", import.meta.url))],
  keepCase: true,
  defaults: true,
});
const service = /** @type {grpc.ServiceDefinition} */ (api["fitd.v1.ModelService"]);
const ModelService = grpc.makeClientConstructor(service, "ModelService");
const address = process.env.FITD_SERVER ?? "127.0.0.1:50051";
const models = new ModelService(address, grpc.credentials.createInsecure());

const metadata = new grpc.Metadata();
metadata.set("authorization", `Bearer ${process.env.FITD_TOKEN}`);
const rows = [toStruct({ island: "Biscoe", flipper_length_mm: 219 })];
const predict = promisify(models.Predict.bind(models));

/** @type {PredictResponse} */
const reply = await predict({ model: "penguins", data: { rows } }, metadata, {
  deadline: Date.now() + 5000,
});
console.log(reply.model, "says", reply.table.columns[0].strings[0]);
models.close();
