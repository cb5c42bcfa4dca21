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
              "007,'=1+1,A,2.5,2025-02-13,5\n"
              "12345678901234567891,\"\",b,\"\",2025-02-14T07:30:00.25Z,5\n")
        << data;
  }
}

TEST_F(Keeping, TheClientReadsThemByName) {
  const client::Predictions answers =
      Must(fitd().Predict("flat",
                          client::RowBuilder()
                              .Add({{"day", "2025-01-13"}, {"x", 1}, {"shop", "a"}, {"id", 42}})
                              .Build(),
                          client::PredictOptions().WithKeptColumns({"id"})));
  EXPECT_THAT(Must(answers.Strings("id")), ElementsAre("42"));
  EXPECT_THAT(answers.values(), ElementsAre(5));
  EXPECT_EQ(client::ReasonOf(answers.Strings("prediction").status()), "UNKNOWN_COLUMN");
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
