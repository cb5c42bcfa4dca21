#include "server/http/inference_json.h"

#include "engine/base/json_writer.h"
#include "server/http/inference_request.h"
#include "server/inference/adapter.h"
#include "server/inference/tensors.h"

namespace fitd {
namespace {

template <typename Texts>
void WriteTexts(std::string_view name, const Texts& texts, JsonWriter& out) {
  out.Text(name)->StartArray();
  for (const std::string& text : texts) out.Text(text);
  out->EndArray();
}

// Leaves the tensor's object open.
template <typename Tensor>
void StartTensor(const Tensor& tensor, JsonWriter& out) {
  out->StartObject();
  out.Text("name").Text(tensor.name()).Text("datatype").Text(tensor.datatype());
  out.Text("shape")->StartArray();
  for (const int64_t side : tensor.shape()) out->Int64(side);
  out->EndArray();
}

void WriteParameters(
    const google::protobuf::Map<std::string, inference::InferParameter>& parameters,
    JsonWriter& out) {
  if (parameters.empty()) return;
  out.Text("parameters")->StartObject();
  for (const auto& [name, value] : parameters) {
    out.Text(name);
    if (value.has_string_param()) {
      out.Text(value.string_param());
    } else {
      out->Int64(value.int64_param());
    }
  }
  out->EndObject();
}

// With `binary`, the elements go there.
void WriteOutput(inference::ModelInferResponse::InferOutputTensor& tensor, std::string* binary,
                 JsonWriter& out) {
  StartTensor(tensor, out);
  if (binary != nullptr) {
    const size_t before = binary->size();
    const auto& numbers = tensor.contents().fp64_contents();
    AppendRaw(std::span(numbers.data(), numbers.size()), *binary);
    for (const std::string& text : tensor.contents().bytes_contents()) AppendRaw(text, *binary);
    (*tensor.mutable_parameters())["binary_data_size"].set_int64_param(
        static_cast<int64_t>(binary->size() - before));
  } else {
    out.Text("data")->StartArray();
    for (const double number : tensor.contents().fp64_contents()) out.Number(number);
    for (const std::string& text : tensor.contents().bytes_contents()) out.Text(text);
    out->EndArray();
  }
  WriteParameters(tensor.parameters(), out);
  out->EndObject();
}

}  // namespace

absl::Status InferOverHttp(Call& call, const std::string& model, HttpRequest& request,
                           HttpResponse& response) {
  FITD_ASSIGN_OR_RETURN(HttpInferRequest asked, HttpInferRequest::Parse(request));
  asked.message.set_model_name(model);
  inference::ModelInferResponse reply;
  FITD_RETURN_IF_ERROR(Infer(call, asked.message, request.body.size(), TensorForm::kTyped, reply));

  std::string binary;
  JsonWriter out(response.body);
  out->StartObject();
  out.Text("model_name").Text(reply.model_name()).Text("model_version").Text(reply.model_version());
  if (!reply.id().empty()) out.Text("id").Text(reply.id());
  WriteParameters(reply.parameters(), out);
  out.Text("outputs")->StartArray();
  for (int i = 0; i < reply.outputs_size(); ++i)
    WriteOutput(*reply.mutable_outputs(i), asked.WantsBinary(i) ? &binary : nullptr, out);
  out->EndArray();
  out->EndObject();
  if (binary.empty()) return absl::OkStatus();
  response.content_type = "application/octet-stream";
  response.headers.emplace_back("Inference-Header-Content-Length",
                                std::to_string(response.body.size()));
  response.body += binary;
  return absl::OkStatus();
}

absl::Status DescribeModelOverHttp(Call& call, const std::string& model, HttpRequest&,
                                   HttpResponse& response) {
  FITD_ASSIGN_OR_RETURN(const inference::ModelMetadataResponse metadata,
                        DescribeModel(call, model));
  JsonWriter out(response.body);
  out->StartObject();
  out.Text("name").Text(metadata.name()).Text("platform").Text(metadata.platform());
  WriteTexts("versions", metadata.versions(), out);
  for (const auto& [name, tensors] :
       {std::pair{"inputs", &metadata.inputs()}, {"outputs", &metadata.outputs()}}) {
    out.Text(name)->StartArray();
    for (const auto& tensor : *tensors) {
      StartTensor(tensor, out);
      out->EndObject();
    }
    out->EndArray();
  }
  out->EndObject();
  return absl::OkStatus();
}

absl::Status DescribeServerOverHttp(Call&, const std::string&, HttpRequest&,
                                    HttpResponse& response) {
  const inference::ServerMetadataResponse metadata = DescribeServer();
  JsonWriter out(response.body);
  out->StartObject();
  out.Text("name").Text(metadata.name()).Text("version").Text(metadata.version());
  WriteTexts("extensions", metadata.extensions(), out);
  out->EndObject();
  return absl::OkStatus();
}

}  // namespace fitd
