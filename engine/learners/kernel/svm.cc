#include <algorithm>
#include <cmath>
#include <mutex>

#include "engine/base/parallel.h"
#include "engine/base/random.h"
#include "engine/base/wording.h"
#include "engine/learners/convergence.h"
#include "engine/learners/kernel/kernel_choice.h"
#include "engine/learners/kernel/pair_model.h"
#include "engine/learners/kernel/svm_result.h"
#include "engine/learners/param_rules.h"
#include "engine/learners/target_scale.h"

namespace fitd {
namespace {

constexpr KernelDefaults kDefaults{.kernel = "rbf", .gamma = "scale", .coef0 = 0};
constexpr size_t kMaxClasses = 256;         // They make 32,640 machines.
constexpr size_t kMaxKernelRows = 200'000;  // Time grows with the square of the rows, or faster.

struct Settings {
  KernelChoice kernel;
  bool probability;
  size_t max_samples;  // 0 for "auto".
  DualOptions dual;    // But for what depends on the target.
};

// The solvers' guards and starting points suit a target of about 1, so they get
// (target - center) / unit. With C, epsilon and tol divided by the unit too, the problem is the
// same.
struct TargetFrame {
  double center = 0;
  double unit = 1;  // A power of two, so that it loses nothing.

  void Restore(Machine& machine) const {
    for (double& coefficient : machine.coefficients) coefficient *= unit;
    for (double& slope : machine.slopes) slope *= unit;
    machine.result.intercept = machine.result.intercept * unit + center;
  }
};

// Moves the mean of the dense features to 0, and returns it. With a free intercept the linear
// problem stays the same, and becomes far better conditioned.
std::vector<double> Center(Points& points) {
  std::vector<double> mean(points.dims());
  for (size_t row = 0; row < points.size(); ++row) {
    Point{points[row].dense}.AddTo(mean, 1 / static_cast<double>(points.size()));
  }
  for (size_t row = 0; row < points.size(); ++row) {
    points.Transform(row, [&](size_t j, double x) { return j < mean.size() ? x - mean[j] : x; });
  }
  return mean;
}

// The rows of each class, or all rows as one group; cut down alike to about `most` in all.
std::vector<std::vector<RowIndex>> GroupRows(const TrainingData& data, size_t most, uint64_t seed) {
  std::vector<std::vector<RowIndex>> groups(data.outputs);
  for (RowIndex row = 0; row < data.rows(); ++row) {
    groups[data.classes.empty() ? 0 : data.classes[row]].push_back(row);
  }
  for (size_t k = 0; k < groups.size() && most < data.rows(); ++k) {
    Random(seed, k).Shuffle(std::span(groups[k]));
    groups[k].resize(BlockCount(groups[k].size() * most, data.rows()));
    std::ranges::sort(groups[k]);
  }
  return groups;
}

void ReportMachines(std::span<const Machine> machines, FitReport& report) {
  bool converged = true;
  int64_t steps = 0;
  for (const Machine& machine : machines) {
    converged &= machine.result.converged;
    steps += machine.result.steps;
  }
  ReportConvergence(converged, steps, "scale the columns, lower C, or raise max_iter or tol",
                    report);
}

class Svm : public Learner {
 public:
  Svm(Params params, Settings settings)
      : params_(std::move(params)), settings_(std::move(settings)) {}

  FeatureNeeds needs() const override { return {.sparse = true}; }

  double EstimateBytes(size_t rows, const ModelShape& shape) const override {
    const size_t machines = std::max<size_t>(1, PairCount(std::min(shape.outputs, kMaxClasses)));
    const size_t slopes = settings_.kernel.is_linear() ? 2 * machines * shape.features.size() : 0;
    const size_t per_row = CountDense(shape.features) + 2;
    return sizeof(double) *
           (static_cast<double>(rows) * static_cast<double>(per_row) + static_cast<double>(slopes));
  }

  absl::StatusOr<FitResult> Fit(const TrainingData& data,
                                const FitContext& context) const override {
    FITD_RETURN_IF_ERROR(CheckTask(data));
    FitResult fit;
    FITD_ASSIGN_OR_RETURN(Points points, Points::Read(data.features));
    const std::vector<double> center =
        settings_.kernel.is_linear() ? Center(points) : std::vector<double>();
    FITD_ASSIGN_OR_RETURN(const Kernel kernel,
                          settings_.kernel.Resolve(points, /*weights=*/{},
                                                   data.features.features().size(), fit.report));
    const auto groups = GroupRows(data, RowLimit(data.rows(), fit.report), context.seed);

    const double deviation = TargetDeviation(data);
    const TargetFrame frame{data.task == Task::kRegression ? BaselinePrediction(data)[0] : 0,
                            std::ldexp(1.0, std::ilogb(deviation))};
    std::vector<double> targets(data.targets.begin(), data.targets.end());
    for (double& target : targets) target = target / frame.unit - frame.center / frame.unit;
    TrainingData framed = data;
    framed.targets = targets;
    const Costs costs = ChooseCosts(data.task, deviation, frame.unit, fit.report.chosen);

    std::vector<std::pair<int32_t, int32_t>> pairs;
    for (int32_t b = 0; b < std::ssize(groups); ++b) {
      for (int32_t a = 0; a < b; ++a) pairs.emplace_back(a, b);
    }
    if (data.task == Task::kRegression) pairs.emplace_back(0, 0);
    std::vector<Machine> machines(pairs.size());
    std::vector<Sigmoid> sigmoids(settings_.probability ? pairs.size() : 0);
    std::mutex mutex;
    double done = 0;
    ParallelFor(pairs.size(), [&](size_t pair) {
      const auto [a, b] = pairs[pair];
      std::vector<RowIndex> rows;
      std::ranges::set_union(groups[a], groups[b], std::back_inserter(rows));
      SvmTrainer trainer{framed, points, kernel, costs.c, costs.dual, b};
      trainer.options.seed = Random(context.seed, pair).Next();
      trainer.options.cache_bytes /= std::min<size_t>(pairs.size(), ThreadCount());
      if (settings_.probability) sigmoids[pair] = trainer.Calibrate(rows);
      // The gap falls by about the same factor in each stretch of time.
      trainer.options.progress = [&, first = 0.0, own = 0.0](double gap) mutable {
        first = std::max(first, gap);
        const double fraction = gap > 1 ? 1 - std::log(gap) / std::log(first) : 0;
        if (!(fraction > own)) return;
        const std::lock_guard lock(mutex);
        done += (fraction - std::exchange(own, fraction)) / static_cast<double>(pairs.size());
        context.Checkpoint(std::min(done, 1.0));
      };
      machines[pair] = trainer.Train(rows);
      frame.Restore(machines[pair]);
    });

    ReportMachines(machines, fit.report);
    FITD_ASSIGN_OR_RETURN(auto scorer,
                          JoinMachines(data, points, kernel, center, machines, fit.report));
    fit.model = data.task == Task::kRegression
                    ? MakeScoreModel(std::move(scorer), points.dims())
                    : MakePairModel(std::move(scorer), points.dims(), std::move(sigmoids));
    return fit;
  }

 private:
  struct Costs {
    double c;
    DualOptions dual;
  };

  // In multiples of `unit`. The defaults are scikit-learn's for a standardized target.
  Costs ChooseCosts(Task task, double deviation, double unit, ParamMap& chosen) const {
    Chooser choose(params_, chosen);
    const double c = choose.Value("C", deviation);
    Costs costs{std::clamp(c / unit, 1e-300, 1e300), settings_.dual};
    if (task == Task::kRegression)
      costs.dual.epsilon = std::min(choose.Value("epsilon", 0.1 * deviation) / unit, 1e300);
    // A small C keeps the predictions within a small part of the target's range.
    costs.dual.tolerance = choose.Value("tol", 1e-3 * std::min(deviation, std::max(c, 1.0))) / unit;
    return costs;
  }

  absl::Status CheckTask(const TrainingData& data) const {
    const bool classifies = data.task == Task::kClassification;
    FITD_RETURN_IF_ERROR(
        RefuseInactive(params_, {{!classifies, {"probability"}, "on a numeric target"},
                                 {classifies, {"epsilon"}, "on a categorical target"}}));
    if (data.outputs <= kMaxClasses) return absl::OkStatus();
    return Error(reason::kUnsuitableData,
                 "svm trains a machine for each pair of classes and takes at most {} classes, but "
                 "the target has {}; use logistic_regression or knn",
                 kMaxClasses, data.outputs);
  }

  size_t RowLimit(size_t rows, FitReport& report) const {
    if (settings_.max_samples > 0) return settings_.max_samples;
    if (settings_.kernel.is_linear() || rows <= kMaxKernelRows) return rows;
    report.chosen["max_samples"] = static_cast<double>(kMaxKernelRows);
    report.warnings.push_back(
        {"TRAINED_ON_SAMPLE",
         fmt::format(
             "svm's time grows with the square of the rows, so it was trained on {} of the "
             "{}, drawn at random; raise max_samples, or use kernel=linear, which takes all",
             kMaxKernelRows, Count(rows, "row"))});
    return kMaxKernelRows;
  }

  Params params_;
  Settings settings_;
};

absl::StatusOr<std::unique_ptr<const Learner>> CreateSvm(const Params& params) {
  FITD_ASSIGN_OR_RETURN(KernelChoice kernel, KernelChoice::Parse(params));
  if (params.Integer("max_iter") == 0) {
    return Error(reason::kInvalidParameter,
                 "max_iter=0 allows no iteration; use -1, or at least 1");
  }
  const bool all_rows = params.Choice("max_samples") == "auto";
  return std::make_unique<Svm>(
      params, Settings{std::move(kernel),
                       params.Boolean("probability"),
                       static_cast<size_t>(all_rows ? 0 : params.Integer("max_samples")),
                       {.max_steps = std::max<int64_t>(0, params.Integer("max_iter")),
                        .shrinking = params.Boolean("shrinking"),
                        .cache_bytes = static_cast<size_t>(params.Number("cache_size") * 0x1p20)}});
}

std::vector<ParamSpec> OwnParams() {
  return {
      {.name = "C",
       .type = ParamType::kNumber,
       .default_value = "auto",
       .range = kPositive,
       .choices = {"auto"},
       .log_scale = true,
       .help = "The inverse regularization strength: larger values fit the training rows more "
               "closely; auto is 1 for classes, and else the target's standard deviation."},
      {.name = "epsilon",
       .type = ParamType::kNumber,
       .default_value = "auto",
       .range = {.low = 0},
       .choices = {"auto"},
       .help = "For a numeric target: the largest error, in its units, that costs nothing; auto is "
               "a tenth of its standard deviation."},
      {.name = "probability",
       .type = ParamType::kBoolean,
       .default_value = false,
       .help = "Whether to give calibrated probabilities, which takes five more fits."},
      {.name = "tol",
       .type = ParamType::kNumber,
       .default_value = "auto",
       .range = kPositive,
       .choices = {"auto"},
       .log_scale = true,
       .help = "How closely the optimality conditions must be met; auto is 0.001, scaled to a "
               "numeric target."},
      {.name = "max_iter",
       .type = ParamType::kInteger,
       .default_value = -1.0,
       .range = {.low = -1},
       .help = "The maximum number of iterations for each pair of classes, or for the target; -1 "
               "stops only a solver that is extremely slow."},
      {.name = "shrinking",
       .type = ParamType::kBoolean,
       .default_value = true,
       .help = "Whether to use the shrinking heuristic, which sets settled rows aside and is "
               "usually faster."},
      {.name = "cache_size",
       .type = ParamType::kNumber,
       .default_value = 200.0,
       .range = {.low = 0, .high = 1e6},
       .help = "The size of the kernel cache, in MB; it never changes the model."},
      {.name = "max_samples",
       .type = ParamType::kInteger,
       .default_value = "auto",
       .range = {.low = 2},
       .choices = {"auto"},
       .log_scale = true,
       .help =
           "The maximum number of rows to train on; auto is 200,000, or all for kernel=linear."},
  };
}

}  // namespace

LearnerSpec SvmSpec() {
  return {
      .name = "svm",
      .summary = "A soft-margin support vector machine, for classification or regression.",
      .traits = {.tasks = {Task::kClassification, Task::kRegression},
                 .row_weights = true,
                 .sparse = true,
                 .is_quadratic = true},
      .params = WithSearchRanges(WithKernelParams(kDefaults, OwnParams()),
                                 {{"C", {0.01, 1000, InTargetUnits}}, {"gamma", {1e-4, 10}}}),
      .create = CreateSvm,
      .load =
          [](const ArchiveReader& in, const ModelShape& shape) {
            return shape.task == Task::kRegression ? LoadScoreModel(in, shape)
                                                   : LoadPairModel(in, shape);
          },
      .if_overfit = {Remedy::Lower("C"), Remedy::Lower("gamma")},
      .if_underfit = {Remedy::Set("kernel", "rbf"), Remedy::Raise("C"), Remedy::Raise("gamma")},
  };
}

}  // namespace fitd
