#include "server/inference/adapter.h"

#include <absl/container/inlined_vector.h>

#include "engine/base/wording.h"
#include "engine/pipeline/inline_data.h"
#include "server/inference/inputs.h"
#include "server/inference/tensors.h"
#include "server/scoring.h"

namespace fitd {
namespace {

constexpr int kMaxListedVersions = 1000;

// A run of each row's scores, or a word for them.
struct OutputTensor {
  enum Source { kScores, kMemberships, kLabel, kVerdict };

  std::string_view name;
  Source source;
  size_t width = 1;
  size_t first = 0;

  bool is_text() const { return source == kLabel || source == kVerdict; }
};

using OutputTensors = absl::InlinedVector<OutputTensor, 2>;

OutputTensors OutputsOf(const Pipeline& pipeline) {
  using enum OutputTensor::Source;
  const OutputSpec& output_spec = pipeline.output_spec;
  const size_t width = output_spec.outputs();
  if (output_spec.task == Task::kRegression) return {{"prediction", kScores, width}};
  if (output_spec.task == Task::kProjection) return {{"components", kScores, width}};
  if (output_spec.task == Task::kPolicy)
    return {{"prediction", kLabel}, {"values", kScores, width}};
  if (output_spec.classifies()) {
    if (!output_spec.has_probabilities) return {{"prediction", kLabel}};
    return {{"prediction", kLabel}, {"probabilities", kScores, width}};
  }
  OutputTensors outputs;
  for (size_t k = 0; k < width; ++k) {
    const bool is_verdict = k == 0 && output_spec.task == Task::kOutliers;
    outputs.push_back({output_spec.columns[k], is_verdict ? kVerdict : kScores, 1, k});
  }
  const size_t clusters =
      pipeline.members.front().model->AuxiliaryColumns(AuxiliaryOutput::kMemberships).size();
  if (clusters > 0) outputs.push_back({"probabilities", kMemberships, clusters});
  return outputs;
}

absl::StatusOr<OutputTensors> ChooseOutputs(const Pipeline& pipeline,
                                            const inference::ModelInferRequest& request) {
  OutputTensors all = OutputsOf(pipeline);
  if (request.outputs().empty()) return all;
  OutputTensors chosen;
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

// `values` are what the output's source has for `rows` rows.
void AddOutput(const OutputTensor& output, const OutputSpec& output_spec,
               std::span<const double> values, size_t rows, TensorForm form,
               inference::ModelInferResponse& response) {
  auto& tensor = *response.add_outputs();
  tensor.set_name(output.name.data(), output.name.size());
  tensor.set_datatype(output.is_text() ? "BYTES" : "FP64");
  tensor.add_shape(static_cast<int64_t>(rows));
  tensor.add_shape(static_cast<int64_t>(output.width));
  if (output.is_text()) (*tensor.mutable_parameters())["content_type"].set_string_param("str");
  std::string* raw = form == TensorForm::kTyped ? nullptr : response.add_raw_output_contents();
  inference::InferTensorContents* typed =
      form == TensorForm::kRaw ? nullptr : tensor.mutable_contents();
  for (size_t row = 0; row < rows; ++row) {
    const std::span<const double> own =
        values.subspan(row * (values.size() / rows), values.size() / rows);
    if (output.is_text()) {
      const std::string_view text =
          output.source == OutputTensor::kLabel
              ? std::string_view(output_spec.labels[output_spec.Decide(own)])
              : VerdictName(own[0]);
      if (raw != nullptr) AppendRaw(text, *raw);
      if (typed != nullptr) typed->add_bytes_contents(text.data(), text.size());
    } else {
      const std::span<const double> numbers = own.subspan(output.first, output.width);
      if (raw != nullptr) AppendRaw(numbers, *raw);
      if (typed != nullptr) typed->mutable_fp64_contents()->Add(numbers.begin(), numbers.end());
    }
  }
}

void AddCounts(std::span<const CellCounts> counts, inference::ModelInferResponse& response) {
  CellCounts total;
  for (const auto [missing, unseen] : counts)
    total = {total.missing + missing, total.unseen + unseen};
  for (const auto& [name, count] : {std::pair{"gaps", total.missing}, {"unseen", total.unseen}}) {
    if (count > 0)
      (*response.mutable_parameters())[name].set_int64_param(static_cast<int64_t>(count));
  }
}

// Returns the number of rows.
absl::StatusOr<size_t> InferRows(const RoutedRequest& routed,
                                 const inference::ModelInferRequest& request, TensorForm form,
                                 Deadline deadline, inference::ModelInferResponse& response) {
  const LoadedModel& model = routed.model();
  const Pipeline& pipeline = model.pipeline;
  FITD_ASSIGN_OR_RETURN(const OutputTensors outputs, ChooseOutputs(pipeline, request));
  v1::Data data;
  FITD_RETURN_IF_ERROR(ReadInputs(request, pipeline.inputs, data));
  FITD_RETURN_IF_ERROR(CheckOneSource(data));
  std::vector<Warning> none;
  FITD_ASSIGN_OR_RETURN(const Table table, DecodeData(data, pipeline.inputs, none));
  const Rows rows = Rows::All(table.rows);
  size_t cells = pipeline.output_spec.outputs();
  for (const OutputTensor& output : outputs)
    cells += output.source == OutputTensor::kMemberships ? output.width : 0;
  FITD_ASSIGN_OR_RETURN(const ServedScores served, ScoreToServe(pipeline, table, rows, cells,
                                                                deadline, &model.traffic.drift()));

  const size_t colon = model.name.find(':');
  response.set_model_name(model.name.data(), colon);
  response.set_model_version(model.name.c_str() + colon + 1);
  if (!request.id().empty()) response.set_id(request.id());
  (*response.mutable_parameters())["model_id"].set_string_param(model.id);
  AddCounts(served.counts, response);
  for (const OutputTensor& output : outputs) {
    const bool is_detail = output.source == OutputTensor::kMemberships;
    std::vector<double> auxiliary;
    if (is_detail) {
      FITD_ASSIGN_OR_RETURN(
          auxiliary, DetailToServe(pipeline, AuxiliaryOutput::kMemberships, table, rows, deadline));
    }
    AddOutput(output, pipeline.output_spec, is_detail ? auxiliary : served.scores, table.rows, form,
              response);
  }
  routed.Shadow(data);
  return table.rows;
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
  request.set_model(metadata.name());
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
    describe(metadata.add_outputs(), output.name, output.is_text(),
             static_cast<int64_t>(output.width));
  }
  return metadata;
}

absl::Status Infer(Call& call, const inference::ModelInferRequest& request, size_t request_bytes,
                   TensorForm form, inference::ModelInferResponse& response) {
  const auto key = request.parameters().find("routing_key");
  FITD_ASSIGN_OR_RETURN(
      const RoutedRequest routed,
      RoutedRequest::Start(call, ReferenceTo(request.model_name(), request.model_version()),
                           key == request.parameters().end() ? "" : key->second.string_param()));
  return routed.Metered(
      request_bytes, [&] { return InferRows(routed, request, form, call.deadline(), response); });
}

}  // namespace fitd
