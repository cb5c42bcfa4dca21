// The Open Inference Protocol over gRPC and HTTP. Raw bytes are written out as its documents give
// them.
#include <google/protobuf/text_format.h>

#include <cstring>

#include "client/connection.h"
#include "inference/inference.pb.h"
#include "tests/support/server_fixture.h"

namespace fitd {
namespace {

using namespace std::string_literals;
using inference::ModelInferResponse;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::ElementsAreArray;
using testing::HasSubstr;

std::vector<double> Doubles(const std::string& raw) {
  std::vector<double> numbers(raw.size() / sizeof(double));
  std::memcpy(numbers.data(), raw.data(), raw.size());
  return numbers;
}

class Inference : public EndToEnd {
 protected:
  // Stores "plane", which predicts a + 10 b.
  void SetUp() override {
    EndToEnd::SetUp();
    std::string csv = "a,b,y\n";
    for (int row = 0; row < 30; ++row)
      csv += fmt::format("{},{},{}\n", row, row % 7, row + 10 * (row % 7));
    Must(fitd().Train("plane", client::FileData(csv), client::MakeSpec("y", "linear_regression")));
  }

  template <typename Response, typename Request>
  absl::StatusOr<Response> Ask(const Request& request) const {
    Response response;
    FITD_RETURN_IF_ERROR(client::Connection(fitd().address(), {})
                             .Call(request, response, absl::Now() + absl::Minutes(1)));
    return response;
  }

  // `text` is the request in protobuf's text form.
  absl::StatusOr<ModelInferResponse> Infer(const std::string& model, const std::string& text,
                                           const Words& raws = {}) const {
    inference::ModelInferRequest request;
    EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &request));
    request.set_model_name(model);
    for (const std::string& raw : raws) request.add_raw_input_contents(raw);
    return Ask<ModelInferResponse>(request);
  }

  HttpReply Post(const std::string& json, const std::string& binary = "") const {
    return Http(
        "POST", "/v2/models/plane/infer", json + binary,
        binary.empty() ? "" : fmt::format("inference-header-content-length: {}\r\n", json.size()));
  }

  void TrainBirds(const std::string& learner, const std::string& target) const {
    v1::Spec spec = client::MakeSpec(target, learner);
    if (target.empty()) spec.clear_targets();
    for (const char* feature : {"island", "bill_length_mm"}) spec.add_features(feature);
    Must(fitd().Train("birds", client::FileData(ReadFile(kPenguins)), spec));
  }
};

TEST_F(Inference, EveryDatatypeIsReadFromItsRawBytes) {
  // The row (1, 2), or for signed types (1, -2).
  const std::tuple<std::string, std::string, double> rows[] = {
      {"FP32", "\0\0\x80\x3F\0\0\0\x40"s, 21},
      {"FP64", "\0\0\0\0\0\0\xF0\x3F\0\0\0\0\0\0\0\x40"s, 21},
      {"FP16", "\0\x3C\0\xC0"s, -19},
      {"BF16", "\x80\x3F\0\x40"s, 21},
      {"INT8", "\1\xFE"s, -19},
      {"INT16", "\1\0\xFE\xFF"s, -19},
      {"INT32", "\1\0\0\0\xFE\xFF\xFF\xFF"s, -19},
      {"INT64", "\1\0\0\0\0\0\0\0\xFE\xFF\xFF\xFF\xFF\xFF\xFF\xFF"s, -19},
      {"UINT8", "\1\2"s, 21},
      {"UINT16", "\1\0\2\0"s, 21},
      {"UINT32", "\1\0\0\0\2\0\0\0"s, 21},
      {"UINT64", "\1\0\0\0\0\0\0\0\2\0\0\0\0\0\0\0"s, 21},
      {"BOOL", "\1\1"s, 11},
      {"BYTES", "\1\0\0\0001\1\0\0\0002"s, 21}};
  for (const auto& [type, raw, expected] : rows) {
    const std::string text =
        fmt::format(R"(inputs {{name: "all" datatype: "{}" shape: [1, 2]}})", type);
    EXPECT_THAT(Doubles(Must(Infer("plane", text, {raw})).raw_output_contents(0)),
                ElementsAre(DoubleNear(expected, 1e-4)))
        << type;
    EXPECT_TRUE(Refused(Infer("plane", text, {raw.substr(0, raw.size() - 1)}),
                        reason::kInvalidRequest, {"all"}))
        << type;
    EXPECT_TRUE(Refused(Infer("plane", text, {raw + raw}), reason::kInvalidRequest, {"all"}))
        << type;
  }
}

TEST_F(Inference, TypedColumnsGiveExactlyTheNativeAnswers) {
  TrainBirds("gradient_boosting", "species");
  const ModelInferResponse response = Must(Infer("birds", R"(id: "7" model_version: "1"
      inputs {name: "bill_length_mm" datatype: "FP64" shape: 2 contents {fp64_contents: [50.1, nan]}}
      inputs {name: "island" datatype: "BYTES" shape: [2, 1] contents {bytes_contents: ["Dream", "Atlantis"]}})"));
  const client::Predictions expected =
      Must(fitd().Predict("birds",
                          client::TableBuilder()
                              .AddStrings("island", {"Dream", "Atlantis"})
                              .AddNumbers("bill_length_mm", {50.1, NAN})
                              .Build(),
                          {v1::OUTPUT_PREDICTION, v1::OUTPUT_PROBABILITIES}));
  EXPECT_EQ(response.id(), "7");
  EXPECT_EQ(response.model_version(), "1");
  EXPECT_EQ(response.parameters().at("unseen").int64_param(), 1);
  EXPECT_THAT(response.outputs(0).contents().bytes_contents(), ElementsAreArray(expected.labels()));
  EXPECT_THAT(response.outputs(1).shape(), ElementsAre(2, 3));
  EXPECT_EQ(response.outputs(1).contents().fp64_contents(4),
            Must(expected.Probabilities("Chinstrap"))[1]);
  // For Triton's Java client, which sends typed tensors and reads raw ones.
  EXPECT_THAT(Doubles(response.raw_output_contents(1)),
              ElementsAreArray(response.outputs(1).contents().fp64_contents()));
  EXPECT_EQ(response.parameters().at("model_id").string_param(), expected.model_id());
}

TEST_F(Inference, TheMetadataDescribesWhatEachKindOfModelAnswers) {
  const std::map<std::string, Words> outputs = {
      {"kmeans", {"prediction", "distance"}},
      {"pca", {"components"}},
      {"gaussian_mixture", {"prediction", "log_density", "probabilities"}},
      {"isolation_forest", {"prediction", "score"}},
      {"kernel_density", {"log_density"}}};
  for (const auto& [learner, names] : outputs) {
    TrainBirds(learner, "");
    inference::ModelMetadataRequest request;
    request.set_name("birds");
    const auto metadata = Must(Ask<inference::ModelMetadataResponse>(request));
    const ModelInferResponse response = Must(Infer(
        "birds",
        R"(inputs {name: "all" datatype: "BYTES" shape: [1, 2] contents {bytes_contents: ["Dream", "41"]}})"));
    ASSERT_EQ(response.outputs_size(), names.size()) << learner;
    for (int i = 0; i < response.outputs_size(); ++i) {
      const auto& output = response.outputs(i);
      EXPECT_EQ(output.name(), names[i]);
      EXPECT_EQ(output.name(), metadata.outputs(i).name());
      EXPECT_EQ(output.datatype(), metadata.outputs(i).datatype());
      EXPECT_EQ(output.contents().fp64_contents_size() + output.contents().bytes_contents_size(),
                metadata.outputs(i).shape(1));
    }
  }
}

TEST_F(Inference, AnImageIsATensorWithMoreDimensions) {
  std::vector<client::Array> images;
  std::vector<double> sums;
  for (int i = 0; i < 40; ++i) {
    images.push_back({{2, 2}, {1.F * i, 1.F * (i % 3), 1.F * (i % 5), 1.F * (i % 7)}});
    sums.push_back(i + 2 * (i % 3) + 3 * (i % 5) + 4 * (i % 7));
  }
  Must(fitd().Train("sum",
                    client::TableBuilder().AddArrays("image", images).AddNumbers("y", sums).Build(),
                    client::MakeSpec("y", "linear_regression")));
  const ModelInferResponse response =
      Must(Infer("sum", R"(inputs {name: "image" datatype: "UINT8" shape: [2, 2, 2]})",
                 {"\1\0\0\0\0\1\0\1"s}));
  EXPECT_THAT(Doubles(response.raw_output_contents(0)),
              ElementsAre(DoubleNear(1, 1e-3), DoubleNear(6, 1e-3)));
}

TEST_F(Inference, MistakesAreNamed) {
  const std::pair<std::string, std::string> cases[] = {
      {R"(inputs {name: "t" datatype: "FP64" shape: [1, 3] contents {fp64_contents: [1, 2, 3]}})",
       "reads 2"},
      {R"(inputs {name: "t" datatype: "FP64" shape: [1, 2] contents {fp32_contents: [1, 2]}})",
       "has 0 elements"},
      {R"(inputs {name: "t" datatype: "STRING" shape: [1, 2]})", "unknown datatype"},
      {R"(inputs {name: "t" datatype: "FP64" shape: [-1, 2]})", "at least 1"},
      {R"(inputs {name: "t" datatype: "BYTES" shape: [1, 2] contents {bytes_contents: ["1", "\377"]}})",
       "UTF-8"},
      {R"(inputs {name: "a" datatype: "FP64"})", "needs a shape"},
      {R"(outputs {name: "predictions"})", "did you mean"}};
  for (const auto& [text, words] : cases)
    EXPECT_TRUE(Refused(Infer("plane", text), reason::kInvalidRequest, {words}));
  EXPECT_TRUE(Refused(
      Infer("plane", R"(inputs {name: "t" datatype: "FP64" shape: [9223372036854775807, 2]})"),
      reason::kLimitExceeded));
  EXPECT_TRUE(Refused(
      Infer("plane", R"(inputs {name: "a" datatype: "FP64" shape: 1 contents {fp64_contents: 1}})"),
      reason::kUnknownColumn, {"\"b\""}));
  EXPECT_TRUE(
      Refused(Infer("plane", R"(model_version: "prod")"), reason::kModelNotFound, {"alias"}));
  inference::ModelReadyRequest ready;
  ready.set_name("nothing");
  EXPECT_FALSE(Must(Ask<inference::ModelReadyResponse>(ready)).ready());
}

TEST_F(Inference, HttpMixesJsonAndBinaryTensors) {
  const HttpReply reply =
      Post(R"({"id": "7", "parameters": {"binary_data_output": true}, "inputs": [
      {"name": "b", "datatype": "INT64", "shape": [2, 1], "data": [[3], [4]]},
      {"name": "a", "datatype": "FP32", "shape": [2], "parameters": {"binary_data_size": 8}}]})",
           "\0\0\x80\x3F\0\0\0\x40"s);
  const std::string json =
      R"({"model_name":"plane","model_version":"1","id":"7","parameters":{"model_id":")" +
      Must(fitd().GetVersion("plane")).model_id() +
      R"("},"outputs":[{"name":"prediction",)"
      R"("datatype":"FP64","shape":[2,1],"parameters":{"binary_data_size":16}}]})";
  ASSERT_THAT(reply.body, testing::StartsWith(json));
  EXPECT_THAT(reply.head,
              HasSubstr(fmt::format("Inference-Header-Content-Length: {}\r\n", json.size())));
  EXPECT_THAT(Doubles(reply.body.substr(json.size())),
              ElementsAre(DoubleNear(31, 1e-4), DoubleNear(42, 1e-4)));

  for (const char* type : {"FP32", "INT32", "INT64", "BYTES"}) {
    EXPECT_THAT(
        Post(
            fmt::format(
                R"({{"inputs": [{{"name": "all", "datatype": "{}", "shape": [1, 2], "data": [1, null]}}]}})",
                type))
            .body,
        HasSubstr(R"("gaps":1)"))
        << type;
  }
  EXPECT_THAT(Http("GET", "/v2/models/plane/versions/1").body,
              HasSubstr(R"("inputs":[{"name":"a","datatype":"FP64","shape":[-1,1]})"));
  EXPECT_THAT(Http("GET", "/v2").body, HasSubstr("binary_tensor_data"));
  EXPECT_EQ(Http("GET", "/v2/models/plane/versions/2/ready").status, 404);
}

TEST_F(Inference, ARequestThatCannotBeParsedIsRefusedWithItsCause) {
  // A small one is parsed on the network thread, and a large one in the pool.
  for (const size_t bytes : {8, 1 << 20}) {
    const absl::Status status = Infer("caf\xE9", "", {std::string(bytes, '\0')}).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << status;
    EXPECT_THAT(status.message(), HasSubstr("not UTF-8"));
  }
}

TEST_F(Inference, HttpRefusesWhatCouldBeMisread) {
  const auto tensor = [](const std::string& rest) {
    return R"({"inputs": [{"name": "all", "datatype": "FP32", "shape": [2, 2], )" + rest + "}]}";
  };
  EXPECT_THAT(Post(tensor(R"("data": [[1], [2, 3, 4]])")).body, HasSubstr("nested as its shape"));
  EXPECT_THAT(Post(tensor(R"("data": [1, [2], 3, 4])")).body, HasSubstr("nested as its shape"));
  EXPECT_THAT(Post(tensor(R"("data": [1, 2, 3])")).body, HasSubstr("shape needs 4"));
  EXPECT_THAT(Post(tensor(R"("data": [1, 2, 3, "4"])")).body, HasSubstr("cannot hold"));
  EXPECT_THAT(Post(tensor(R"("data": [1, 2, 3, NaN])")).body, HasSubstr("never NaN"));
  const std::string binary = tensor(R"("parameters": {"binary_data_size": 16})");
  EXPECT_THAT(Post(binary, std::string(15, '\0')).body, HasSubstr("ends within"));
  EXPECT_THAT(Post(binary, std::string(17, '\0')).body, HasSubstr("after its last tensor"));
  EXPECT_EQ(
      Http("POST", "/v2/models/plane/infer", "{}", "Inference-Header-Content-Length: 3\r\n").status,
      400);
  EXPECT_EQ(Post(std::string(100'000, '[')).status, 400);
}

}  // namespace
}  // namespace fitd
