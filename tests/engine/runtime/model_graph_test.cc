#include <gmock/gmock.h>

#include "tests/support/models.h"

namespace fitd {
namespace {

TrainedModel FitAmount(const std::string& learner, const std::string& step = "") {
  v1::Spec spec = MakeSpec("amount", learner);
  for (const char* feature : {"x", "z", "colour"}) spec.add_features(feature);
  if (!step.empty()) spec.add_steps()->set_name(step);
  return TrainOn(SampleCsv(300), spec).value();
}

TEST(ModelGraph, MembersShareEqualEncodersAndAreAveraged) {
  const TrainedModel parts[] = {FitAmount("ridge"), FitAmount("gradient_boosting"),
                                FitAmount("lasso"), FitAmount("ridge", "polynomial")};
  const double weights[] = {0.4, 0.3, 0.2, 0.1};
  const v1::Data rows = FileData(SampleCsv(600, 1));
  std::vector<ModelGraph::Member> members;
  std::vector<double> expected(600);
  for (size_t i = 0; i < std::size(parts); ++i) {
    members.emplace_back(parts[i].pipeline.graph.primary()).weight = weights[i];
    const std::vector<double> own =
        NumbersOf(PredictOn(parts[i].pipeline, rows).value(), "prediction");
    for (size_t row = 0; row < expected.size(); ++row) expected[row] += weights[i] * own.at(row);
  }
  TrainedModel ensemble = parts[0];
  ensemble.pipeline.graph = ModelGraph(members);
  const TrainedModel reloaded = ReadModelFile(BytesOf(ensemble)).value();

  for (const Pipeline* pipeline : {&std::as_const(ensemble).pipeline, &reloaded.pipeline}) {
    // The linear models standardize and one-hot encode, and boosting does neither.
    EXPECT_EQ(pipeline->graph.encoder_count(), 2);
    EXPECT_EQ(pipeline->graph.members()[3].preprocessor.encoder,
              pipeline->graph.primary().preprocessor.encoder);
    EXPECT_THAT(NumbersOf(PredictOn(*pipeline, rows).value(), "prediction"),
                testing::Pointwise(testing::DoubleNear(1e-12), expected));
  }
}

}  // namespace
}  // namespace fitd
