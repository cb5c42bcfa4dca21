#include "tests/support/models.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

v1::PredictResponse Explain(const Pipeline& pipeline, std::string_view csv) {
  std::vector<int> outputs = {v1::OUTPUT_PREDICTION, v1::OUTPUT_EXPLANATION};
  if (pipeline.output_spec.classifies() && pipeline.output_spec.has_probabilities)
    outputs.push_back(v1::OUTPUT_PROBABILITIES);
  return PredictOn(pipeline, FileData(csv), outputs).value();
}

std::vector<double> Sums(const Pipeline& pipeline, const v1::PredictResponse& prediction,
                         const std::string& suffix = "") {
  std::vector<double> sums = NumbersOf(prediction, "base_value" + suffix);
  for (const Field& input : pipeline.inputs) {
    std::ranges::transform(NumbersOf(prediction, "contribution_" + input.name + suffix), sums,
                           sums.begin(), std::plus());
  }
  return sums;
}

// What the reply says that its contributions add up to; empty if it has no such column.
std::vector<double> Subject(const OutputSpec& output_spec, const v1::PredictResponse& prediction) {
  const std::string& unit = prediction.explanation().unit();
  if (unit == "target") return NumbersOf(prediction, "prediction");
  if (unit != "probability" && unit != "log_odds") return NumbersOf(prediction, unit);
  std::vector<double> subject;
  for (const std::string& predicted : prediction.table().columns(0).strings()) {
    const auto probability = [&](const std::string& label) {
      return NumbersOf(prediction, "probability_" + label)[subject.size()];
    };
    const double own = probability(
        output_spec.positive < 0 ? predicted : output_spec.labels[output_spec.positive]);
    subject.push_back(
        unit == "probability"
            ? own
            : std::log(own / probability(output_spec.labels[1 - output_spec.positive])));
  }
  return subject;
}

TEST(Explanation, AddsUpForEveryLearnerAndIsTheSameAloneOrInABatch) {
  std::vector<v1::Spec> specs = SampleSpecs();
  for (v1::Spec& spec : specs) {
    if (spec.targets(0) == "flag" && spec.learner() < "k") spec.set_positive_label("no");
  }
  for (const char* learner : {"kmeans", "isolation_forest", "kernel_density", "gaussian_mixture"}) {
    specs.emplace_back().set_learner(learner);
    for (const char* feature : {"x", "z"}) specs.back().add_features(feature);
  }
  specs.push_back(MakeSpec("amount", "ridge"));
  specs.back().add_steps()->set_name("polynomial");
  for (const v1::Spec& spec : specs) {
    SCOPED_TRACE(spec.ShortDebugString());
    const Pipeline pipeline =
        ReadModelFile(BytesOf(TrainOn(SampleCsv(150), spec).value())).value().pipeline;
    const v1::PredictResponse prediction = Explain(pipeline, SampleCsv(10, 1));
    if (const auto subject = Subject(pipeline.output_spec, prediction); !subject.empty()) {
      EXPECT_THAT(Sums(pipeline, prediction), Pointwise(DoubleNear(1e-5), subject));
    } else {
      EXPECT_THAT(prediction.explanation().unit(), testing::AnyOf("softmax_score", "rank_score"));
    }
    EXPECT_NEAR(NumbersOf(Explain(pipeline, SampleCsv(1, 1)), "contribution_x").at(0),
                NumbersOf(prediction, "contribution_x").at(0), 1e-9);
  }
}

TEST(Explanation, OfALinearModelIsEachSlopeTimesTheDistanceFromTheMean) {
  const std::string csv = "a,b,y,w\n1,0,3,0\n2,4,1,4\n3,1,6,1\n6,3,10,3\n";  // y = 2a - b + 1
  v1::Spec spec = MakeSpec("y", "linear_regression");
  spec.add_targets("w");
  const TrainedModel model = TrainOn(csv, spec).value();
  const v1::PredictResponse prediction = Explain(model.pipeline, "a,b\n10,0\n");
  EXPECT_EQ(prediction.explanation().budget(), 0);
  EXPECT_NEAR(NumbersOf(prediction, "base_value_y").at(0), 5, 1e-9);
  EXPECT_NEAR(NumbersOf(prediction, "contribution_a_y").at(0), 2 * (10 - 3), 1e-9);
  EXPECT_NEAR(NumbersOf(prediction, "contribution_b_y").at(0), -1 * (0 - 2), 1e-9);
  EXPECT_NEAR(NumbersOf(prediction, "contribution_b_w").at(0), 0 - 2, 1e-9);
}

// Sampling is exact for a product of two columns: against a background row (p, q), a of (a, b) gets
// (a - p) (b + q) / 2.
TEST(Explanation, BySamplingSharesAnInteractionEvenly) {
  std::string csv = "a,b,c,y\n";
  for (int row = 0; row < 1600; ++row) {
    const int a = row % 4;
    const int b = row / 4 % 4;
    csv += fmt::format("{},{},{},{}\n", a, b, row * 7 % 5, a * b);
  }
  v1::Spec spec = MakeSpec("y", "linear_regression");
  spec.add_steps()->set_name("polynomial");
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel model, TrainOn(csv, spec));
  const ModelGraph::Member& member = model.pipeline.graph.primary();
  double of_a = 0;
  double of_b = 0;
  for (size_t row = 0; row < 32; ++row) {
    const auto value = [&](size_t column) {
      const FeatureInfo& feature = member.preprocessor.encoder->features()[column];
      return feature.center + feature.scale * member.background.at(3 * row + column);
    };
    of_a += (3 - value(0)) * (0 + value(1)) / 2 / 32;
    of_b += (0 - value(1)) * (3 + value(0)) / 2 / 32;
  }
  EXPECT_NEAR(of_a, (3 - 1.5) * (0 + 1.5) / 2, 0.3) << "as against the training rows themselves";
  const v1::PredictResponse prediction = Explain(model.pipeline, "a,b,c\n3,0,4\n");
  EXPECT_GT(prediction.explanation().budget(), 0);
  EXPECT_NEAR(NumbersOf(prediction, "contribution_a").at(0), of_a, 1e-9);
  EXPECT_NEAR(NumbersOf(prediction, "contribution_b").at(0), of_b, 1e-9);
  EXPECT_NEAR(NumbersOf(prediction, "contribution_c").at(0), 0, 1e-9);
}

TEST(Explanation, NamesTheWordsThatMattered) {
  static constexpr const char* kFillers[] = {"call", "today", "about", "your", "order", "please"};
  Random random(3);
  std::string csv = "body,spam\n";
  for (int row = 0; row < 300; ++row) {
    for (int word = 0; word < 4; ++word) csv += fmt::format("{} ", kFillers[random.Below(6)]);
    csv += row % 3 == 0 ? "prize,yes\n" : ",no\n";
  }
  for (const char* learner : {"logistic_regression", "gradient_boosting", "naive_bayes", "rnn"}) {
    v1::Spec spec = MakeSpec("spam", learner);
    SetOptions(spec, "body", {{"type", "text"}});
    const TrainedModel model = TrainOn(csv, spec).value();
    const v1::PredictResponse prediction =
        Explain(model.pipeline, "body,other\ncall about your prize,1\n,1\n");
    const v1::Column& words = prediction.table().columns(3);
    EXPECT_EQ(words.name(), "words_body");
    EXPECT_THAT(words.strings(0), testing::StartsWith("prize (+")) << learner;
    EXPECT_EQ(words.strings(1), "");
    EXPECT_THAT(Sums(model.pipeline, prediction),
                Pointwise(DoubleNear(1e-5), Subject(model.pipeline.output_spec, prediction)));
  }
}

}  // namespace
}  // namespace fitd
