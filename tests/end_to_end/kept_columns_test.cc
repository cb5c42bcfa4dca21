// Columns of the rows that come back beside the answers.
#include "tests/support/server_fixture.h"

namespace fitd {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Keeping : public EndToEnd {
 protected:
  void SetUp() override {
    StartServer();
    Must(fitd().Train("flat",
                      client::FileData("day,x,shop,y\n2025-01-13,1,a,5\n2025-01-14,2,b,5\n"
                                       "2025-01-15,3,a,5\n2025-01-16,4,b,5\n"),
                      client::MakeSpec("y", "baseline")));
  }
};

TEST_F(Keeping, EveryFormOfAFileGivesTheCellsAsTheyWereWritten) {
  const std::string csv = WriteFile("rows.csv",
                                    "shop,id,x,day,\"a, b\"\n"
                                    "A,007,2.50,13.02.2025,=1+1\n"
                                    "b,12345678901234567891,,2025-02-14T08:30:00.25+01:00,\n");
  const std::string json = WriteFile("rows.jsonl", R"(
      {"shop": "A", "id": "007", "x": 2.50, "day": "13.02.2025", "a, b": "=1+1"}
      {"shop": "b", "id": 12345678901234567891, "day": "2025-02-14T08:30:00.25+01:00"})");
  Output({"datasets", "upload", "rows", csv});
  for (const std::string& data : {csv, json, std::string("dataset:rows")}) {
    EXPECT_EQ(Output({"predict", "flat", data, "--keep", "id,\"a, b\"", "--keep", "shop,x,day"}),
              "id,\"a, b\",shop,x,day,prediction\n"
              "007,'=1+1,A,2.50,13.02.2025,5\n"
              "12345678901234567891,\"\",b,\"\",2025-02-14T08:30:00.25+01:00,5\n")
        << data;
  }
}

TEST_F(Keeping, AnInputKeepsAllItsDigits) {
  const std::string id = "1700500000000000001";
  const std::string csv = WriteFile("rows.csv", "day,X,shop\n2025-01-13," + id + ",a\n");
  Output({"datasets", "upload", "rows", csv});
  for (const std::string& data : {csv, std::string("dataset:rows")})
    EXPECT_EQ(Output({"predict", "flat", data, "--keep", "x"}), "x,prediction\n" + id + ",5\n");
  EXPECT_THAT(
      Http("POST", "/v1/models/flat:predict",
           R"({"keep_columns": ["x"], "rows": [{"day": null, "shop": "a", "x": )" + id + "}]}")
          .body,
      HasSubstr(R"("x":")" + id));
  const auto keep_x = client::PredictOptions().WithKeptColumns({"x"});
  const v1::Data row =
      client::RowBuilder().Add({{"day", "2025-01-13"}, {"x", id}, {"shop", "a"}}).Build();
  EXPECT_THAT(Must(Must(fitd().Predict("flat", row, keep_x)).Strings("x")), ElementsAre(id));
  const v1::Data matrix = client::MatrixData(std::vector<double>{1e9, 2.5, 0});
  EXPECT_THAT(Must(Must(fitd().Predict("flat", matrix, keep_x)).Strings("x")), ElementsAre("2.5"));
}

TEST_F(Keeping, ARowOfMissingValuesKeepsItsPlace) {
  const std::string csv =
      WriteFile("rows.csv", "day,x,shop,y\n2025-01-13,1,a,4\n,,,\n\n2025-01-13,2,mauve,6\n,,,\n");
  const std::string json = WriteFile("rows.jsonl", R"({"day": null, "x": 1, "shop": "a"}
      {}
      {"x": 2, "shop": "mauve"})");
  Output({"datasets", "upload", "rows", csv});
  for (const std::string& data : {csv, json, std::string("dataset:rows")}) {
    const Ended ended = Fitctl({"predict", "flat", data, "--keep", "x"});
    EXPECT_EQ(ended.out, "x,prediction\n1,5\n\"\",5\n2,5\n") << data;
    EXPECT_THAT(ended.err, HasSubstr(R"(1 of 3 rows, such as "mauve")"));
  }
  EXPECT_EQ(Json<v1::Evaluation>({"evaluate", "flat", csv, "--json"}).rows(), 2);
}

TEST_F(Keeping, TheClientReadsThemByName) {
  const client::Predictions predictions =
      Must(fitd().Predict("flat",
                          client::RowBuilder()
                              .Add({{"day", "2025-01-13"}, {"x", 1}, {"shop", "a"}, {"id", 42}})
                              .Build(),
                          client::PredictOptions().WithKeptColumns({"id"})));
  EXPECT_THAT(Must(predictions.Strings("id")), ElementsAre("42"));
  EXPECT_THAT(predictions.values(), ElementsAre(5));
  EXPECT_EQ(client::ReasonOf(predictions.Strings("prediction").status()), "UNKNOWN_COLUMN");
}

TEST_F(Keeping, MistakesAreNamed) {
  const std::string rows = WriteFile("rows.csv", "day,x,shop,prediction\n2025-01-13,1,a,4\n");
  EXPECT_THAT(Refusal(1, {"predict", "flat", rows, "--keep", "id"}),
              HasSubstr(R"(lack the column "id")"));
  EXPECT_THAT(Refusal(1, {"predict", "flat", rows, "--keep", "x,X"}), HasSubstr("once"));
  EXPECT_THAT(Refusal(1, {"predict", "flat", rows, "--keep", "prediction"}),
              HasSubstr("of its own"));
  // Twelve numbers would also be three rows of four.
  EXPECT_THAT(fitd()
                  .Predict("flat", client::MatrixData(std::vector<double>(12, 1e9)),
                           client::PredictOptions().WithKeptColumns({"id"}))
                  .status()
                  .ToString(),
              HasSubstr("column_names"));
}

}  // namespace
}  // namespace fitd
