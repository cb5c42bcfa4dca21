// A program as it could be written against release 1.1.0, which uses what that added to the client
// library. It must compile and pass unchanged. It runs on that release's data folder.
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

void Retrain(const fc::Client& fitd) {
  std::istringstream rows(kLine);
  Must(fitd.UploadDataset("line", fc::Source::Stream(rows), {.read = {}, .new_version = true}));
  v1::Data data;
  data.set_dataset("line");
  const v1::ModelVersion first =
      Must(fitd.Train("line", data, fc::MakeSpec("y", "linear_regression")));
  Must(fitd.DeleteJob(first.provenance().job_id()));
  std::istringstream more("x,y\n11,22\n");
  Require(fc::ReferenceTo(Must(fitd.AppendDataset("line", fc::Source::Stream(more)))) == "line:2");
  Require(Must(fitd.ListDatasetVersions("line")).size() == 2);

  v1::RetrainRequest request;
  request.set_model("line");
  *request.mutable_data() = data;
  Require(Must(fitd.Retrain(request)).job().model_version().version() == 2);
  Require(Must(fitd.StartRetraining(request)).has_up_to_date());
  Require(Must(fitd.PruneDataset("line", {.keep = 1, .dry_run = true})).versions().empty());
}

void Find(const fc::Client& fitd) {
  v1::TagVersionRequest tag;
  tag.set_model("line:1");
  (*tag.mutable_tags())["kept"] = "yes";
  Must(fitd.TagVersion(tag));
  v1::ListVersionsRequest tagged;
  tagged.add_tags("kept=yes");
  Require(Must(fitd.FindVersions(tagged)).size() == 1);
  Require(!Must(fitd.CompareVersions({"line:1", "line:2"})).same_holdout());
  Require(Must(fitd.ListModels("line")).at(0).version_count() == 2);
  Require(Must(fitd.GetCaller()).role() == "admin");
  v1::RollbackAliasRequest rollback;
  rollback.set_model("line@prod");
  rollback.set_dry_run(true);
  Require(!fitd.RollbackAlias(rollback).ok());
}

void Log(const fc::Client& fitd) {
  v1::LogSettings settings;
  settings.set_key("id");
  settings.set_inputs(true);
  Must(fitd.EnableLog("line", settings));
  const fc::Predictions answers =
      Must(fitd.Predict("line", fc::FileData("id,x\na,1\nb,2\nc,much\n"),
                        fc::PredictOptions().ContinuingOnError().SkippingDrift()));
  Require(answers.model_id().size() == 16 && std::isnan(answers.values()[2]));
  Require(Must(fitd.RecordOutcomes("line", fc::FileData("id,y\na,2\n"))).matched() == 1);
  std::istringstream outcomes("id,y\nb,6\n");
  Must(fitd.RecordOutcomesFile("line", fc::Source::Stream(outcomes)));
  const v1::Performance live = Must(fitd.GetPerformance("line", {.days = 1, .period_hours = 1}));
  Require(std::abs(live.versions(0).metrics().at("mae") - 1) < 1e-9);
  v1::SaveLogAsDatasetRequest save;
  save.set_model("line");
  save.set_dataset("line-served");
  Require(Must(fitd.SaveLogAsDataset(save)).rows() == 2);
  Require(Must(fitd.LookUpKey("line", "a")).size() == 2);
  Require(Must(fitd.EraseKeys("line", {"a"})).outcomes() == 1);
  Require(Must(fitd.GetLog("line")).predictions() == 1);
  Require(!Must(fitd.DisableLog("line", /*delete_rows=*/true)).enabled());
}

void InspectAndCopy(const fc::Client& fitd) {
  v1::InspectionOptions inspection;
  inspection.add_partial_dependence("x");
  Require(
      Must(fitd.Evaluate("line", fc::FileData(kLine), {}, inspection)).partial_dependence_size() ==
      1);
  std::istringstream rows(kLine);
  Must(fitd.EvaluateFile("line", fc::Source::Stream(rows), {}, {}, inspection));
  Require(!Must(fitd.ExportVersion("line", v1::MODEL_FORMAT_ONNX)).empty());
  std::istringstream file(Must(fitd.ExportVersion("line")));
  Require(Must(fitd.ImportModel("line", fc::Source::Stream(file), fc::ImportOptions())).version() ==
          3);
  Require(Must(fitd.PruneVersions("line", {.keep = 1})).versions_size() == 2);
}

}  // namespace

int main() {
  Require(fc::ReasonOf(fc::MakeError(absl::StatusCode::kAborted, "OWN", fc::kDecimalOne)) == "OWN");
  Require(fc::Source::StandardInput().name().empty());
  const fc::Client fitd;
  Retrain(fitd);
  Find(fitd);
  Log(fitd);
  InspectAndCopy(fitd);
}
