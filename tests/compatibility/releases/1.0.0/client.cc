// A program as it could be written against release 1.0.0, which uses all of its client library. It
// must compile and pass unchanged. It runs on that release's data folder, and writes into argv[1].
#include <cmath>
#include <iostream>
#include <sstream>

#include "fitd/client.h"

namespace {

namespace fc = fitd::client;
namespace v1 = fitd::v1;

void Require(bool condition, int line = __builtin_LINE()) {
  if (condition) return;
  std::cerr << "line " << line << " no longer holds\n";
  std::exit(1);
}

void Must(const absl::Status& status, int line = __builtin_LINE()) {
  if (!status.ok()) std::cerr << status << '\n';
  Require(status.ok(), line);
}

template <typename T>
T Must(absl::StatusOr<T> result, int line = __builtin_LINE()) {
  Must(result.status(), line);
  return *std::move(result);
}

constexpr char kLine[] = "x,y\n1,2\n2,4\n3,6\n4,8\n5,10\n6,12\n7,14\n8,16\n9,18\n10,20\n";

bool IsTwice(const fc::Predictions& answers, double x) {
  return std::abs(answers.values()[0] - 2 * x) < 1e-9;
}

void Train(const fc::Client& fitd) {
  std::istringstream rows(kLine);
  Must(fitd.UploadDataset("line", fc::Source::Stream(rows), {.read = {}, .replace = true}));
  Require(Must(fitd.GetDataset("line")).rows() == 10 && !Must(fitd.ListDatasets()).empty());
  const v1::Spec spec = fc::MakeSpec("y", "linear_regression");
  Require(fc::ReferenceTo(Must(fitd.Train("line", fc::FileData(kLine), spec))) == "line:1");

  v1::TrainRequest request;
  request.set_model("line");
  *request.mutable_data() = fc::DatasetData("line");
  *request.mutable_spec() = fc::MakeSpec("y", "ridge", {{"alpha", 0.5}, {"max_iter", 10}});
  int changes = 0;
  const fc::JobObserver observer = [&](const v1::Job&) { ++changes; };
  Require(Must(fitd.Train(request, observer)).version() == 2);
  const std::string id = Must(fitd.StartJob(request)).id();
  Must(fc::ErrorOf(Must(fitd.WatchJob(id, observer))));
  Require(changes > 0 && Must(fitd.GetJob(id)).model_version().version() == 3);
  Require(Must(fitd.CancelJob(id)).state() == v1::JOB_STATE_SUCCEEDED);
  Require(Must(fitd.ListJobs(1)).at(0).id() == id && Must(fitd.ListJobs()).size() > 1);

  v1::CrossValidateRequest folds;
  *folds.mutable_data() = request.data();
  *folds.mutable_spec() = spec;
  Require(Must(fitd.CrossValidate(folds.data(), spec)).folds_size() == 5);
  Require(Must(fitd.CrossValidate(folds, observer)).metrics().at("rmse") < 1e-9);
  Must(fitd.WatchJob(Must(fitd.StartJob(folds)).id()));
  Require(Must(fitd.ListLearners("ridge")).size() == 1 && Must(fitd.ListLearners()).size() > 30);
}

void Predict(const fc::Client& fitd, const std::string& file) {
  const v1::Data row = fc::RowBuilder().Add({{"x", 3}, {"id", "a"}, {"z", fc::kGap}}).Build();
  const fc::PredictOptions options =
      fc::PredictOptions({v1::OUTPUT_PREDICTION, v1::OUTPUT_EXPLANATION})
          .WithInterval(0.5)
          .WithKeptColumns({"id"})
          .WithRoutingKey("a");
  Require(options.outputs.size() == 2 && options.interval == 0.5 && options.routing_key == "a" &&
          options.keep_columns.size() == 1);
  const fc::Predictions answers = Must(fitd.Predict("line:1", row, options));
  Require(IsTwice(answers, 3) && answers.rows() == 1 && answers.model() == "line:1");
  Require(Must(answers.Strings("id"))[0] == "a" && Must(answers.Numbers("upper"))[0] > 5.9);
  Require(answers.response().has_explanation());
  Require(IsTwice(Must(fitd.Predict("line:1", fc::MatrixData(std::vector{4.0}))), 4));
  Require(IsTwice(Must(fitd.Predict("line:1", fc::MatrixData(std::vector{5.0F}, {"x"}))), 5));
  fc::PredictionStream stream = fitd.OpenPredictionStream();
  Require(IsTwice(Must(stream.Predict("line:1", row)), 3));

  fc::TableBuilder table;
  table.AddNumbers("n", {1})
      .AddStrings("s", {"a"})
      .AddArrays("image", {fc::Array{{6, 6}, std::vector<float>(36)}});
  const fc::Predictions stroke = Must(fitd.Predict(
      "cnn", table.Build(), fc::Outputs{v1::OUTPUT_PREDICTION, v1::OUTPUT_PROBABILITIES}));
  Require(Must(stroke.Probabilities(stroke.labels()[0]))[0] > 0.33);

  int rows = 0;
  const fc::PredictionSink count = [&](const fc::Predictions& batch) {
    rows += batch.rows();
    return absl::OkStatus();
  };
  fc::Source source = fc::Source::File(file);
  int64_t read = 0;
  source.set_observer([&](int64_t done, std::optional<int64_t>) { read = done; });
  Must(source.status());
  Must(fitd.PredictFile("line:1", source, count, {}, v1::ReadOptions()));
  Must(fitd.PredictDataset("line:1", "line", count, {}));
  Require(rows == 20 && read == sizeof(kLine) - 1);
  Require(Must(fitd.Evaluate("line:1", fc::FileData(kLine, {}), {})).rows() == 10);
  Require(Must(fitd.EvaluateFile("line:1", fc::Source::File(file), {}, {})).rows() == 10);
}

void Promote(const fc::Client& fitd) {
  Must(fitd.SetAlias("line:1", "prod", 0));
  v1::SetAliasRequest shadow;
  shadow.set_model("line:2");
  shadow.set_alias("prod");
  shadow.mutable_experiment()->set_kind(v1::EXPERIMENT_KIND_SHADOW);
  shadow.mutable_experiment()->set_fraction(1);
  Must(fitd.SetAlias(shadow));
  Require(Must(fitd.GetExperiment("line@prod")).candidate().model() == "line:2");
  Must(fitd.RollbackAlias("line@prod", 1));
  Require(Must(fitd.GetVersion("line@prod")).version() == 1);
  Require(Must(fitd.GetDrift("line@prod", 1)).model() == "line:1");
  Must(fitd.DeleteAlias("line@prod", 1));
  Require(Must(fitd.ListAliasHistory("line")).size() == 4);
}

void CopyAndDelete(const fc::Client& fitd, const std::string& folder) {
  Must(fc::SaveFile(folder + "/line.fitd", Must(fitd.ExportVersion("line:1"))));
  Require(Must(fitd.ImportVersion("line", fc::Source::File(folder + "/line.fitd"), "")).version() ==
          4);
  const fc::BackupSummary backup = Must(fitd.Backup(folder + "/backup"));
  Require(backup.files > 1 && backup.bytes > 0 && backup.warnings.empty());
  Require(Must(fitd.DeleteVersions("line:4")) == std::vector{4});
  Require(Must(fitd.ListVersions("line")).size() == 3);
  Must(fitd.DeleteVersions("line", /*all_versions=*/true));
  Must(fitd.DeleteDataset("line"));
  Require(fc::ReasonOf(fitd.GetVersion("line").status()) == "MODEL_NOT_FOUND");
  Require(fc::ReasonOf(fc::Source::File(folder + "/absent").status()) == fc::kLocalFile);
}

}  // namespace

int main(int, char** argv) {
  const fc::Options options{.timeout = absl::Minutes(1),
                            .retry_for = absl::Seconds(1),
                            .resume_for = absl::Seconds(1),
                            .credentials = {.token = fc::Credentials::FromEnvironment().token,
                                            .ca_cert = "",
                                            .client_cert = "",
                                            .client_key = ""}};
  const fc::Client fitd(fc::DefaultAddress(), options);
  Must(fitd.WithTimeout(absl::Seconds(10)).Health());
  Require(fc::Client().address() == fitd.address());
  Require(std::string(fc::kUnreachable) + fc::kTimedOut + fc::kInvalidCredentials +
              fc::kJobCancelled ==
          "UNREACHABLETIMED_OUTINVALID_CREDENTIALSJOB_CANCELLED");
  std::string piece;
  Must(fc::Source::StandardInput().Read(piece));

  const std::string folder = argv[1];
  Must(fc::CheckWritable(folder + "/line.csv"));
  Must(fc::SaveFile(folder + "/line.csv", kLine));
  Train(fitd);
  Predict(fitd, folder + "/line.csv");
  Promote(fitd);
  CopyAndDelete(fitd, folder);
}
