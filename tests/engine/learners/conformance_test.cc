// The promises that every learner keeps. Traits and needs choose the data; a name never does.
#include <cmath>
#include <limits>
#include <set>

#include "engine/base/parallel.h"
#include "tests/support/problem.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

// A learner with one kind of target that it takes.
struct Case {
  const LearnerSpec* spec;
  Task task;
  size_t outputs;
};

std::string NameOf(const Case& c) {
  return fmt::format("{}_{}_{}", c.spec->name, c.outputs,
                     c.task == Task::kClassification ? "classes" : "targets");
}

void PrintTo(const Case& c, std::ostream* out) { *out << NameOf(c); }

std::vector<Case> AllCases() {
  std::vector<Case> cases;
  for (const LearnerSpec& spec : AllLearners()) {
    // Those of a wrapper are narrowed to what its default base can do.
    const LearnerTraits traits = CreateLearner(spec.name, {}).value().traits;
    for (const Task task : traits.tasks) {
      // The others are in without_labels_test.cc and in neural/.
      if (!IsSupervised(task) || traits.reads != Reads::kTables) continue;
      const size_t fewest = task == Task::kClassification ? 2 : 1;
      cases.push_back({&spec, task, fewest});
      if (task == Task::kClassification || traits.several_targets) {
        cases.push_back({&spec, task, fewest + 1});
      }
    }
  }
  return cases;
}

// The rows of `problem` that `rows` lists, with weights of 1.
Problem Pick(const Problem& problem, const std::vector<RowIndex>& rows) {
  Problem picked = problem;
  for (size_t feature = 0; feature < problem.columns.size(); ++feature) {
    picked.columns[feature].resize(rows.size());
    problem.Read(feature, Rows::List(rows), picked.columns[feature].data());
  }
  picked.classes.clear();
  picked.targets.clear();
  for (size_t i = 0; i < rows.size() && !problem.classes.empty(); ++i) {
    picked.classes.push_back(problem.classes[rows[i]]);
  }
  for (size_t begin = 0; begin < problem.targets.size(); begin += problem.rows()) {
    for (const RowIndex row : rows) picked.targets.push_back(problem.targets[begin + row]);
  }
  return picked;
}

// The value that a perfect model would give for one output of one row.
double TrueValue(const Problem& problem, size_t row, size_t output) {
  if (problem.task == Task::kRegression) return problem.targets[output * problem.rows() + row];
  return static_cast<size_t>(problem.classes[row]) == output ? 1 : 0;
}

// The mean squared error, or Brier score.
double Loss(const std::vector<double>& predictions, const Problem& problem) {
  double sum = 0;
  for (size_t i = 0; i < predictions.size(); ++i) {
    sum +=
        std::pow(predictions[i] - TrueValue(problem, i / problem.outputs, i % problem.outputs), 2);
  }
  return sum / static_cast<double>(problem.rows());
}

// A classifier that is always certain, as a fully grown tree is, pays for every error in full. With
// `is_certain` so does the baseline, and the two losses compare their error rates.
double BaselineLoss(const Problem& train, const Problem& unseen, bool is_certain = false) {
  std::vector<double> prediction = BaselinePrediction(train.data());
  if (is_certain) {
    const auto likeliest = std::ranges::max_element(prediction);
    std::ranges::fill(prediction, 0);
    *likeliest = 1;
  }
  std::vector<double> predicted;
  for (size_t row = 0; row < unseen.rows(); ++row) {
    predicted.insert(predicted.end(), prediction.begin(), prediction.end());
  }
  return Loss(predicted, unseen);
}

double MeanDistance(const std::vector<double>& a, const std::vector<double>& b) {
  double sum = 0;
  for (size_t i = 0; i < a.size(); ++i) sum += std::abs(a[i] - b[i]);
  return sum / static_cast<double>(a.size());
}

void ExpectSoundPredictions(const Model& model, const Problem& problem) {
  const std::vector<double> predicted = PredictAll(model, problem);
  for (const double prediction : predicted) ASSERT_TRUE(std::isfinite(prediction));
  if (problem.task != Task::kClassification) return;
  ASSERT_GE(*std::ranges::min_element(predicted), 0);
  for (size_t i = 0; i < predicted.size(); i += problem.outputs) {
    ASSERT_NEAR(std::accumulate(&predicted[i], &predicted[i] + problem.outputs, 0.0), 1, 1e-9);
  }
}

void ExpectSoundReport(const FitReport& report, const Problem& problem) {
  for (const auto& [name, value] : report.statistics) EXPECT_TRUE(std::isfinite(value)) << name;
  for (const Coefficient& row : report.coefficients) {
    for (const double value : {row.estimate, row.std_error.value_or(0), row.statistic.value_or(0),
                               row.p_value.value_or(0)}) {
      EXPECT_TRUE(std::isfinite(value)) << row.term;
    }
    EXPECT_LT(row.output, problem.outputs);
  }
  if (report.importances.empty()) return;
  EXPECT_EQ(report.importances.size(), problem.columns.size());
  const double total = std::accumulate(report.importances.begin(), report.importances.end(), 0.0);
  EXPECT_TRUE(total == 0 || std::abs(total - 1) < 1e-9) << total;
}

class Conformance : public testing::TestWithParam<Case> {
 protected:
  static constexpr size_t kNumbers = 4;  // The first features of every sample.

  void SetUp() override {
    FITD_ASSERT_OK_AND_ASSIGN(const ConfiguredLearner configured, CreateLearner(spec().name, {}));
    learner_ = configured.learner;
  }
  void TearDown() override { SetThreadCount(0); }

  static const LearnerSpec& spec() { return *GetParam().spec; }

  absl::StatusOr<FitResult> Fit(const Problem& problem) const {
    return learner_->Fit(problem.data(), {.seed = 7});
  }

  // Noisy targets that depend on some numbers and a category, encoded as the learner asks.
  Problem Sample(size_t rows, uint64_t seed) const {
    constexpr int kCategories = 4;
    const FeatureNeeds needs = learner_->needs();
    Random random(seed);
    Problem problem;
    problem.task = GetParam().task;
    problem.outputs = GetParam().outputs;
    for (size_t j = 0; j < kNumbers; ++j) problem.Add({fmt::format("x{}", j)}, Noise(rows, random));
    std::vector<double> categories(rows);
    for (double& category : categories) category = static_cast<double>(random.Below(kCategories));

    std::vector<double> scores(problem.outputs * rows);
    for (size_t i = 0; i < scores.size(); ++i) {
      const size_t output = i / rows;
      const size_t row = i % rows;
      scores[i] = 2 * problem.columns[output][row] + random.Normal() +
                  (categories[row] == static_cast<double>(output) ? 1 : 0);
    }
    for (size_t row = 0; row < rows && problem.task == Task::kClassification; ++row) {
      int32_t& best = problem.classes.emplace_back(0);
      for (size_t k = 1; k < problem.outputs; ++k) {
        if (scores[k * rows + row] > scores[best * rows + row]) best = static_cast<int32_t>(k);
      }
    }
    if (problem.task == Task::kRegression) problem.targets = scores;
    if (learner_->LossFor(problem.task).is_deviance()) {
      for (double& target : problem.targets) target = 0.5 * std::exp(target / 4);
    }

    if (needs.native_categories)
      problem.Add({"c", FeatureKind::kCategory, kCategories}, categories);
    for (int category = needs.drop_first_category ? 1 : 0;
         category < kCategories && !needs.native_categories; ++category) {
      problem.Add({fmt::format("c={}", category), FeatureKind::kIndicator}, categories);
      for (double& value : problem.columns.back()) value = value == category ? 1 : 0;
    }
    for (size_t j = 0; j < problem.columns.size() && needs.native_missing; ++j) {
      if (problem.infos[j].kind == FeatureKind::kIndicator) continue;
      for (double& value : problem.columns[j]) value = random.Uniform() < 0.05 ? NAN : value;
    }
    return problem;
  }

  static std::vector<double> Noise(size_t rows, Random& random) {
    std::vector<double> values(rows);
    for (double& value : values) value = random.Normal();
    return values;
  }

  // Trains on a sample that `spoil` has changed, and predicts it and another changed alike. Only
  // the `refusers` may refuse the sample.
  void ExpectToCope(std::string_view what, size_t rows, const std::function<void(Problem&)>& spoil,
                    const std::set<std::string>& refusers = {}) {
    SCOPED_TRACE(what);
    Problem train = Sample(rows, 1);
    Problem unseen = Sample(30, 2);
    spoil(train);
    spoil(unseen);
    const absl::StatusOr<FitResult> fit = Fit(train);
    if (refusers.contains(spec().name) && Refused(fit, reason::kUnsuitableData)) return;
    FITD_ASSERT_OK(fit);
    ExpectSoundReport(fit->report, train);
    ExpectSoundPredictions(*fit->model, train);
    ExpectSoundPredictions(*fit->model, unseen);
    FITD_ASSERT_OK(Load(Bytes(*fit->model), train));
  }

  static absl::StatusOr<std::unique_ptr<const Model>> Load(const std::string& bytes,
                                                           const Problem& problem) {
    FITD_ASSIGN_OR_RETURN(const ArchiveReader in, ArchiveReader::Open(bytes));
    return LoadModel(spec().name, in, problem.shape());
  }

  std::shared_ptr<const Learner> learner_;
};

TEST_P(Conformance, ReloadedModelPredictsAndSavesTheSame) {
  const Problem unseen = Sample(300, 2);
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit, Fit(Sample(300, 1)));
  FITD_ASSERT_OK_AND_ASSIGN(const auto reloaded, Load(Bytes(*fit.model), unseen));
  // Exact on purpose: a restart must not change any answer.
  EXPECT_EQ(PredictAll(*reloaded, unseen), PredictAll(*fit.model, unseen));
  EXPECT_TRUE(Bytes(*reloaded) == Bytes(*fit.model));
}

TEST_P(Conformance, DamagedModelIsRefusedOrStillPredicts) {
  const Problem unseen = Sample(40, 2);
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit, Fit(Sample(150, 1)));
  const std::string intact = Bytes(*fit.model);
  Random random(3);
  int refusals = 0;
  for (int trial = 0; trial < 400; ++trial) {
    std::string bytes = intact;
    for (int change = 0; change <= trial % 3; ++change) {
      char& byte = bytes[random.Below(bytes.size())];
      byte = static_cast<char>(trial % 2 == 0 ? random.Next() : byte ^ (1 << random.Below(8)));
    }
    if (const auto model = Load(bytes, unseen); model.ok()) {
      PredictAll(**model, unseen);
    } else {
      ASSERT_TRUE(Refused(model, reason::kDamagedFile) || Refused(model, reason::kNewerFormat));
      ++refusals;
    }
  }
  EXPECT_GT(refusals, 0);
  EXPECT_TRUE(Refused(Load(ArchiveWriter().Bytes(), unseen), reason::kDamagedFile));
}

TEST_P(Conformance, ThreadCountDoesNotChangeTheModel) {
  const Problem problem = Sample(spec().traits.is_quadratic ? 2000 : 20'000, 1);
  std::set<std::string> models;
  for (const int threads : {1, 2, 5}) {
    SetThreadCount(threads);
    FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit, Fit(problem));
    models.insert(Bytes(*fit.model));
  }
  EXPECT_EQ(models.size(), 1);
}

TEST_P(Conformance, RowScoresTheSameAloneOrInABlock) {
  const Problem unseen = Sample(300, 2);
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit, Fit(Sample(300, 1)));
  const std::vector<double> alone = PredictAll(*fit.model, unseen, 1);
  for (const size_t block : {size_t{7}, size_t{65}, FeatureBlock::kMaxRows}) {
    EXPECT_THAT(PredictAll(*fit.model, unseen, block),
                testing::Pointwise(testing::DoubleNear(1e-12), alone));
  }
}

TEST_P(Conformance, WeightsCountAsRepeatedRows) {
  if (!spec().traits.row_weights) GTEST_SKIP() << "it takes no weights";
  // With few distinct rows no learner can memorize one, which repeats would invite and weights not.
  Problem plain = Sample(2000, 1);
  plain.columns.resize(2);
  plain.infos.resize(2);
  for (auto& column : plain.columns) {
    for (double& value : column) value = std::round(std::clamp(value, -1.0, 1.0));
  }
  Problem weighted = plain;
  std::vector<RowIndex> repeats;
  for (RowIndex row = 0; row < plain.rows(); ++row) {
    // Weights that follow the target change the best answer, so ignoring them shows.
    const size_t weight = TrueValue(plain, row, 0) > 0.5 ? 6 : 1;
    weighted.weights.push_back(static_cast<double>(weight));
    repeats.insert(repeats.end(), weight, row);
  }
  std::vector<std::vector<double>> predicted;
  for (const Problem& problem : {weighted, Pick(plain, repeats), plain}) {
    FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit, Fit(problem));
    predicted.push_back(PredictAll(*fit.model, plain));
  }
  const double effect = MeanDistance(predicted[1], predicted[2]);
  EXPECT_GT(effect, 0.01);
  const double difference = MeanDistance(predicted[0], predicted[1]);
  if (difference < effect * (spec().traits.exact_weights ? 1e-6 : 0.5)) return;
  ASSERT_FALSE(spec().traits.exact_weights) << difference;
  // A learner that answers from a few of many equal rows changes with their mere order, and weights
  // can match repeats no better than that. Each of the two distances is one draw of that noise.
  std::ranges::reverse(repeats);
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult reordered, Fit(Pick(plain, repeats)));
  EXPECT_LT(difference, 1.5 * MeanDistance(PredictAll(*reordered.model, plain), predicted[1]));
}

TEST_P(Conformance, BeatsTheBaselineOnUnseenRows) {
  const Problem unseen = Sample(1000, 2);
  // A wrapper's default is a vote of a few deep trees, whose probabilities are coarse: on such
  // samples of three classes, scikit-learn's bagging scores 0.57 to 0.66.
  const double with_many_rows = spec().create_around == nullptr ? 0.6 : 0.65;
  for (const auto& [rows, fraction] : {std::pair{50, 1.0}, {1000, with_many_rows}}) {
    const Problem train = Sample(rows, 1);
    FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit, Fit(train));
    ExpectSoundReport(fit.report, train);
    ExpectSoundPredictions(*fit.model, unseen);
    const std::vector<double> predicted = PredictAll(*fit.model, unseen);
    const bool is_certain =
        train.task == Task::kClassification &&
        std::ranges::all_of(predicted, [](double p) { return p == 0 || p == 1; });
    EXPECT_LE(Loss(predicted, unseen), (spec().traits.uses_features ? fraction : 1) *
                                           BaselineLoss(train, unseen, is_certain))
        << rows << " rows";
  }
}

TEST_P(Conformance, LearnsFromSparseFeaturesAloneAndBesideDenseOnes) {
  if (!learner_->needs().sparse) GTEST_SKIP() << "it takes no sparse features";
  ASSERT_TRUE(spec().traits.sparse);
  for (const size_t dense : {0, 1}) {
    // Words that occur where a number is high, or low; then some of no use, and one that never
    // does.
    const auto as_words = [&](Problem problem) {
      const std::vector<std::vector<double>> numbers = problem.columns;
      problem.infos.resize(dense);
      problem.columns.resize(dense);
      if (dense > 0) problem.columns[0] = numbers[kNumbers - 1];
      for (size_t j = 0; j < kNumbers; ++j) {
        for (const double bound : {-1.0, -0.3, 0.3, 1.0, 99.0}) {
          problem.Add({.name = fmt::format("w{}:{}", j, bound),
                       .kind = FeatureKind::kCount,
                       .sparse = true},
                      numbers[j]);
          for (double& x : problem.columns.back()) x = x / bound > 1 ? 3 : 0;
          problem.infos.back().column = dense;
        }
      }
      problem.Compress();
      return problem;
    };
    const Problem train = as_words(Sample(1000, 1));
    const Problem unseen = as_words(Sample(500, 2));
    std::set<std::string> models;
    for (const int threads : {1, 3}) {
      SetThreadCount(threads);
      FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit, Fit(train));
      models.insert(Bytes(*fit.model));
      ExpectSoundReport(fit.report, train);
    }
    ASSERT_EQ(models.size(), 1);
    FITD_ASSERT_OK_AND_ASSIGN(const auto model, Load(*models.begin(), train));
    ExpectSoundPredictions(*model, unseen);
    const std::vector<double> predicted = PredictAll(*model, unseen);
    EXPECT_THAT(PredictAll(*model, unseen, 1),
                testing::Pointwise(testing::DoubleNear(1e-9), predicted));
    EXPECT_LE(Loss(predicted, unseen), 0.8 * BaselineLoss(train, unseen));
  }
}

TEST_P(Conformance, CopesWithDegenerateFeatures) {
  for (size_t rows = 1; rows <= 5; ++rows) ExpectToCope("few rows", rows, [](Problem&) {});
  ExpectToCope("one feature", 100, [](Problem& p) {
    p.infos.resize(1);
    p.columns.resize(1);
  });
  ExpectToCope("all constant", 100, [](Problem& p) {
    for (auto& column : p.columns) column.assign(column.size(), 1);
  });
  ExpectToCope("collinear", 100, [](Problem& p) { p.Add({"copy"}, p.columns[0]); });
  ExpectToCope("wide", 12, [](Problem& p) {
    Random random(4);
    for (int j = 0; j < 200; ++j) p.Add({fmt::format("n{}", j)}, Noise(p.rows(), random));
  });
  // The squared distance between two rows would overflow.
  const std::set<std::string> by_distance = {"kernel_regression", "kernel_ridge", "knn",
                                             "label_spreading", "svm"};
  for (const double scale : {1e-300, 1e-30, 1e30, 1e300}) {
    const auto refusers = scale > 1e100 ? by_distance : std::set<std::string>();
    ExpectToCope(
        fmt::format("scale {}", scale), 100,
        [&](Problem& p) {
          for (double& value : p.columns[0]) value *= scale;
        },
        refusers);
    ExpectToCope(
        fmt::format("outlier {}", scale), 100, [&](Problem& p) { p.columns[0][9] = scale; },
        refusers);
  }
  if (!learner_->needs().native_missing) return;
  ExpectToCope("all missing", 100, [](Problem& p) { p.columns[0].assign(p.rows(), NAN); });
}

TEST_P(Conformance, CopesWithDegenerateTargetsAndWeights) {
  for (const int32_t only : {0, 1}) {
    ExpectToCope(
        "one class or value", 100,
        [&](Problem& p) {
          std::ranges::fill(p.classes, only);
          std::ranges::fill(p.targets, only);
        },
        only == 0 ? std::set<std::string>{"glm"} : std::set<std::string>());
  }
  ExpectToCope("a class with no row", 100,
               [](Problem& p) { std::ranges::replace(p.classes, 1, 0); });
  ExpectToCope("a feature that gives the target away", 100, [](Problem& p) {
    for (size_t row = 0; row < p.rows(); ++row) p.columns[0][row] = TrueValue(p, row, 0);
  });
  for (const double scale : {1e-200, 1e200}) {
    ExpectToCope(fmt::format("targets of {}", scale), 100, [&](Problem& p) {
      for (double& target : p.targets) target *= scale;
    });
    if (!spec().traits.row_weights) continue;
    ExpectToCope(fmt::format("weights of {}", scale), 100,
                 [&](Problem& p) { p.weights.assign(p.rows(), scale); });
    ExpectToCope(fmt::format("one weight of {}", scale), 100, [&](Problem& p) {
      p.weights.assign(p.rows(), 1);
      p.weights[9] = scale;
    });
  }
}

TEST_P(Conformance, AnswersRowsFarFromTheTrainingData) {
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit, Fit(Sample(300, 1)));
  Problem far = Sample(100, 2);
  for (size_t j = 0; j < kNumbers; ++j) {
    for (double& x : far.columns[j]) x = std::copysign(std::numeric_limits<double>::max(), x);
  }
  ExpectSoundPredictions(*fit.model, far);
}

TEST_P(Conformance, ReportsProgressAndMemory) {
  const Problem problem = Sample(300, 1);
  std::vector<double> fractions = {0};
  FITD_ASSERT_OK(learner_->Fit(problem.data(),
                               {.on_progress = [&](double done) { fractions.push_back(done); }}));
  fractions.push_back(1);
  EXPECT_TRUE(std::ranges::is_sorted(fractions));
  EXPECT_GT(learner_->EstimateBytes(100, problem.shape()), 0);
  EXPECT_GE(learner_->EstimateBytes(1'000'000, problem.shape()),
            learner_->EstimateBytes(100, problem.shape()));
}

TEST_P(Conformance, StopsWhenCancelledAndFitsAsBeforeAfterwards) {
  const Problem problem = Sample(300, 1);
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult before, Fit(problem));
  std::atomic<bool> cancelled = false;
  const auto cancel = [&](double done) {
    EXPECT_TRUE(!cancelled.exchange(true) || done == 1) << "it went on to " << done;
  };
  const absl::Status status = RunCancellable({.cancelled = &cancelled}, [&] {
    return learner_->Fit(problem.data(), {.on_progress = cancel}).status();
  });
  EXPECT_TRUE(status.ok() || absl::IsCancelled(status)) << status;
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult after, Fit(problem));
  EXPECT_TRUE(Bytes(*after.model) == Bytes(*before.model));
}

INSTANTIATE_TEST_SUITE_P(EveryLearner, Conformance, testing::ValuesIn(AllCases()),
                         [](const auto& test) { return NameOf(test.param); });

TEST(AllLearners, DescribeThemselvesAndTheirParameters) {
  std::set<std::string> learners;
  for (const LearnerSpec& spec : AllLearners()) {
    SCOPED_TRACE(spec.name);
    EXPECT_TRUE(learners.insert(spec.name).second);
    EXPECT_THAT(spec.name, testing::MatchesRegex("[a-z_]+"));
    EXPECT_THAT(spec.summary, testing::EndsWith("."));
    EXPECT_FALSE(spec.traits.tasks.empty());
    EXPECT_TRUE(spec.traits.row_weights || !spec.traits.exact_weights);
    std::set<std::string> names;
    for (const ParamSpec& param : spec.params) {
      SCOPED_TRACE(param.name);
      EXPECT_TRUE(names.insert(param.name).second);
      EXPECT_THAT(param.help, testing::EndsWith("."));
      EXPECT_LT(param.range.low, param.range.high);
      EXPECT_TRUE(param.type != ParamType::kChoice || !param.choices.empty());
      EXPECT_TRUE(!param.log_scale || param.range.low >= 0);
    }
  }
}

}  // namespace
}  // namespace fitd
