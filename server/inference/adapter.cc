#include "server/inference/adapter.h"

#include <absl/container/inlined_vector.h>

#include "engine/base/wording.h"
#include "server/inference/inputs.h"
#include "server/inference/tensors.h"
#include "server/scoring.h"

namespace fitd {
namespace {

constexpr int kMaxListedVersions = 1000;

// Neighboring output columns with one tensor name.
using OutputTensor = std::span<const OutputColumn>;
using OutputTensors = absl::InlinedVector<OutputTensor, 2>;

std::string_view TensorName(OutputTensor tensor) { return tensor.front().tensor_name(); }

OutputTensors TensorsOf(const OutputTable& table) {
  OutputTensors tensors;
  for (auto first = table.columns.begin(); first != table.columns.end();) {
    const auto last = std::find_if(first, table.columns.end(), [&](const OutputColumn& column) {
      return column.tensor_name() != first->tensor_name();
    });
    tensors.emplace_back(std::exchange(first, last), last);
  }
  return tensors;
}

// Those of the table's tensors that the request asks for, which by default is all of them.
absl::StatusOr<OutputTensors> ChooseOutputs(const OutputTable& table,
                                            const inference::ModelInferRequest& request) {
  OutputTensors all = TensorsOf(table);
  if (request.outputs().empty()) return all;
  OutputTensors chosen;
  for (const auto& asked : request.outputs()) {
    const auto found = std::ranges::find(all, asked.name(), TensorName);
    if (found == all.end()) {
      std::vector<std::string> names;
      for (const OutputTensor output : all) names.emplace_back(TensorName(output));
      return Error(reason::kInvalidRequest, "the model has no output {}; {}", Quote(asked.name()),
                   Suggest(asked.name(), names));
    }
    if (std::ranges::count(chosen, asked.name(), TensorName) > 0 ||
        asked.parameters().contains("classification")) {
      return Error(reason::kInvalidRequest,
                   R"(ask for the output {} once, and without "classification")",
                   Quote(asked.name()));
    }
    chosen.push_back(*found);
  }
  return chosen;
}

absl::StatusOr<PredictOptions> OptionsFor(const Pipeline& pipeline,
                                          const inference::ModelInferRequest& request) {
  bool has_probabilities = HasProbabilities(pipeline);
  if (!request.outputs().empty()) {
    const OutputTable described = DescribeOutputs(pipeline);
    FITD_ASSIGN_OR_RETURN(const OutputTensors chosen, ChooseOutputs(described, request));
    has_probabilities = std::ranges::count(chosen, "probabilities", TensorName) > 0;
  }
  PredictOptions options{{Output::kPrediction}};
  if (has_probabilities) options.outputs.push_back(Output::kProbabilities);
  return options;
}

void AddOutput(OutputTensor output, size_t rows, TensorForm form,
               inference::ModelInferResponse& response) {
  const bool is_text = output.front().is_text;
  auto& tensor = *response.add_outputs();
  tensor.set_name(std::string(TensorName(output)));
  tensor.set_datatype(is_text ? "BYTES" : "FP64");
  tensor.add_shape(static_cast<int64_t>(rows));
  tensor.add_shape(std::ssize(output));
  if (is_text) (*tensor.mutable_parameters())["content_type"].set_string_param("str");
  std::string* raw = form == TensorForm::kTyped ? nullptr : response.add_raw_output_contents();
  inference::InferTensorContents* typed =
      form == TensorForm::kRaw ? nullptr : tensor.mutable_contents();
  for (const std::string& text : output.front().texts) {
    if (raw != nullptr) AppendRaw(text, *raw);
    if (typed != nullptr) typed->add_bytes_contents(text);
  }
  if (is_text) return;
  std::vector<double> numbers(rows * output.size());
  for (size_t k = 0; k < output.size(); ++k) {
    for (size_t row = 0; row < rows; ++row)
      numbers[row * output.size() + k] = output[k].numbers[row];
  }
  if (raw != nullptr) AppendRaw(numbers, *raw);
  if (typed != nullptr) typed->mutable_fp64_contents()->Add(numbers.begin(), numbers.end());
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
absl::StatusOr<size_t> InferRows(Call& call, const RoutedRequest& routed,
                                 const inference::ModelInferRequest& request, TensorForm form,
                                 inference::ModelInferResponse& response) {
  const LoadedModel& model = routed.model();
  FITD_ASSIGN_OR_RETURN(const PredictOptions options, OptionsFor(model.pipeline, request));
  v1::Data data;
  FITD_RETURN_IF_ERROR(ReadInputs(request, model.pipeline.inputs, data));
  FITD_ASSIGN_OR_RETURN(
      const PredictResult result,
      PredictRows(call, routed, RequestData(call.registry().datasets, data), options));
  FITD_ASSIGN_OR_RETURN(const OutputTensors outputs, ChooseOutputs(result.table, request));

  const size_t colon = model.name.find(':');
  response.set_model_name(model.name.data(), colon);
  response.set_model_version(model.name.c_str() + colon + 1);
  if (!request.id().empty()) response.set_id(request.id());
  (*response.mutable_parameters())["model_id"].set_string_param(model.id);
  AddCounts(result.counts, response);
  for (const OutputTensor output : outputs) AddOutput(output, result.table.rows, form, response);
  return result.table.rows;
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
  const OutputTable outputs = DescribeOutputs(loaded->pipeline);
  for (const OutputTensor output : TensorsOf(outputs))
    describe(metadata.add_outputs(), TensorName(output), output.front().is_text,
             std::ssize(output));
  return metadata;
}

absl::Status Infer(Call& call, const inference::ModelInferRequest& request, size_t request_bytes,
                   TensorForm form, inference::ModelInferResponse& response) {
  const auto parameter = [&](const char* name) -> const inference::InferParameter& {
    const auto found = request.parameters().find(name);
    return found == request.parameters().end() ? inference::InferParameter::default_instance()
                                               : found->second;
  };
  FITD_ASSIGN_OR_RETURN(
      const RoutedRequest routed,
      RoutedRequest::Start(call, ReferenceTo(request.model_name(), request.model_version()),
                           parameter("routing_key").string_param(),
                           parameter("skip_drift").bool_param()));
  return routed.Metered(request_bytes,
                        [&] { return InferRows(call, routed, request, form, response); });
}

}  // namespace fitd
