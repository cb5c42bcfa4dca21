// Any bytes behind a valid header are refused, or load as a model that can predict and be saved.
#include <fstream>

#include "engine/table/spelling.h"
#include "tests/fuzz/using.h"
#include "tests/support/specs.h"

namespace fitd {
namespace {

// A small model of each learner. They are made afresh, so they follow the format and the learners.
void WriteSeeds(std::string_view folder) {
  for (v1::Spec spec : SampleSpecs()) {
    for (const ParamSpec& param : FindLearner(spec.learner()).value()->params) {
      if (param.name == "n_estimators") (*spec.mutable_params())[param.name] = ToValue(3.0);
    }
    TrainedModel model = TrainOn(SampleCsv(100), spec, 0.1).value();
    model.record.Clear();
    std::ofstream(fmt::format("{}/{}-{}", folder, spec.learner(), spec.targets(0)))
        << BytesOf(model);
  }
  for (const v1::Spec& spec :
       {PolicySpec("claims", "glm", "exposure_column: 'years' splitting { time_column: 'a' }"),
        PolicySpec("price", "ridge", "target_transform: TARGET_TRANSFORM_LOG"),
        PolicySpec("rare", "lda", "decision { calibrate: true }")}) {
    TrainedModel model = TrainOn(PolicyCsv(150), spec, 0.1).value();
    model.record.Clear();
    std::ofstream(fmt::format("{}/{}", folder, spec.targets(0))) << BytesOf(model);
  }
  v1::Spec crossed = VisitsSpec("amount", "gradient_boosting");
  SetParams(crossed, {{"n_estimators", 3.0}});
  crossed.add_steps()->set_name("arithmetic");
  std::ofstream(fmt::format("{}/statistics", folder))
      << BytesOf(TrainOn(VisitsCsv(700), crossed).value());
  std::ofstream(fmt::format("{}/ensemble", folder))
      << BytesOf(TrainOn(PlainCsv(60), PlainSpec("y", "auto", "search { trials: 2 }")).value());
  for (const char* learner : {"logistic_regression", "lda"}) {
    TrainedModel model = TrainOn(RichCsv(), RichSpec(learner)).value();
    model.record.Clear();
    std::ofstream(fmt::format("{}/{}-encoders", folder, learner)) << BytesOf(model);
  }
}

void Check(std::string file) {
  if (file.size() < kModelHeaderBytes) return;
  Reseal(file);
  const absl::StatusOr<TrainedModel> model = ReadModelFile(file);
  if (!model.ok())
    return Require(IsValidText(MessageOf(model.status())), "a refusal is valid text");
  Require(ReadModelFile(BytesOf(*model)).ok(), "what loads can be saved and loaded again");

  RequireUsable(model->pipeline);
}

}  // namespace
}  // namespace fitd

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  if (const char* folder = std::getenv("FITD_FUZZ_CORPUS")) fitd::WriteSeeds(folder);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  fitd::Check({reinterpret_cast<const char*>(data), size});
  return 0;
}
