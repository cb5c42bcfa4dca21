#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "engine/base/wording.h"
#include "engine/learners/learner.h"
#include "engine/learners/linear/least_squares.h"
#include "engine/learners/linear/linear_model.h"
#include "engine/learners/linear/logistic_objective.h"
#include "engine/learners/linear/proximal_newton.h"
#include "engine/math/decompositions.h"

namespace fitd {
namespace {

struct Settings {
  bool penalized;
  double l1_ratio;
  double c;
  int64_t max_iterations;
  double tolerance;
};

// The classes that have a row, numbered from 0. A class without one has no finite best score, so it
// stays out of the fit.
struct SeenClasses {
  explicit SeenClasses(const TrainingData& data)
      : of_row(data.classes.begin(), data.classes.end()) {
    std::vector<int32_t> number(data.outputs, -1);
    for (const int32_t label : of_row) number[label] = 0;
    const std::vector<double> all_shares = BaselineAnswer(data);
    for (size_t output = 0; output < data.outputs; ++output) {
      if (number[output] < 0) continue;
      number[output] = static_cast<int32_t>(outputs.size());
      outputs.push_back(output);
      shares.push_back(std::max(all_shares[output], std::numeric_limits<double>::min()));
    }
    for (int32_t& label : of_row) label = number[label];
  }

  std::vector<int32_t> of_row;
  std::vector<size_t> outputs;  // The number that each has in the model.
  std::vector<double> shares;   // Of the weight.
};

Warning SeparationWarning(const Design& design, const std::vector<bool>& diverges) {
  std::vector<std::string> names;
  for (size_t term = 0; term < design.terms(); ++term) {
    if (diverges[term]) names.emplace_back(design.name(term));
  }
  return {"PERFECT_SEPARATION",
          fmt::format("the features separate the classes perfectly in some or all rows, so the "
                      "coefficients of {} would grow without end; their sizes mean little and they "
                      "have no standard errors; use penalty=l2",
                      QuoteAll(names))};
}

// One fit, from the data to the report.
class LogisticFit {
 public:
  LogisticFit(const Settings& settings, const TrainingData& data, const FitContext& context)
      : settings_(settings),
        data_(data),
        context_(context),
        weights_(data.weights, data.rows()),
        seen_(data),
        problem_{.classes = seen_.of_row,
                 .weights = weights_,
                 .reference_class = data.outputs == 2 || !settings.penalized} {
    problem_.scores = seen_.outputs.size() - (problem_.reference_class ? 1 : 0);
  }

  absl::StatusOr<FitResult> Run() {
    if (seen_.outputs.size() == 1) {
      problem_.scores = 0;
      return Finish(Design(data_.features, {.bounded = false}));
    }
    if (settings_.l1_ratio > 0) return RunWithL1();
    return settings_.penalized ? RunPenalized() : RunUnpenalized();
  }

 private:
  // C sum(w loss) + |b|^2 / 2, over C sum(w), puts the penalty 1 / (C sum(w)) on each slope.
  double RootPenalty() const { return 1 / std::sqrt(settings_.c) / std::sqrt(weights_.total()); }

  // Also sets the problem's L2 penalties.
  Design FrameForPenalty(bool bounded) {
    // A feature too small to overcome the penalty is not scaled up, so framed penalties stay
    // below 1.
    Design design(data_.features, {bounded, std::clamp(1 / RootPenalty(), 0x1p-1000, 0x1p1000)});
    problem_.penalties.assign(design.terms(), 0);
    for (size_t term = 1; term < design.terms(); ++term) {
      problem_.penalties[term] =
          (1 - settings_.l1_ratio) *
          std::min(std::pow(RootPenalty() * design.frame(term).factor, 2), 1e300);
    }
    return design;
  }

  absl::StatusOr<FitResult> RunWithL1() {
    const Design design = FrameForPenalty(/*bounded=*/true);
    std::vector<double> l1(design.terms());
    for (size_t term = 1; term < design.terms(); ++term) {
      l1[term] = settings_.l1_ratio *
                 std::min(RootPenalty() * design.frame(term).factor * RootPenalty(), 1e300);
    }
    StartFromShares(design.terms());
    result_ = MinimizeWithL1(design, problem_, l1, x_,
                             {.max_iterations = settings_.max_iterations,
                              .tolerance = settings_.tolerance,
                              .progress = [this](double done) { Report(done); }});
    FITD_ASSIGN_OR_RETURN(FitResult fit, Finish(design));
    ReportSparsity(Scores(design.terms()), "raise C", fit.report);
    return fit;
  }

  absl::StatusOr<FitResult> RunPenalized() {
    // Floats halve the memory and the time of a large fit, and carry enough digits for it unless
    // the tolerance is tight or an outlier dwarfs the rest of its column.
    constexpr size_t kFloatsFrom = size_t{1} << 21;
    constexpr double kFloatTolerance = 1e-5;
    constexpr float kFloatRange = 0x1p20;
    if (data_.rows() * data_.features.features().size() >= kFloatsFrom &&
        settings_.tolerance >= kFloatTolerance) {
      const Design design = FrameForPenalty(/*bounded=*/false);
      if (const DesignTiles<float> tiles(design); tiles.largest() <= kFloatRange) {
        Minimize(tiles);
        if (result_.outcome != LbfgsResult::Outcome::kStalled) return Finish(design);
      }
    }
    const Design design = FrameForPenalty(/*bounded=*/true);
    Minimize(DesignTiles<double>(design));
    return Finish(design);
  }

  absl::StatusOr<FitResult> RunUnpenalized() {
    // The Hessian squares the design's condition number, so it resolves half as many digits.
    constexpr double kResolution = 1e-7;
    const Design all_terms(data_.features);
    ReducedSystem system = Reduce(WeightedRows(all_terms, {}, weights_), kResolution);
    warnings_ = std::move(system.warnings);
    problem_.penalties.assign(system.design.terms(), 0);
    const DesignTiles<double> tiles(system.design);
    Minimize(tiles);
    if (result_.outcome == LbfgsResult::Outcome::kConverged) Infer(system.design, tiles);
    return Finish(system.design);
  }

  void Report(double done) { context_.progress(done_ = std::max(done_, done)); }

  // The best model without features.
  void StartFromShares(size_t terms) {
    std::vector<double> logs;
    for (const double share : seen_.shares) logs.push_back(std::log(share));
    const double level = problem_.reference_class ? logs.front()
                                                  : std::reduce(logs.begin(), logs.end()) /
                                                        static_cast<double>(logs.size());
    x_.assign(problem_.scores * terms, 0);
    for (size_t k = 0; k < problem_.scores; ++k) x_[k * terms] = logs[ClassOf(k)] - level;
  }

  template <typename T>
  void Minimize(const DesignTiles<T>& tiles) {
    StartFromShares(tiles.terms());
    LbfgsOptions options{.max_iterations = settings_.max_iterations,
                         .value_noise = 16 * std::numeric_limits<T>::epsilon()};
    // The early steps need only a sample, and only until they are well within its own error.
    if (const size_t stride = SampleStride(tiles.rows(), x_.size()); stride >= 4) {
      LogisticObjective<T> sample(tiles, problem_, stride);
      options.tolerance = 0.2 * std::sqrt(static_cast<double>(x_.size() * stride) /
                                          static_cast<double>(tiles.rows()));
      MinimizeLbfgs(sample, x_, options);
    }
    options.tolerance = settings_.tolerance;
    options.progress = [this](double done) { Report(done); };
    if (std::is_same_v<T, double>) options.polish_to = 1e-4 * settings_.tolerance;
    LogisticObjective<T> objective(tiles, problem_);
    result_ = MinimizeLbfgs(objective, x_, options);
  }

  // Finds the standard errors, and the coefficients that have no finite best value.
  //
  // At a true minimum a further Newton step moves no score. Where the classes are separated, the
  // loss falls like exp(-score) without end, so each step moves some row's score by about 1.
  void Infer(const Design& design, const DesignTiles<double>& tiles) {
    constexpr double kMovingScore = 0.3;
    constexpr double kMovingCoefficient = 1e-3;
    LogisticObjective<double> objective(tiles, problem_);
    const Matrix hessian = objective.Hessian(x_, 1);
    const std::optional<Matrix> factor = CholeskyFactor(hessian);
    std::vector<double> step(x_.size());
    objective.Evaluate(x_, step);
    SolveFactored(factor ? *factor : DampedCholeskyFactor(hessian), step);
    const bool separated = objective.LargestChange(step) > kMovingScore;

    const std::vector<double> origin = design.Origin();
    std::vector<bool> diverges(design.terms());
    for (size_t begin = 0; begin < x_.size(); begin += design.terms()) {
      auto& errors = std_errors_.emplace_back(design.terms());
      if (factor) errors = StandardErrors(design, *factor, x_.size(), begin);
      step[begin] = std::inner_product(origin.begin(), origin.end(), &step[begin], 0.0);
      for (size_t term = 0; term < design.terms(); ++term) {
        if (separated && std::abs(step[begin + term]) > kMovingCoefficient) {
          errors[term].reset();
          diverges[term] = true;
        }
        // The objective is a mean, and the likelihood a sum.
        if (errors[term]) *errors[term] /= std::sqrt(weights_.total());
      }
    }
    if (separated) {
      warnings_.push_back(SeparationWarning(design, diverges));
    } else if (!factor) {
      warnings_.push_back({"NO_STANDARD_ERRORS",
                           "the features are so nearly collinear that the standard errors cannot "
                           "be computed; leave some out, or use penalty=l2"});
    }
  }

  size_t ClassOf(size_t score) const { return score + (problem_.reference_class ? 1 : 0); }

  std::vector<LinearScore> Scores(size_t terms) const {
    // Some seen class always scores 0 or more, so an unseen one gets a probability below 1e-13.
    constexpr double kUnseenScore = -30;
    std::vector<LinearScore> scores(data_.outputs, {std::vector<double>(terms)});
    for (size_t output = 0; output < data_.outputs; ++output) {
      if (!std::ranges::binary_search(seen_.outputs, output)) {
        scores[output].coefficients[0] = kUnseenScore;
      }
    }
    for (size_t k = 0; k < problem_.scores; ++k) {
      LinearScore& score = scores[seen_.outputs[ClassOf(k)]];
      std::copy_n(&x_[k * terms], terms, score.coefficients.begin());
      if (!std_errors_.empty()) score.std_errors = std_errors_[k];
    }
    if (data_.outputs == 2) {
      scores[1].coefficients[0] -= scores[0].coefficients[0];
      scores.erase(scores.begin());
    }
    return scores;
  }

  std::vector<std::pair<std::string, double>> Statistics() const {
    double loss = result_.value;
    for (size_t i = 0; i < x_.size(); ++i) {
      loss -= problem_.penalties[i % problem_.penalties.size()] * x_[i] * x_[i] / 2;
    }
    double entropy = 0;
    for (const double share : seen_.shares) entropy -= share * std::log(share);
    const double deviance = 2 * std::max(loss, 0.0) * weights_.total();
    std::vector<std::pair<std::string, double>> statistics = {
        {"deviance", deviance}, {"null_deviance", 2 * entropy * weights_.total()}};
    if (!settings_.penalized) {
      statistics.emplace_back("aic", deviance + 2 * static_cast<double>(x_.size()));
    }
    std::erase_if(statistics, [](const auto& entry) { return !std::isfinite(entry.second); });
    return statistics;
  }

  absl::StatusOr<FitResult> Finish(const Design& design) {
    FITD_ASSIGN_OR_RETURN(FitResult fit, MakeLinearFit(data_, design, Scores(design.terms())));
    FitReport& report = fit.report;
    report.iterations = result_.iterations;
    report.statistics = Statistics();
    report.warnings = std::move(warnings_);
    report.stop_reason = StopReason::kConverged;
    if (result_.outcome != LbfgsResult::Outcome::kConverged) {
      const bool stalled = result_.outcome == LbfgsResult::Outcome::kStalled;
      report.stop_reason = stalled ? StopReason::kNoImprovement : StopReason::kIterationLimit;
      report.warnings.push_back(
          {"NOT_CONVERGED",
           fmt::format("logistic_regression stopped after {} without reaching tol={}; {}",
                       Count(result_.iterations, "iteration"), settings_.tolerance,
                       stalled ? "rounding hides any further progress, so raise tol or look for "
                                 "extreme values"
                               : "raise max_iter, or penalize more with a lower C")});
    }
    return fit;
  }

  const Settings& settings_;
  const TrainingData& data_;
  const FitContext& context_;
  const RowWeights weights_;
  const SeenClasses seen_;
  LogisticProblem problem_;

  double done_ = 0;  // The progress reported, which must not fall if the solver starts again.
  std::vector<double> x_;
  LbfgsResult result_{LbfgsResult::Outcome::kConverged, 0, 0};
  std::vector<std::vector<std::optional<double>>> std_errors_;  // Empty, or for each score.
  std::vector<Warning> warnings_;
};

class LogisticRegression : public Learner {
 public:
  explicit LogisticRegression(const Settings& settings) : settings_(settings) {}

  FeatureNeeds needs() const override {
    return {.drop_first_level = !settings_.penalized, .sparse = settings_.penalized};
  }

  double EstimateBytes(size_t rows, const ModelShape& shape) const override {
    // Indicators may be stored sparsely, at next to no cost.
    const auto dense =
        1 + std::ranges::count(shape.features, FeatureKind::kNumber, &FeatureInfo::kind);
    const double values = static_cast<double>(rows) * static_cast<double>(dense);
    if (settings_.penalized) return values * sizeof(float);
    const auto variables =
        static_cast<double>((shape.outputs - 1) * std::min(rows, shape.features.size() + 1));
    return (values + 3 * variables * variables) * sizeof(double);
  }

  absl::StatusOr<FitResult> Fit(const TrainingData& data,
                                const FitContext& context) const override {
    return LogisticFit(settings_, data, context).Run();
  }

 private:
  Settings settings_;
};

absl::StatusOr<std::unique_ptr<const Learner>> CreateLogisticRegression(const Params& params) {
  const std::string_view penalty = params.Choice("penalty");
  // As in scikit-learn, a ratio is enough to ask for the elastic net.
  const bool has_ratio = params.Choice("l1_ratio") != "auto";
  const double implied_ratio = penalty == "elasticnet" ? 0.5 : penalty == "l1";
  const double l1_ratio = has_ratio ? params.Number("l1_ratio") : implied_ratio;
  if ((penalty == "l1" || penalty == "none") && l1_ratio != implied_ratio) {
    return Error(reason::kInvalidParameter,
                 "l1_ratio={} conflicts with penalty={}; use penalty=elasticnet", l1_ratio,
                 penalty);
  }
  const Settings settings{.penalized = penalty != "none",
                          .l1_ratio = l1_ratio,
                          .c = params.Number("C"),
                          .max_iterations = params.Integer("max_iter"),
                          .tolerance = params.Number("tol")};
  if (!settings.penalized && settings.c != 1) {
    return Error(reason::kInvalidParameter,
                 "C={} sets the strength of a penalty, but penalty is \"none\"; leave out C or use "
                 "penalty=l2",
                 settings.c);
  }
  return std::make_unique<LogisticRegression>(settings);
}

}  // namespace

LearnerSpec LogisticRegressionSpec() {
  constexpr ParamRange kPositive{.low = 0, .excludes_low = true};
  return {
      .name = "logistic_regression",
      .summary = "Class probabilities from linear scores, for two classes or many.",
      .traits = {.tasks = {Task::kClassification},
                 .row_weights = true,
                 .exact_weights = true,
                 .sparse = true,
                 .explainability = Explainability::kHigh},
      .params = WithSearchRanges(
          {
              {.name = "penalty",
               .type = ParamType::kChoice,
               .default_value = "l2",
               .choices = {"l2", "l1", "elasticnet", "none"},
               .help = "How to shrink the coefficients: l1 sets weak ones to 0, and none gives "
                       "standard errors."},
              {.name = "l1_ratio",
               .type = ParamType::kNumber,
               .default_value = "auto",
               .range = {0, 1},
               .choices = {"auto"},
               .help = "The share of the penalty that is L1; auto is 0 for l2, 1 for l1 and 0.5 "
                       "for elasticnet."},
              {.name = "C",
               .type = ParamType::kNumber,
               .default_value = 1.0,
               .range = kPositive,
               .log_scale = true,
               .help = "The inverse of the penalty's strength: smaller values shrink more."},
              {.name = "max_iter",
               .type = ParamType::kInteger,
               .default_value = 100.0,
               .range = {.low = 1},
               .log_scale = true,
               .help = "The most steps that the solver takes on all rows."},
              {.name = "tol",
               .type = ParamType::kNumber,
               .default_value = 1e-4,
               .range = kPositive,
               .log_scale = true,
               .help = "How small the gradient of the mean loss must be for the solver to stop."},
          },
          {{"C", {1e-3, 1000}}}),
      .create = CreateLogisticRegression,
      .load = LoadLinearModel,
      .if_overfit = "lower C",
      .if_underfit = "raise C, or add --step polynomial",
  };
}

}  // namespace fitd
