#include <google/protobuf/util/json_util.h>

#include <numeric>

#include "engine/base/parallel.h"
#include "tests/support/specs.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

using testing::Contains;
using testing::ElementsAre;

v1::Spec SpecFor(const std::string& learner, const ParamMap& params = {}) {
  v1::Spec spec = MakeSpec("y", learner);
  SetParams(spec, params);
  return spec;
}

double HoldoutAccuracy(std::string_view rows, const v1::Spec& spec) {
  return TrainOn(rows, spec, 0.25).value().record.holdout().metrics().at("accuracy");
}

// A faint picture of 6 by 6, with a short bar somewhere that lies or stands.
std::string BarsJson(size_t rows) {
  Random random(1);
  std::string json;
  for (size_t row = 0; row < rows; ++row) {
    std::vector<std::vector<uint64_t>> image(6, std::vector<uint64_t>(6));
    for (auto& line : image) std::ranges::generate(line, [&] { return random.Below(40); });
    const size_t top = random.Below(4);
    const size_t left = random.Below(4);
    for (size_t i = 0; i < 3; ++i) image[top + i * (row % 2)][left + i * (1 - row % 2)] = 255;
    Strings lines;
    for (const auto& line : image) lines.push_back(fmt::format("[{}]", fmt::join(line, ",")));
    json += fmt::format("{{\"size\": {}, \"image\": [{}], \"y\": {}}}\n", row % 7,
                        fmt::join(lines, ","), row % 2);
  }
  return json;
}

// Sequences of 2 to 7 numbers or words. The class is whether the low mark comes before the high
// one.
std::string MarksJson(size_t rows, bool words) {
  Random random(1);
  std::string json;
  for (size_t row = 0; row < rows; ++row) {
    Strings steps(2 + random.Below(6), words ? "and then" : "0");
    const size_t first = random.Below(steps.size() - 1);
    const Strings marks = words ? Strings{"low", "high"} : Strings{"-1", "1"};
    steps[first] = marks[row % 2];
    steps[first + 1 + random.Below(steps.size() - 1 - first)] = marks[1 - row % 2];
    json += words ? fmt::format("{{\"s\": \"{}\", \"y\": {}}}\n", fmt::join(steps, " "), row % 2)
                  : fmt::format("{{\"s\": [{}], \"y\": {}}}\n", fmt::join(steps, ","), row % 2);
  }
  return json;
}

TEST(Arrays, ReadAlikeFromJsonCsvAndRequests) {
  const Cells expected = {{"2 by 2: 1 2 3 4.5", "1"}, {"", "2"}, {"1 number: 7", "3"}};
  EXPECT_EQ(
      CellsOf(
          Infer(R"([{"a": [[1, 2], [3, 4.5]], "y": 1}, {"a": null, "y": 2}, {"a": [7], "y": 3}])")
              .value()),
      expected);
  EXPECT_EQ(CellsOf(Infer("a,y\n\"[[1, 2], [3, 4.5]]\",1\n,2\n[7],3\n").value()), expected);
  for (
      const std::string json :
      {R"({"rows": [{"a": [[1, 2], [3, 4.5]], "y": 1}, {"y": 2}, {"a": [7], "y": 3}]})",
       R"({"table": {"columns": [{"name": "a", "arrays": [{"shape": [2, 2], "values": [1, 2, 3, 4.5]}, {}, {"values": [7]}]},
                                     {"name": "y", "numbers": [1, 2, 3]}]}})"}) {
    const auto data = std::make_shared<v1::Data>();
    ASSERT_TRUE(google::protobuf::util::JsonStringToMessage(json, data.get()).ok());
    FITD_ASSERT_OK_AND_ASSIGN(const Dataset dataset, InferData(data));
    const ArchiveWriter out;
    dataset.Save(out);
    const std::string bytes = out.Bytes();
    EXPECT_EQ(CellsOf(Dataset::Load(ArchiveReader::Open(bytes).value(), nullptr).value()),
              expected);
  }
  EXPECT_EQ(Infer("a\n\"[0, 10]\"\n\"[0, 10]\"\n").value().columns[0].type, ColumnType::kCategory);
}

TEST(Arrays, AFaultNamesItsRow) {
  const auto with = [](const std::string& cell) {
    return "{\"s\": [1, 2], \"y\": 0, \"x\": 1}\n{\"s\": " + cell + ", \"y\": 1, \"x\": 2}\n";
  };
  EXPECT_TRUE(Refused(TrainOn(with("[[1], [2, 3]]"), SpecFor("rnn")), reason::kMalformedValue,
                      {"row 2", "equally long"}));
  EXPECT_TRUE(Refused(TrainOn(with("[1, null]"), SpecFor("rnn")), reason::kMalformedValue,
                      {"row 2", "not a number"}));
  EXPECT_TRUE(
      Refused(TrainOn(with("[]"), SpecFor("rnn")), reason::kMalformedValue, {"row 2", "empty"}));
  EXPECT_TRUE(Refused(TrainOn(with("[[1, 2]]"), SpecFor("rnn")), reason::kMalformedValue,
                      {"row 2", "each step"}));
  EXPECT_TRUE(Refused(TrainOn(with("[1, 2, 3]"), SpecFor("cnn")), reason::kMalformedValue,
                      {"row 2", "must have 2 numbers"}));
  EXPECT_THAT(ReasonsOf(TrainOn(with("[1, 2, 3]"), SpecFor("knn")).value().record.warnings()),
              Contains("ARRAYS_LEFT_OUT"));
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel model, TrainOn(with("[3, 4]"), SpecFor("knn")));
  EXPECT_EQ(model.pipeline.graph.features()[1].name, "s[1]");
  EXPECT_TRUE(Refused(PredictOn(model.pipeline, FileData(with("[1]"))), reason::kMalformedValue,
                      {"row 2", "must have 2"}));
}

TEST(Networks, AConvolutionFindsABarAnywhere) {
  const std::string json = BarsJson(400);
  EXPECT_GE(HoldoutAccuracy(json, SpecFor("cnn", {{"layers", "conv(8) global_max"},
                                                  {"learning_rate_init", 0.02},
                                                  {"max_iter", 15.0}})),
            0.98);
  EXPECT_LT(HoldoutAccuracy(json, SpecFor("logistic_regression")), 0.8);
  EXPECT_TRUE(Refused(TrainOn(json, SpecFor("cnn", {{"input_shape", std::vector{5.0, 5.0}}})),
                      reason::kUnsuitableData, {"25 numbers", "36"}));
}

TEST(Networks, EveryCellLearnsAnOrder) {
  for (const char* cell : {"simple", "lstm", "gru"}) {
    const v1::Spec spec = SpecFor("rnn", {{"cell", cell},
                                          {"hidden_layer_sizes", 16.0},
                                          {"learning_rate_init", 0.01},
                                          {"max_iter", 25.0}});
    EXPECT_GE(HoldoutAccuracy(MarksJson(400, false), spec), 0.98) << cell;
    v1::Spec of_words = spec;
    SetOptions(of_words, "s", {{"type", "text"}});
    EXPECT_GE(HoldoutAccuracy(MarksJson(400, true), of_words), 0.98) << cell;
  }
}

TEST(Networks, AreTheSameAtAnyThreadCountAloneAndReloaded) {
  for (const auto& [learner, json] :
       {std::pair("cnn", BarsJson(300)), {"rnn", MarksJson(300, false)}}) {
    const v1::Spec spec =
        SpecFor(learner, {{"max_iter", 2.0}, {"batch_size", 128.0}, {"dropout", 0.2}});
    SetThreadCount(1);
    const std::string alone = BytesOf(TrainOn(json, spec).value());
    SetThreadCount(0);
    FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel model, TrainOn(json, spec));
    EXPECT_TRUE(BytesOf(model) == alone) << learner;
    EXPECT_EQ(model.record.training_curve().validation_loss_size(), 2);
    const auto first_chance = [](const Pipeline& pipeline, std::string_view rows) {
      return PredictOn(pipeline, FileData(rows), {v1::OUTPUT_PROBABILITIES})
          .value()
          .table()
          .columns(0)
          .numbers(0);
    };
    EXPECT_EQ(first_chance(ReadModelFile(alone).value().pipeline, json.substr(0, json.find('\n'))),
              first_chance(model.pipeline, json));
  }
}

TEST(Networks, ADivergingLossFailsWithAdvice) {
  v1::Spec spec = PlainSpec("y", "mlp");
  SetParams(spec, {{"solver", "sgd"}, {"learning_rate_init", 5.0}});
  EXPECT_TRUE(Refused(TrainOn(PlainCsv(100), spec), reason::kUnsuitableData,
                      {"diverged", "learning_rate_init"}));
}

absl::StatusOr<TrainedModel> Continue(const TrainedModel& parent, std::string_view csv,
                                      const v1::Spec& spec = {}) {
  FITD_ASSIGN_OR_RETURN(const TrainedModel stored, ReadModelFile(BytesOf(parent)));
  FITD_ASSIGN_OR_RETURN(const Dataset dataset, Infer(csv));
  return Train(spec, 0, dataset, SelectModel, {}, &stored);
}

std::vector<double> Scores(const TrainedModel& model, const std::string& csv) {
  const Table table = ReadFile(csv, {}, model.pipeline.inputs).value();
  return model.pipeline.Score(table, Rows::All(table.rows)).value();
}

TEST(Continuation, NaiveBayesEqualsOneFitOnAllRows) {
  const std::string first = SampleCsv(100, 1);
  const std::string second = SampleCsv(200, 2);
  const v1::Spec spec = SampleSpec("kind", "naive_bayes");
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel grown,
                            Continue(TrainOn(first, spec).value(), second));
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel whole,
                            TrainOn(first + second.substr(SampleCsv(0).size()), spec));
  EXPECT_THAT(Scores(grown, first),
              testing::Pointwise(testing::DoubleNear(1e-10), Scores(whole, first)));
  EXPECT_EQ(grown.record.provenance().earlier_rows(), 100U);
}

TEST(Continuation, ManyNewRowsTeachAndAFewDoNotUndo) {
  const std::string test = PlainCsv(500, 9);
  const std::vector<double> ground_truth =
      Scores(TrainOn(PlainCsv(5000, 8), PlainSpec("y", "ridge")).value(), test);
  const auto error = [&](const TrainedModel& model) {
    const std::vector<double> own = Scores(model, test);
    return std::transform_reduce(own.begin(), own.end(), ground_truth.begin(), 0.0, std::plus(),
                                 [](double a, double b) { return std::abs(a - b) / 500; });
  };
  for (const char* learner : {"sgd", "mlp"}) {
    FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel small,
                              TrainOn(PlainCsv(12, 1), PlainSpec("y", learner)));
    FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel grown, Continue(small, PlainCsv(1500, 2)));
    v1::Spec once;
    SetParams(once, {{"max_iter", 1.0}});
    FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel nudged,
                              Continue(grown, "side,b,a,y\nleft,100,0,9\n", once));
    EXPECT_LT(error(grown), error(small) / 2) << learner;
    EXPECT_LT(error(nudged), error(grown) + 0.5) << learner;
  }
}

TEST(Continuation, RefusesWhatWouldChange) {
  const std::string csv = SampleCsv(60);
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel parent, TrainOn(csv, SampleSpec("kind", "mlp")));
  EXPECT_TRUE(Refused(Continue(parent, csv + "0,0,red,0,no,odd\n"), reason::kMalformedValue,
                      {"row 61", "\"odd\""}));
  EXPECT_TRUE(Refused(Continue(parent, "x,z,kind\n1,2,low\n"), reason::kUnknownColumn, {"colour"}));
  EXPECT_TRUE(Refused(Continue(parent, csv, MakeSpec("flag")), reason::kInvalidRequest,
                      {"`spec.targets`"}));
  v1::Spec wider;
  SetParams(wider, {{"hidden_layer_sizes", 7.0}});
  EXPECT_TRUE(Refused(Continue(parent, csv, wider), reason::kInvalidParameter, {"layers"}));
  EXPECT_TRUE(Refused(Continue(TrainOn(csv, SampleSpec("kind", "knn")).value(), csv),
                      reason::kInvalidRequest, {"\"sgd\""}));
  EXPECT_THAT(Continue(parent, "x,z,colour,kind\n1,2,red,top\n").value().record.labels(),
              ElementsAre("low", "mid", "top"));
}

}  // namespace
}  // namespace fitd
