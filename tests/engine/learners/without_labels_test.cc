// The promises that every learner without labels keeps.
#include <cmath>
#include <set>

#include "engine/base/parallel.h"
#include "tests/support/status_matchers.h"
#include "tests/support/unlabelled_problems.h"

namespace fitd {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

std::vector<std::string> UnlabelledLearners() {
  std::vector<std::string> names;
  for (const LearnerSpec& spec : AllLearners()) {
    if (IsUnsupervised(spec.traits.tasks[0])) names.push_back(spec.name);
  }
  return names;
}

class WithoutLabels : public testing::TestWithParam<std::string> {
 protected:
  static Problem Sample(size_t rows) {
    return Clouds(FindLearner(GetParam()).value()->traits.tasks[0], rows, 4);
  }

  static absl::StatusOr<std::unique_ptr<const Model>> Load(const std::string& bytes,
                                                           const Problem& problem) {
    FITD_ASSIGN_OR_RETURN(const ArchiveReader in, ArchiveReader::Open(bytes));
    return LoadModel(GetParam(), in, problem.shape());
  }
};

TEST_P(WithoutLabels, TheModelIsTheSameAtAnyThreadCountReloadedAndRowByRow) {
  std::set<std::string> models;
  for (const int threads : {1, 5, 0}) {
    SetThreadCount(threads);
    models.insert(Bytes(*FitLearner(GetParam(), Sample(40'000)).value().model));
  }
  ASSERT_EQ(models.size(), 1U);
  Problem unseen = Sample(300);
  FITD_ASSERT_OK_AND_ASSIGN(const auto model, Load(*models.begin(), unseen));
  EXPECT_TRUE(Bytes(*model) == *models.begin());
  unseen.outputs = model->OutputColumns().size();
  EXPECT_THAT(PredictAll(*model, unseen, 1),
              Pointwise(DoubleNear(1e-9), Predictions(*model, unseen)));
}

TEST_P(WithoutLabels, ADamagedModelIsRefusedOrStillPredicts) {
  const Problem problem = Sample(20);
  const std::string intact = Bytes(*FitLearner(GetParam(), problem).value().model);
  Random random(3);
  int refusals = 0;
  for (int trial = 0; trial < 400; ++trial) {
    std::string bytes = intact;
    bytes[random.Below(bytes.size())] = static_cast<char>(random.Next());
    const auto model = Load(bytes, problem);
    if (model.ok()) Predictions(**model, problem);
    refusals += model.ok() ? 0 : 1;
  }
  EXPECT_GT(refusals, 0);
}

TEST_P(WithoutLabels, CopesWithDegenerateRows) {
  std::vector<Problem> problems = {Sample(1),  Sample(2),  Sample(3),
                                   Sample(50), Sample(50), Clouds(Sample(1).task, 8, 100)};
  for (Numbers& column : problems[3].columns) column.assign(50, 7);
  problems[4].Add({"copy"}, problems[4].columns[0]);
  for (const double scale : {1e-300, 1e-30, 1e30, 1e300}) {
    problems.push_back(Sample(50));
    for (double& value : problems.back().columns[0]) value *= scale;
    problems.push_back(Sample(50));
    problems.back().columns[0][9] = scale;
  }
  for (const Problem& problem : problems) {
    SCOPED_TRACE(&problem - problems.data());
    const absl::StatusOr<FitResult> fit = FitLearner(GetParam(), problem);
    if (Refused(fit, reason::kUnsuitableData)) continue;
    FITD_ASSERT_OK(fit);
    for (const double prediction : Predictions(*fit->model, problem))
      ASSERT_TRUE(std::isfinite(prediction));
    FITD_ASSERT_OK(Load(Bytes(*fit->model), problem));
  }
}

INSTANTIATE_TEST_SUITE_P(Every, WithoutLabels, testing::ValuesIn(UnlabelledLearners()),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace fitd
