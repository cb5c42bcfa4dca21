// Generalized linear models with a log link (Nelder and Wedderburn, 1972).
#include <algorithm>
#include <cmath>

#include "engine/learners/convergence.h"
#include "engine/learners/exponential_model.h"
#include "engine/learners/families.h"
#include "engine/learners/linear/glm_solver.h"
#include "engine/learners/linear/least_squares.h"
#include "engine/learners/linear/linear_model.h"
#include "engine/learners/param_rules.h"
#include "engine/math/decompositions.h"
#include "engine/math/distributions.h"

namespace fitd {
namespace {

// One fit. It works on the targets divided by their mean, so that its tolerance has no units.
class GlmFit {
 public:
  GlmFit(const Params& params, const TrainingLoss& family, const TrainingData& data)
      : params_(params),
        family_(family),
        data_(data),
        weights_(data.weights, data.rows()),
        mean_(BaselinePrediction(data)[0]),
        deviance_unit_(std::pow(mean_, 2 - family.variance_power())) {
    for (const double target : data.targets) targets_.push_back(target / mean_);
  }

  absl::StatusOr<FitResult> Run(const FitContext& context) && {
    // A prior with a standard deviation of 1 on each coefficient, whatever the target's units.
    const double automatic =
        deviance_unit_ * std::max(RelativeDispersion(data_), 1e-6) / weights_.total();
    const double alpha = Chooser(params_, report_.chosen).Value("alpha", automatic);
    const Design design =
        alpha > 0 ? Design(data_.features, {.max_factor = 0x1p100}) : WithoutAliasedTerms();
    const GlmSolver::Problem problem{targets_, weights_, family_.variance_power(),
                                     Penalties(design, alpha)};
    GlmSolver solver(design, problem);
    const double null_deviance = solver.mean_deviance();
    const bool converged = Solve(solver, context);

    const double to_sum = deviance_unit_ * weights_.total();
    report_.statistics = {{"deviance", std::max(solver.mean_deviance(), 0.0) * to_sum},
                          {"null_deviance", null_deviance * to_sum}};
    LinearScore score{solver.coefficients()};
    score.coefficients[0] += std::log(mean_);
    LinearFitOptions options;
    if (alpha == 0 && converged) Infer(design, solver, score, options);
    if (params_.Number("l1_ratio") > 0) ReportSparsity({&score, 1}, "lower alpha", report_);
    std::erase_if(report_.statistics,
                  [](const auto& entry) { return !std::isfinite(entry.second); });

    FITD_ASSIGN_OR_RETURN(FitResult linear, MakeLinearFit(data_, design, {&score, 1}, options));
    report_.coefficients = std::move(linear.report.coefficients);
    return FitResult{std::make_unique<ExponentialModel>(std::move(linear.model)),
                     std::move(report_)};
  }

 private:
  Design WithoutAliasedTerms() {
    // The Hessian squares the design's condition number, so it resolves half as many digits.
    const Design all_terms(data_.features);
    ReducedSystem system = Reduce(WeightedRows(all_terms, {}, weights_), /*resolution=*/1e-7);
    report_.warnings = std::move(system.warnings);
    return system.design;
  }

  std::vector<Penalty> Penalties(const Design& design, double alpha) const {
    const double strength = std::min(alpha / deviance_unit_, 1e100);
    const double l1_ratio = params_.Number("l1_ratio");
    std::vector<Penalty> penalties(design.terms());
    for (size_t term = 1; term < design.terms() && alpha > 0; ++term) {
      const double factor = design.frame(term).factor;
      penalties[term] = {strength * l1_ratio * factor, strength * (1 - l1_ratio) * factor * factor};
    }
    return penalties;
  }

  bool Solve(GlmSolver& solver, const FitContext& context) {
    std::optional<bool> converged = false;
    int64_t steps = 0;
    for (; converged == false && steps < params_.Integer("max_iter"); ++steps) {
      context.Checkpoint(static_cast<double>(steps) / static_cast<double>(steps + 4));
      converged = solver.Step(params_.Number("tol"));
    }
    ReportConvergence(converged == true, steps,
                      converged ? "raise max_iter or alpha"
                                : "no step lowers the deviance, so raise tol or alpha",
                      report_);
    if (!converged) report_.stop_reason = StopReason::kNoImprovement;
    context.Checkpoint(1);
    return converged == true;
  }

  // The covariance is the dispersion over the Fisher information. A Poisson's dispersion is 1; that
  // of the others is Pearson's estimate.
  void Infer(const Design& design, const GlmSolver& solver, LinearScore& score,
             LinearFitOptions& options) {
    const double freedom = static_cast<double>(data_.rows()) - static_cast<double>(design.terms());
    if (freedom <= 0) return;
    double pearson = 0;
    for (size_t row = 0; row < data_.rows(); ++row) {
      const double mean = solver.means()[row];
      pearson += data_.weight(row) * std::pow(targets_[row] - mean, 2) /
                 std::pow(mean, family_.variance_power());
    }
    const double estimate = pearson * deviance_unit_ / freedom;
    report_.statistics.emplace_back("dispersion", estimate);
    const bool is_poisson = family_.kind == RowLoss::kPoisson;
    if (is_poisson) WarnOfOverdispersion(estimate, freedom);
    if (!is_poisson) options.degrees_of_freedom = freedom;

    const std::optional<Matrix> factor = CholeskyFactor(solver.Information());
    if (!factor) {
      return report_.warnings.push_back(
          {"NO_STANDARD_ERRORS",
           "the features are so nearly collinear that the standard errors cannot be computed; "
           "leave some out, or raise alpha"});
    }
    score.std_errors = StandardErrors(design, *factor, design.terms(), 0);
    const double unit = std::sqrt((is_poisson ? 1 : estimate) / deviance_unit_ / weights_.total());
    for (std::optional<double>& error : score.std_errors) error = error.value_or(NAN) * unit;
  }

  void WarnOfOverdispersion(double dispersion, double freedom) {
    if (!(dispersion > 1.5) ||
        (dispersion < 1e6 && ChiSquaredPValue(dispersion * freedom, freedom) > 0.001))
      return;
    report_.warnings.push_back(
        {"OVERDISPERSION",
         fmt::format("the target varies {:.3g} times as much as a Poisson count, so the standard "
                     "errors are {:.3g} times too small; family=tweedie estimates the dispersion",
                     dispersion, std::sqrt(dispersion))});
  }

  const Params& params_;
  const TrainingLoss family_;
  const TrainingData& data_;
  const RowWeights weights_;
  const double mean_;
  const double deviance_unit_;  // What a deviance of 1 of the divided targets stands for.
  SpillVector<double> targets_;
  FitReport report_;
};

class Glm : public Learner {
 public:
  explicit Glm(Params params) : params_(std::move(params)) {}

  TrainingLoss LossFor(Task /*task*/) const override {
    return DevianceNamed(params_.Choice("family"), params_.Number("power"))
        .value_or(TrainingLoss());
  }
  FeatureNeeds needs() const override {
    return {.drop_first_category = !is_penalized(), .sparse = is_penalized()};
  }
  double EstimateBytes(size_t rows, const ModelShape& shape) const override {
    // The design may spill.
    const size_t terms = shape.features.size() + 1;
    return is_penalized() ? static_cast<double>(sizeof(double) * terms)
                          : BytesToReduce(rows, terms);
  }
  absl::StatusOr<FitResult> Fit(const TrainingData& data,
                                const FitContext& context) const override {
    FITD_RETURN_IF_ERROR(CheckInSupport(LossFor(data.task), data));
    return GlmFit(params_, LossFor(data.task), data).Run(context);
  }

 private:
  bool is_penalized() const { return params_.values().at("alpha") != ParamValue(0.0); }

  Params params_;
};

absl::StatusOr<std::unique_ptr<const Learner>> CreateGlm(const Params& params) {
  FITD_RETURN_IF_ERROR(RefuseInactive(
      params,
      {{params.Choice("family") != "tweedie", {"power"}, "without family=tweedie", "set that"},
       {params.values().at("alpha") == ParamValue(0.0),
        {"l1_ratio"},
        "with alpha=0",
        "raise alpha"}}));
  return std::make_unique<Glm>(params);
}

}  // namespace

LearnerSpec GlmSpec() {
  using enum ParamType;
  return {
      .name = "glm",
      .summary =
          "A generalized linear model with a log link, for counts and amounts: each feature "
          "multiplies the prediction.",
      .traits = {.tasks = {Task::kRegression},
                 .row_weights = true,
                 .sparse = true,
                 .explainability = Explainability::kHigh},
      // clang-format off
      .params = WithSearchRanges({
          {"family", kChoice, "poisson", {}, {"poisson", "gamma", "tweedie"}, false,
           "The target's distribution: counts, amounts above 0, or amounts with zeros."},
          {"power", kNumber, 1.5, kTweediePowers, {}, false,
           "For tweedie: the power of the mean that the variance is proportional to."},
          {"alpha", kNumber, "auto", {.low = 0}, {"auto"}, true,
           "The regularization strength; auto is weak, and 0 gives standard errors."},
          {"l1_ratio", kNumber, 0.0, {0, 1}, {}, false,
           "The fraction of the penalty that is L1, which sets weak coefficients to 0."},
          {"max_iter", kInteger, 100.0, {.low = 1}, {}, true,
           "The maximum number of Newton steps."},
          {"tol", kNumber, 1e-6, kPositive, {}, true,
           "The solver stops once a step would lower the relative mean deviance by its square."},
      }, {{"alpha", {1e-6, 10}}}),
      // clang-format on
      .create = CreateGlm,
      .load = [](const ArchiveReader& in,
                 const ModelShape& shape) -> absl::StatusOr<std::unique_ptr<const Model>> {
        FITD_ASSIGN_OR_RETURN(auto linear, LoadLinearModel(in, shape));
        return std::make_unique<ExponentialModel>(std::move(linear));
      },
      .if_overfit = {Remedy::Raise("alpha")},
      .if_underfit = {Remedy::AddStep("polynomial")},
  };
}

}  // namespace fitd
