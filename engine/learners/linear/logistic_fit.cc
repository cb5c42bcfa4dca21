#include "engine/learners/linear/logistic_fit.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "engine/base/wording.h"
#include "engine/learners/convergence.h"
#include "engine/learners/linear/least_squares.h"
#include "engine/learners/linear/linear_model.h"
#include "engine/learners/linear/logistic_objective.h"
#include "engine/learners/linear/proximal_newton.h"
#include "engine/math/decompositions.h"

namespace fitd {
namespace {

// The classes that have a row, numbered from 0. A class without one has no finite best score, so it
// stays out of the fit.
struct SeenClasses {
  explicit SeenClasses(const TrainingData& data)
      : of_row(data.classes.begin(), data.classes.end()) {
    std::vector<int32_t> number(data.outputs, -1);
    for (const int32_t label : of_row) number[label] = 0;
    const std::vector<double> all_fractions = BaselinePrediction(data);
    for (size_t output = 0; output < data.outputs; ++output) {
      if (number[output] < 0) continue;
      number[output] = static_cast<int32_t>(outputs.size());
      outputs.push_back(output);
      fractions.push_back(std::max(all_fractions[output], std::numeric_limits<double>::min()));
    }
    for (int32_t& label : of_row) label = number[label];
  }

  std::vector<int32_t> of_row;
  std::vector<size_t> outputs;    // The number that each has in the model.
  std::vector<double> fractions;  // Of the weight.
};

Warning SeparationWarning(const Design& design, const std::vector<bool>& diverges) {
  std::vector<std::string> names;
  for (size_t term = 0; term < design.terms(); ++term) {
    if (diverges[term]) names.emplace_back(design.name(term));
  }
  return {"PERFECT_SEPARATION",
          fmt::format("the features separate the classes perfectly in some or all rows, so the "
                      "coefficients of {} would grow without bound; their sizes mean little and "
                      "they have no standard errors; use penalty=l2",
                      QuoteAll(names))};
}

// One fit, from the data to the report.
class LogisticFit {
 public:
  LogisticFit(const LogisticSettings& settings, const TrainingData& data, const FitContext& context)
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
    StartFromFractions(design.terms());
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

  void Report(double done) { context_.Checkpoint(done_ = std::max(done_, done)); }

  // The best model without features.
  void StartFromFractions(size_t terms) {
    std::vector<double> logs;
    for (const double fraction : seen_.fractions) logs.push_back(std::log(fraction));
    const double level = problem_.reference_class ? logs.front()
                                                  : std::reduce(logs.begin(), logs.end()) /
                                                        static_cast<double>(logs.size());
    x_.assign(problem_.scores * terms, 0);
    for (size_t k = 0; k < problem_.scores; ++k) x_[k * terms] = logs[ClassOf(k)] - level;
  }

  template <typename T>
  void Minimize(const DesignTiles<T>& tiles) {
    StartFromFractions(tiles.terms());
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
    for (const double fraction : seen_.fractions) entropy -= fraction * std::log(fraction);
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

    report.statistics = Statistics();
    report.warnings = std::move(warnings_);
    const bool stalled = result_.outcome == LbfgsResult::Outcome::kStalled;
    ReportConvergence(
        result_.outcome == LbfgsResult::Outcome::kConverged, result_.iterations,
        stalled
            ? "rounding error prevents further progress, so raise tol or look for extreme values"
            : "raise max_iter, or regularize more with a lower C",
        report);
    if (stalled) report.stop_reason = StopReason::kNoImprovement;
    return fit;
  }

  const LogisticSettings& settings_;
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

}  // namespace

absl::StatusOr<FitResult> FitLogistic(const LogisticSettings& settings, const TrainingData& data,
                                      const FitContext& context) {
  return LogisticFit(settings, data, context).Run();
}

}  // namespace fitd
