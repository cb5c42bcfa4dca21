// Every learner predicts through the C API what it predicts in the server, to the last bit.
#include <set>

#include "tests/embedded/fixture.h"

namespace fitd {
namespace {

struct Example {
  v1::Spec spec;
  std::string training;
  std::string asked;
};

// Sequences of two numbers whose order tells the class, with an action and a reward for a policy.
std::string StepsJson(size_t rows) {
  Random random(rows);
  std::string lines;
  for (size_t row = 0; row < rows; ++row) {
    const double a = random.Normal();
    const double b = random.Normal();
    lines +=
        fmt::format(R"({{"steps": [{}, {}, 0, 1], "x": {}, "next_x": {}, "y": "{}", "reward": {}}})"
                    "\n",
                    a, b, a, b, a < b ? "up" : "down", a * b);
  }
  return lines;
}

std::vector<Example> Examples() {
  const std::string sample = SampleCsv(150);
  const std::string asked =
      SampleCsv(20, 1) + "0.5,, Pink ,1,no,low\n,NA,,1,no,low\n1e3,2,RED,1,no,low\n";
  std::vector<Example> examples;
  for (const v1::Spec& spec : SampleSpecs()) examples.push_back({spec, sample, asked});
  for (const LearnerSpec& learner : AllLearners()) {
    v1::Spec spec = MakeSpec("y", learner.name);
    if (learner.traits.reads != Reads::kTables) {
      spec.add_features("steps");
      examples.push_back({spec, StepsJson(60), StepsJson(5)});
    } else if (learner.traits.Does(Task::kPolicy)) {
      spec.add_features("x");
      examples.push_back({spec, StepsJson(60), StepsJson(5)});
    } else if (IsUnsupervised(learner.traits.tasks[0])) {
      spec.clear_targets();
      for (const char* feature : {"x", "z"}) spec.add_features(feature);
      examples.push_back({spec, sample, asked});
    }
  }
  v1::Spec counts = MakeSpec("claims", "glm");
  counts.set_exposure_column("years");
  examples.push_back({counts, PolicyCsv(200), PolicyCsv(10, 1)});
  examples.push_back({RichSpec("logistic_regression"), RichCsv(), RichCsv()});
  examples.push_back({VisitsSpec("amount"), VisitsCsv(2000), VisitsCsv(10, 1)});
  return examples;
}

TEST(EmbeddedConformance, FilesBatchesAndRowsGetTheServersPredictions) {
  std::set<std::string> learners;
  for (const auto& [spec, training, asked] : Examples()) {
    SCOPED_TRACE(spec.ShortDebugString());
    learners.insert(spec.learner());
    FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel trained,
                              TrainOn(training, spec, spec.targets().empty() ? 0 : 0.3));
    const Pipeline& pipeline = trained.pipeline;
    std::vector<int> outputs;
    fitd_options options{};
    for (const int output :
         {v1::OUTPUT_PREDICTION, v1::OUTPUT_PROBABILITIES, v1::OUTPUT_EXPLANATION}) {
      if (!PredictOn(pipeline, FileData(asked), {output}).ok()) continue;
      outputs.push_back(output);
      options.outputs |= 1U << (output - 1);
    }
    const std::optional<double> interval =
        PredictOn(pipeline, FileData(asked), {}, 0.8).ok() ? std::optional(0.8) : std::nullopt;
    options.interval = interval.value_or(0);
    const std::string served =
        PredictOn(pipeline, FileData(asked), outputs, interval)->table().DebugString();

    const runtime::Model model = Embedded(trained);
    EXPECT_EQ(PredictText(model, asked, options).DebugString(), served);
    if (asked.starts_with('{')) continue;
    const TextBatch text(asked);
    v1::Table batch;
    AddRows(model.Predict(text.schema, text.batch, options), batch);
    EXPECT_EQ(batch.DebugString(), served);

    const Table table = ReadFile(asked, {}, pipeline.inputs).value();
    v1::Table rows;
    for (size_t row = 0; row < table.rows; ++row) {
      AddRows(model.Predict(text.Row(model, row), options), rows);
      std::vector<double> scores(model.score_names().size());
      const int label = model.Score(text.Row(model, row), scores);
      EXPECT_EQ(scores, pipeline.Score(table, Rows::Range(row, row + 1)).value());
      EXPECT_EQ(
          label < 0 ? "" : model.score_names()[label],
          pipeline.output_spec.classifies() ? batch.columns(0).strings(static_cast<int>(row)) : "");
    }
    EXPECT_EQ(rows.DebugString(), served);
  }
  for (const LearnerSpec& learner : AllLearners())
    EXPECT_TRUE(learners.contains(learner.name)) << learner.name;
}

}  // namespace
}  // namespace fitd
