// JSON rows over HTTP, the metrics and the log.
#include <sstream>

#include "tests/support/server_fixture.h"

namespace fitd {
namespace {

using google::protobuf::Struct;
using testing::HasSubstr;
using testing::Not;

class JsonRows : public EndToEnd {
 protected:
  HttpReply Post(const std::string& body, const std::string& model = "line",
                 const std::string& headers = "") const {
    return Http("POST", "/v1/models/" + model + ":predict", body, headers);
  }

  std::vector<Struct> RowsOf(const HttpReply& reply) const {
    EXPECT_EQ(reply.status, 200) << reply.body;
    Struct parsed;
    ParseJson(reply.body, parsed);
    std::vector<Struct> rows;
    for (const auto& row : parsed.fields().at("rows").list_value().values())
      rows.push_back(row.struct_value());
    return rows;
  }
};

TEST_F(JsonRows, GiveExactlyTheAnswersOfGrpc) {
  v1::Spec spec = client::MakeSpec("species", "logistic_regression");
  for (const char* feature : {"island", "bill_length_mm"}) spec.add_features(feature);
  Must(fitd().Train("birds", client::FileData(ReadFile(kPenguins)), spec));
  const client::Predictions expected =
      Must(fitd().Predict("birds",
                          client::TableBuilder()
                              .AddStrings("island", {"Dream", "Atlantis", "", "", "Biscoe"})
                              .AddNumbers("bill_length_mm", {50.1, 39, NAN, NAN, 47})
                              .Build(),
                          {v1::OUTPUT_PREDICTION, v1::OUTPUT_PROBABILITIES}));
  const HttpReply reply = Post(R"({"outputs": ["prediction", "probabilities"], "rows": [
      {"island": "Dream", "bill_length_mm": 50.1, "note": "]}\""}, {"bill_length_mm": "39", "island": "Atlantis"},
      {}, {"island": null, "bill_length_mm": null}, {"island": "Biscoe", "bill_length_mm": 47}] } )",
                               "birds%3A1");
  const std::vector<Struct> rows = RowsOf(reply);
  ASSERT_EQ(rows.size(), 5);
  for (int row = 0; row < 5; ++row) {
    EXPECT_EQ(rows[row].fields().at("prediction").string_value(), expected.labels()[row]);
    EXPECT_EQ(rows[row].fields().at("probability_Gentoo").number_value(),
              Must(expected.Probabilities("Gentoo"))[row]);
  }
  EXPECT_THAT(reply.body,
              HasSubstr(R"({"column":"island","gaps":2,"unseen":1,"unseen_values":["Atlantis"]})"));
}

TEST_F(JsonRows, KeepTheColumnsThatAreAskedFor) {
  TrainLine(2);
  EXPECT_THAT(
      Post(R"({"rows": [{"x": 1, "id": 12345678901234567891}], "keep_columns": ["id"]})").body,
      HasSubstr(R"([{"id":"12345678901234567891","prediction":)"));
}

TEST_F(JsonRows, LabelsStayText) {
  const std::string label = "a\"b\\</c>\té";
  Must(fitd().Train("odd",
                    client::TableBuilder()
                        .AddNumbers("x", {1, 2, 3})
                        .AddStrings("y", {label, label, "z"})
                        .Build(),
                    client::MakeSpec("y", "baseline")));
  EXPECT_EQ(
      RowsOf(Post(R"({"rows": [{"x": 1}]})", "odd")).at(0).fields().at("prediction").string_value(),
      label);
}

TEST_F(JsonRows, MistakesAreNamed) {
  TrainLine(2);
  const std::pair<std::string, std::string> cases[] = {
      {"", "must be JSON"},
      {R"([{"x": 1}])", "must be JSON"},
      {std::string(100'000, '['), "must be JSON"},
      {R"({"rows": )" + std::string(100'000, '[') + std::string(100'000, ']') + "}",
       "MALFORMED_FILE"},
      {R"({"rows": [{"x": 1}])", "must be JSON"},
      {R"({"rows": [{"x": 1}]} {"rows": [{"x": 2}]})", "more follows"},
      {R"({"rows": [{"x": 1}], "rows": [{"x": 2}]})", "has no place"},
      {R"({"instances": [{"x": 1}]})", "instances"},
      {R"({"rows": ["x", 1]})", "must be an object"},
      {R"({"rows": [{"x": 1}, 2]})", "MALFORMED_FILE"},
      {R"({"rows": [{"x": "many"}]})", "MALFORMED_VALUE"},
      {R"({"rows": [{"z": 1}]})", "UNKNOWN_COLUMN"},
      {R"({"rows": [{"x": 1}], "outputs": ["probability"]})", "did you mean"},
      {"{\"rows\": [{\"x\": \"\xFF\"}]}", "UTF-8"}};
  for (const auto& [body, words] : cases) {
    const HttpReply reply = Post(body);
    EXPECT_EQ(reply.status, 400) << body.substr(0, 60);
    EXPECT_THAT(reply.body, HasSubstr(words)) << body.substr(0, 60);
  }
  EXPECT_EQ(Post(R"({"rows": [{}]})", "nothing").status, 404);
  EXPECT_EQ(Post(R"({"rows": [{}]})", "%FF%00").status, 400);
  EXPECT_EQ(Post("x", "line", "Content-Encoding: gzip\r\n").status, 400);
  EXPECT_THAT(Http("GET", "/v1/models/line:predict").head, HasSubstr("Allow: POST"));
  EXPECT_THAT(Http("POST", "/v1/models/line:predict?interval=0.9", R"({"rows": [{"x": 1}]})").body,
              HasSubstr("takes no query"));
  EXPECT_EQ(Http("GET", "/nothing").status, 404);
  const HttpConnection garbled(http_address());
  garbled.Send("how do you do\r\n\r\n");
  EXPECT_EQ(garbled.Receive().status, 400);
}

TEST_F(JsonRows, ABadCellIsNamedByItsRowHoweverTheBodyIsLaidOut) {
  TrainLine(2);
  for (const std::string separator : {",", ",\n\n"}) {
    std::string body = "{\n\"rows\": [";
    for (int row = 0; row < 500; ++row) body += R"({"x": 1})" + separator;
    const HttpReply reply = Http("POST", "/v1/models/line:predict", body + R"({"x": "many"}]})");
    EXPECT_THAT(reply.body,
                testing::AllOf(HasSubstr("row 501"), testing::Not(HasSubstr("line 1"))));
  }
}

TEST_F(JsonRows, AnImportOfAnUnknownFormatIsTheCallersMistake) {
  EXPECT_EQ(Http("POST", "/v1/models/guest:import", "no model at all").status, 400);
}

TEST_F(JsonRows, AConnectionCarriesChunkedPipelinedAndAnnouncedBodies) {
  TrainLine(2);
  const std::string path = "/v1/models/line:predict";
  const std::string body = R"({"rows":[{"x":4}]})";
  const HttpConnection connection(http_address());
  connection.Send("POST " + path + " HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n" +
                  body.substr(0, 2) + "\r\n10\r\n" + body.substr(2) + "\r\n0\r\n\r\n" +
                  HttpHead("POST", path, body.size()) + body +
                  HttpHead("POST", path + "?", body.size(), "Expect: 100-continue\r\n"));
  for (int i = 0; i < 3; ++i) {
    if (i == 2) {
      EXPECT_EQ(connection.Receive().status, 100);
      connection.Send(body);
    }
    EXPECT_NEAR(RowsOf(connection.Receive()).at(0).fields().at("prediction").number_value(), 8,
                1e-6);
  }
}

TEST_F(JsonRows, MetricsCountByVersionAndGainNoLabelFromCallers) {
  TrainLine(2);
  TrainLine(3);
  Post(R"({"rows": [{"x": 1}, {"x": 2}]})", "line:1");
  Post(R"({"rows": [{"x": "bad"}]})", "line:1");
  SlopeOf("line:1");
  Post("{}", "made-up");
  const std::string version = R"({model="line",version="1"})";
  EXPECT_EQ(Metric("fitd_predicted_rows_total" + version), 3);
  EXPECT_EQ(Metric("fitd_prediction_errors_total" + version), 1);
  EXPECT_EQ(Metric("fitd_prediction_seconds_count" + version), 3);
  EXPECT_EQ(Metric(R"(fitd_prediction_seconds_bucket{model="line",version="1",le="+Inf"})"), 3);
  EXPECT_EQ(Metric(R"(fitd_calls_total{operation="Predict",code="OK"})"), 2);
  EXPECT_EQ(Metric(R"(fitd_calls_total{operation="Predict",code="NOT_FOUND"})"), 1);
  EXPECT_EQ(Metric(R"(fitd_jobs{state="succeeded"})"), 2);
  EXPECT_EQ(Metric("fitd_cache_models"), 1);
  EXPECT_THAT(Http("GET", "/metrics").body, Not(HasSubstr("made-up")));
  Must(fitd().DeleteVersions("line:1"));
  EXPECT_EQ(Metric("fitd_predicted_rows_total" + version), -1);
}

TEST_F(JsonRows, TheLogIsJsonAndCarriesRequestIds) {
  TrainLine(2);
  EXPECT_THAT(Post("{}", "a%0A%22b%FF", "X-Request-Id: mine-1\r\n").head,
              HasSubstr("X-Request-Id: mine-1"));
  const std::string head = Post("{}").head;
  const std::string given = head.substr(head.find("X-Request-Id: ") + 14, 16);
  std::map<std::string, Struct> by_id;
  std::istringstream log(server().err());
  for (std::string line; std::getline(log, line);) {
    Struct entry;
    ParseJson(line, entry);
    if (entry.fields().contains("request_id"))
      by_id[entry.fields().at("request_id").string_value()] = entry;
  }
  EXPECT_EQ(by_id.at("mine-1").fields().at("reason").string_value(), "INVALID_NAME");
  EXPECT_EQ(by_id.at(given).fields().at("subject").string_value(), "line");
  EXPECT_EQ(by_id.size(), 3);
}

}  // namespace
}  // namespace fitd
