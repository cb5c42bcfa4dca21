// Train, Predict, Evaluate and CrossValidate, and the datasets that they read.
#include <cmath>
#include <sstream>

#include "client/calls.h"
#include "tests/support/server_fixture.h"

namespace fitd {
namespace {

using client::DatasetData;
using client::FileData;
using client::MakeSpec;
using client::Predictions;
using client::RowBuilder;
using client::Source;
using client::TableBuilder;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pointwise;

std::vector<double> Copy(std::span<const double> values) { return {values.begin(), values.end()}; }

client::PredictionSink AppendTo(std::vector<double>& values) {
  return [&values](const Predictions& batch) {
    values.insert(values.end(), batch.values().begin(), batch.values().end());
    return absl::OkStatus();
  };
}

class Models : public EndToEnd {
 protected:
  absl::StatusOr<v1::ModelVersion> TrainOn(const std::string& csv, const v1::Spec& spec) const {
    return fitd().Train("m", FileData(csv), spec);
  }
};

TEST_F(Models, EveryFormOfDataGivesTheSameAnswers) {
  // y = 1 + 2a - 3b, but for a wobble that keeps the folds' errors from being rounding noise.
  std::vector<double> a, b, y, doubles;
  std::string csv = "a,b,y\n";
  RowBuilder rows;
  for (int i = 0; i < 40; ++i) {
    a.push_back(i / 4.0);
    b.push_back(i * 7 % 11);
    y.push_back(1 + 2 * a[i] - 3 * b[i] + (i % 3 - 1) / 64.0);
    doubles.insert(doubles.end(), {a[i], b[i], y[i]});
    csv += fmt::format("{},{},{}\n", a[i], b[i], y[i]);
    rows.Add({{"a", a[i]}, {"b", b[i]}, {"y", y[i]}});
  }
  const std::vector<float> floats(doubles.begin(), doubles.end());
  const std::string path = WriteFile("rows.csv", csv);
  Must(fitd().UploadDataset("rows", Source::File(path)));
  const std::vector<v1::Data> forms = {
      TableBuilder().AddNumbers("a", a).AddNumbers("b", b).AddNumbers("y", y).Build(),
      rows.Build(),
      client::MatrixData(doubles, {"a", "b", "y"}),
      client::MatrixData(floats, {"a", "b", "y"}),
      FileData(csv),
      DatasetData("rows")};

  const v1::Spec spec = MakeSpec("y", "linear_regression");
  Must(fitd().Train("first", forms[0], spec));
  const std::vector<double> expected = Copy(Must(fitd().Predict("first", forms[0])).values());
  ASSERT_THAT(expected, Pointwise(DoubleNear(0.03), y));
  double mse = 0;
  for (size_t i = 0; i < y.size(); ++i) mse += std::pow(expected[i] - y[i], 2) / 40;
  const double folds_mse = Must(fitd().CrossValidate(forms[0], spec)).metrics().at("mse");
  EXPECT_NEAR(folds_mse, mse, mse / 2);

  for (const v1::Data& form : forms) {
    SCOPED_TRACE(&form - forms.data());
    EXPECT_EQ(Copy(Must(fitd().Predict("first", form)).values()), expected);
    EXPECT_NEAR(Must(fitd().Evaluate("first", form)).metrics().at("mse"), mse, 1e-12);
    EXPECT_NEAR(Must(fitd().CrossValidate(form, spec)).metrics().at("mse"), folds_mse, 1e-12);
    Must(fitd().Train("again", form, spec));
    EXPECT_THAT(Copy(Must(fitd().Predict("again", forms[0])).values()),
                Pointwise(DoubleNear(1e-10), expected));
  }
  std::vector<double> from_file, from_dataset;
  FITD_ASSERT_OK(fitd().PredictFile("first", Source::File(path), AppendTo(from_file)));
  FITD_ASSERT_OK(fitd().PredictDataset("first", "rows", AppendTo(from_dataset)));
  EXPECT_EQ(from_file, expected);
  EXPECT_EQ(from_dataset, expected);
  EXPECT_NEAR(Must(fitd().EvaluateFile("first", Source::File(path))).metrics().at("mse"), mse,
              1e-12);
}

TEST_F(Models, AClassifierGivesLabelsProbabilitiesAndCounts) {
  v1::Spec spec = MakeSpec("species", "logistic_regression");
  spec.add_features("island");
  spec.add_features("bill_length_mm");
  Must(TrainOn(ReadFile(kPenguins), spec));
  const Predictions predictions =
      Must(fitd().Predict("m",
                          RowBuilder()
                              .Add({{"island", "Dream"}, {"bill_length_mm", 51}})
                              .Add({{"island", "Torgersen"}, {"bill_length_mm", client::kGap}})
                              .Add({{"island", "Atlantis"}, {"bill_length_mm", 34.5}})
                              .Build(),
                          {v1::OUTPUT_PREDICTION, v1::OUTPUT_PROBABILITIES}));
  EXPECT_EQ(predictions.model(), "m:1");
  EXPECT_EQ(predictions.rows(), 3);
  EXPECT_THAT(predictions.labels(), ElementsAre("Chinstrap", "Adelie", "Adelie"));
  EXPECT_TRUE(predictions.values().empty());
  EXPECT_GT(Must(predictions.Probabilities("Chinstrap"))[0], 0.9);
  EXPECT_TRUE(Refused(predictions.Probabilities("Emperor"), reason::kUnknownColumn, {"Emperor"}));
  ASSERT_EQ(predictions.response().inputs_size(), 2);
  EXPECT_EQ(predictions.response().inputs(0).unseen(), 1);
  EXPECT_EQ(predictions.response().inputs(1).gaps(), 1);
}

TEST_F(Models, AFileOfManyChunksIsAnsweredInOrderByOneVersion) {
  constexpr int kRows = 1'000'000;
  TrainLine(2);
  TrainLine(3);
  Must(fitd().SetAlias("line:1", "prod"));
  std::istringstream file(LineCsv(kRows, 2));
  int rows = 0, wrong = 0, batches = 0;
  FITD_ASSERT_OK(
      fitd().PredictFile("line@prod", Source::Stream(file), [&](const Predictions& batch) {
        if (batches++ == 0) Must(fitd().SetAlias("line:2", "prod"));
        for (const double value : batch.values()) wrong += std::abs(value - 2.0 * rows++) > 1e-3;
        return absl::OkStatus();
      }));
  EXPECT_EQ(rows, kRows);
  EXPECT_EQ(wrong, 0);
  EXPECT_GT(batches, 1);

  file = std::istringstream(file.str());
  const auto refuse = [](const Predictions&) { return absl::AbortedError("enough"); };
  EXPECT_EQ(fitd().PredictFile("line", Source::Stream(file), refuse), absl::AbortedError("enough"));
}

TEST_F(Models, AStreamAnswersEachRequestUntilAnError) {
  TrainLine(2);
  TrainLine(3);
  client::PredictionStream stream = fitd().OpenPredictionStream();
  for (int x = 0; x < 200; ++x) {
    const std::vector<double> row = {1.0 * x};
    const Predictions prediction =
        Must(stream.Predict(x % 2 == 0 ? "line:1" : "line:2", client::MatrixData(row)));
    ASSERT_NEAR(prediction.values()[0], (2 + x % 2) * x, 1e-9);
  }
  const v1::Data row = RowBuilder().Add({{"x", 1}}).Build();
  EXPECT_TRUE(Refused(stream.Predict("line:3", row), reason::kModelNotFound));
  EXPECT_TRUE(Refused(stream.Predict("line:1", row), reason::kModelNotFound));
}

TEST_F(Models, RequestsSentWithoutWaitingAreAnsweredInOrderUntilAnError) {
  TrainLine(2);
  constexpr int kRequests = 2000;
  for (const int bad : {kRequests, 1234}) {
    v1::PredictStreamRequest request;
    v1::PredictStreamResponse response;
    int sent = 0;
    int received = 0;
    const auto fill = [&] {
      request.set_model(sent == bad ? "line:9" : "line");
      // Explaining is never quick, so it leaves the network thread.
      request.clear_outputs();
      request.add_outputs(v1::OUTPUT_PREDICTION);
      if (sent % 97 < 2) request.add_outputs(v1::OUTPUT_EXPLANATION);
      *request.mutable_data() = client::MatrixData(std::vector{1.0 * sent});
      return ++sent < kRequests;
    };
    const auto receive = [&] {
      EXPECT_NEAR(Predictions(response.batch()).values()[0], 2 * received++, 1e-9);
      return absl::OkStatus();
    };
    const absl::Status status =
        client::Exchange(client::Connection(fitd().address(), {}), absl::Minutes(1), request, fill,
                         response, receive);
    EXPECT_EQ(received, bad);
    EXPECT_EQ(status.code(),
              bad == kRequests ? absl::StatusCode::kOk : absl::StatusCode::kNotFound);
  }
}

TEST_F(Models, BadTrainingInputIsNamed) {
  const std::string csv = LineCsv(30, 2);
  EXPECT_TRUE(Refused(TrainOn(csv, MakeSpec("z")), reason::kUnknownColumn, {"\"z\"", "\"y\""}));
  EXPECT_TRUE(Refused(TrainOn(csv, MakeSpec("y", "linear_regresion")), reason::kUnknownLearner,
                      {"linear_regression"}));
  EXPECT_TRUE(Refused(TrainOn(csv, MakeSpec("y", "", {{"learning_rte", 0.1}})),
                      reason::kUnknownParameter, {"learning_rate"}));
  EXPECT_TRUE(Refused(TrainOn(csv, MakeSpec("y", "", {{"learning_rate", -1}})),
                      reason::kInvalidParameter, {"learning_rate"}));
  EXPECT_TRUE(
      Refused(TrainOn(csv + "1,2,3\n", MakeSpec("y")), reason::kMalformedFile, {"line 32"}));
  EXPECT_TRUE(Refused(TrainOn("", MakeSpec("y")), reason::kEmptyTable));
  EXPECT_TRUE(Refused(TrainOn("x,y\n", MakeSpec("y")), reason::kEmptyTable));
  EXPECT_TRUE(Refused(TrainOn("x,y\n1,a\n2,a\n3,a\n4,a\n5,a\n", MakeSpec("y")),
                      reason::kUnsuitableData, {"\"y\""}));
  EXPECT_TRUE(Refused(fitd().Train("a b", FileData(csv), MakeSpec("y")), reason::kInvalidName));
  EXPECT_TRUE(Refused(fitd().Train("m", DatasetData("none"), MakeSpec("y")),
                      reason::kDatasetNotFound, {"none"}));
  EXPECT_TRUE(Refused(fitd().CrossValidate(FileData(csv), MakeSpec("z")), reason::kUnknownColumn));
  EXPECT_THAT(Must(fitd().ListVersions()), IsEmpty());
  FITD_ASSERT_OK(TrainOn(csv, MakeSpec("y")));
}

TEST_F(Models, BadRowsAreNamed) {
  TrainLine(2);
  EXPECT_TRUE(
      Refused(fitd().Predict("lime", FileData("x\n1\n")), reason::kModelNotFound, {"line"}));
  EXPECT_TRUE(
      Refused(fitd().Predict("line", FileData("z\n1\n")), reason::kUnknownColumn, {"\"x\""}));
  EXPECT_TRUE(Refused(fitd().Predict("line", FileData("x\n1\nabc\n")), reason::kMalformedValue,
                      {"line 3", "\"x\"", "abc"}));
  EXPECT_TRUE(Refused(fitd().Predict("line", TableBuilder().AddStrings("x", {"1", "abc"}).Build()),
                      reason::kMalformedValue, {"row 2", "abc"}));
  EXPECT_TRUE(Refused(fitd().Predict("line", TableBuilder().AddNumbers("x", {INFINITY}).Build()),
                      reason::kMalformedValue));
  EXPECT_TRUE(Refused(fitd().Predict("line", v1::Data()), reason::kEmptyTable));
  EXPECT_TRUE(
      Refused(fitd().Evaluate("line", FileData("x\n1\n")), reason::kUnknownColumn, {"\"y\""}));
  EXPECT_EQ(SlopeOf("line"), 2);
}

TEST_F(Models, ADatasetIsReplacedOnlyOnRequest) {
  const Source first = Source::File(WriteFile("first.csv", LineCsv(10, 1)));
  const std::string second = WriteFile("second.csv", LineCsv(12, 1));
  Must(fitd().UploadDataset("rows", first));
  EXPECT_TRUE(Refused(fitd().UploadDataset("rows", Source::File(second)), reason::kNameTaken));
  EXPECT_EQ(Must(fitd().GetDataset("rows")).rows(), 10);
  Must(fitd().UploadDataset("rows", Source::File(second), {.replace = true}));
  EXPECT_EQ(Must(fitd().GetDataset("rows")).rows(), 12);
  FITD_ASSERT_OK(fitd().DeleteDataset("rows"));
  EXPECT_TRUE(Refused(fitd().GetDataset("rows"), reason::kDatasetNotFound));
}

TEST_F(Models, ATemporaryDatasetGoesWithItsJob) {
  const std::string name = Must(fitd().UploadDataset("", Source::File(kPenguins))).name();
  EXPECT_THAT(Must(fitd().ListDatasets()), IsEmpty());
  Must(fitd().Train("m", DatasetData(name), MakeSpec("species", "baseline")));
  EXPECT_TRUE(Eventually([&] { return absl::IsNotFound(fitd().GetDataset(name).status()); }));
}

// Gives whole chunks of valid rows, and then fails like a disk.
class FailingFile : public std::stringbuf {
 public:
  FailingFile() : std::stringbuf(LineCsv(300'000, 1)) {}

 private:
  int_type underflow() override { throw std::ios::failure("bad sector"); }
};

TEST_F(Models, ABrokenUploadLeavesNoDataset) {
  v1::UploadDatasetRequest unfinished;
  unfinished.set_name("rows");
  unfinished.mutable_chunk()->set_content(LineCsv(10, 1));
  v1::UploadDatasetResponse response;
  EXPECT_TRUE(
      Refused(client::Exchange(client::Connection(fitd().address(), {}), absl::Minutes(1),
                               unfinished, client::OnlyRequest, response, client::KeepResponse),
              reason::kBrokenUpload));

  FailingFile buffer;
  std::istream failing(&buffer);
  EXPECT_EQ(client::ReasonOf(fitd().UploadDataset("rows", Source::Stream(failing)).status()),
            client::kLocalFile);
  EXPECT_TRUE(Refused(fitd().UploadDataset("rows", Source::File(Path("absent"))),
                      {absl::StatusCode::kNotFound, client::kLocalFile}, {"absent"}));
  std::istringstream ragged(LineCsv(300'000, 1) + "1,2,3\n");
  EXPECT_TRUE(
      Refused(fitd().UploadDataset("rows", Source::Stream(ragged)), reason::kMalformedFile));

  // A clean stop waits for every call, so none of them can still be about to store something.
  EXPECT_EQ(StopServer(), 0);
  StartServer();
  EXPECT_THAT(Must(fitd().ListDatasets()), IsEmpty());
}

TEST_F(Models, LearnersAreListedWithTheirParameters) {
  EXPECT_GT(Must(fitd().ListLearners()).size(), 1);
  const std::vector<v1::Learner> named = Must(fitd().ListLearners("logistic_regression"));
  ASSERT_EQ(named.size(), 1);
  EXPECT_THAT(named[0].params(), testing::Contains(testing::Property(&v1::Parameter::name, "C")));
  EXPECT_TRUE(Refused(fitd().ListLearners("magic"), reason::kUnknownLearner));
}

TEST_F(Models, TheExampleRuns) {
  const Ended ended = Process(Program("train_and_predict", {kPenguins})).Wait();
  EXPECT_EQ(ended.status, 0) << ended.err;
  EXPECT_THAT(ended.out, testing::HasSubstr("penguins:1 says Gentoo"));
}

}  // namespace
}  // namespace fitd
