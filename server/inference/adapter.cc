#include "server/inference/adapter.h"

#include "engine/base/wording.h"
#include "server/inference/inputs.h"
#include "server/scoring.h"

namespace fitd {
namespace {

constexpr int kMaxListedVersions = 1000;

// A run of the columns that Predict gives for `source`.
struct OutputTensor {
  std::string_view name;
  v1::Output source;
  size_t first;
  size_t width;
  bool is_text = false;
};

std::vector<OutputTensor> OutputsOf(const Pipeline& pipeline) {
  const Outcome& outcome = pipeline.outcome;
  const size_t width = outcome.outputs();
  constexpr v1::Output kAnswer = v1::OUTPUT_PREDICTION;
  if (outcome.task == Task::kRegression) return {{"prediction", kAnswer, 0, width}};
  if (outcome.task == Task::kProjection) return {{"components", kAnswer, 0, width}};
  if (outcome.task == Task::kPolicy)
    return {{"prediction", kAnswer, 0, 1, true}, {"values", kAnswer, 1, width}};
  std::vector<OutputTensor> outputs;
  size_t probabilities = outcome.has_probabilities ? width : 0;
  if (outcome.classifies()) {
    outputs.push_back({"prediction", kAnswer, 0, 1, true});
  } else {
    for (size_t k = 0; k < width; ++k)
      outputs.push_back(
          {outcome.columns[k], kAnswer, k, 1, k == 0 && outcome.task == Task::kOutliers});
    probabilities = pipeline.members.front().model->DetailColumns(Detail::kMemberships).size();
  }
  if (probabilities > 0)
    outputs.push_back({"probabilities", v1::OUTPUT_PROBABILITIES, 0, probabilities});
  return outputs;
}

absl::StatusOr<std::vector<OutputTensor>> ChooseOutputs(
    const Pipeline& pipeline, const inference::ModelInferRequest& request) {
  std::vector<OutputTensor> all = OutputsOf(pipeline);
  if (request.outputs().empty()) return all;
  std::vector<OutputTensor> chosen;
  for (const auto& asked : request.outputs()) {
    const auto found = std::ranges::find(all, asked.name(), &OutputTensor::name);
    if (found == all.end()) {
      std::vector<std::string> names;
      for (const OutputTensor& output : all) names.emplace_back(output.name);
      return Error(reason::kInvalidRequest, "the model has no output {}; {}", Quote(asked.name()),
                   Suggest(asked.name(), names));
    }
    if (std::ranges::count(chosen, asked.name(), &OutputTensor::name) > 0 ||
        asked.parameters().contains("classification")) {
      return Error(reason::kInvalidRequest,
                   R"(ask for the output {} once, and without "classification")",
                   Quote(asked.name()));
    }
    chosen.push_back(*found);
  }
  return chosen;
}

void AddOutput(const OutputTensor& output, const v1::Table& table, int rows,
               inference::ModelInferResponse& response) {
  auto& tensor = *response.add_outputs();
  tensor.set_name(std::string(output.name));
  tensor.set_datatype(output.is_text ? "BYTES" : "FP64");
  tensor.add_shape(rows);
  tensor.add_shape(static_cast<int64_t>(output.width));
  // The probabilities are the table's last columns.
  const auto first = static_cast<int>(
      output.source == v1::OUTPUT_PREDICTION ? output.first : table.columns_size() - output.width);
  if (output.is_text) {
    (*tensor.mutable_parameters())["content_type"].set_string_param("str");
    *tensor.mutable_contents()->mutable_bytes_contents() = table.columns(first).strings();
    return;
  }
  auto& numbers = *tensor.mutable_contents()->mutable_fp64_contents();
  numbers.Reserve(rows * static_cast<int>(output.width));
  for (int row = 0; row < rows; ++row) {
    for (int k = 0; std::cmp_less(k, output.width); ++k)
      numbers.AddAlreadyReserved(table.columns(first + k).numbers(row));
  }
}

void AddCounts(const v1::PredictResponse& answer, inference::ModelInferResponse& response) {
  for (const v1::InputCounts& input : answer.inputs()) {
    for (const auto& [name, count] :
         {std::pair{"gaps", input.gaps()}, {"unseen", input.unseen()}}) {
      if (count == 0) continue;
      inference::InferParameter& total = (*response.mutable_parameters())[name];
      total.set_int64_param(total.int64_param() + count);
    }
  }
}

}  // namespace

std::string ReferenceTo(const std::string& name, const std::string& version) {
  if (version.empty()) return name;
  return name + (version.find_first_not_of("0123456789") == std::string::npos ? ':' : '@') +
         version;
}

inference::ServerMetadataResponse DescribeServer() {
  inference::ServerMetadataResponse server;
  server.set_name("fitd");
  server.set_version(FITD_VERSION);
  server.add_extensions("binary_tensor_data");
  return server;
}

absl::StatusOr<inference::ModelMetadataResponse> DescribeModel(Call& call,
                                                               const std::string& model) {
  FITD_ASSIGN_OR_RETURN(const ModelHandle loaded, Resolve(call, model));
  inference::ModelMetadataResponse metadata;
  metadata.set_name(loaded->name.substr(0, loaded->name.find(':')));
  metadata.set_platform("fitd_pipeline");
  v1::ListVersionsRequest request;
  request.set_name(metadata.name());
  request.set_page_size(kMaxListedVersions);
  FITD_ASSIGN_OR_RETURN(const v1::ListVersionsResponse page,
                        call.registry().versions.List(request));
  for (const v1::ModelVersion& version : page.model_versions())
    metadata.add_versions(std::to_string(version.version()));

  const auto describe = [](auto* tensor, std::string_view name, bool is_text, int64_t width) {
    tensor->set_name(std::string(name));
    tensor->set_datatype(is_text ? "BYTES" : "FP64");
    tensor->add_shape(-1);
    tensor->add_shape(width);
  };
  for (const Field& input : loaded->pipeline.inputs) {
    const bool is_array = input.type == ColumnType::kArray;
    describe(metadata.add_inputs(), input.name, input.type != ColumnType::kNumber && !is_array,
             is_array ? -1 : 1);
  }
  for (const OutputTensor& output : OutputsOf(loaded->pipeline)) {
    describe(metadata.add_outputs(), output.name, output.is_text,
             static_cast<int64_t>(output.width));
  }
  return metadata;
}

absl::Status Infer(Call& call, const inference::ModelInferRequest& request, size_t request_bytes,
                   inference::ModelInferResponse& response) {
  const auto key = request.parameters().find("routing_key");
  FITD_ASSIGN_OR_RETURN(
      const Visit visit,
      Visit::Start(call, ReferenceTo(request.model_name(), request.model_version()),
                   key == request.parameters().end() ? "" : key->second.string_param()));
  const LoadedModel* model = &visit.model();
  return visit.Metered(request_bytes, [&]() -> absl::StatusOr<size_t> {
    FITD_ASSIGN_OR_RETURN(const std::vector<OutputTensor> outputs,
                          ChooseOutputs(model->pipeline, request));
    std::vector<int> sources;
    for (const v1::Output source : {v1::OUTPUT_PREDICTION, v1::OUTPUT_PROBABILITIES}) {
      if (std::ranges::count(outputs, source, &OutputTensor::source) > 0) sources.push_back(source);
    }
    v1::Data data;
    FITD_RETURN_IF_ERROR(ReadInputs(request, model->pipeline.inputs, data));
    v1::PredictResponse answer;
    FITD_ASSIGN_OR_RETURN(const size_t rows, PredictRows(call, visit, data, {sources}, answer));

    const size_t colon = model->name.find(':');
    response.set_model_name(model->name.substr(0, colon));
    response.set_model_version(model->name.substr(colon + 1));
    response.set_id(request.id());
    AddCounts(answer, response);
    for (const OutputTensor& output : outputs)
      AddOutput(output, answer.table(), static_cast<int>(rows), response);
    return rows;
  });
}

}  // namespace fitd
