// A classifier that uses its own confident predictions as labels (Yarowsky, 1995).
#include <algorithm>

#include "engine/learners/attribution.h"
#include "engine/learners/blocks.h"
#include "engine/learners/ensemble/row_sample.h"
#include "engine/learners/param_rules.h"

namespace fitd {
namespace {

class SelfTrainedModel final : public Model, public Attributable {
 public:
  SelfTrainedModel(std::string base, std::unique_ptr<const Model> model)
      : base_(std::move(base)), model_(std::move(model)) {}

  static absl::StatusOr<std::unique_ptr<const Model>> Load(const ArchiveReader& in,
                                                           const ModelShape& shape,
                                                           ModelLoader load_base) {
    FITD_ASSIGN_OR_RETURN(const std::string_view base, in.GetText("base"));
    FITD_ASSIGN_OR_RETURN(auto model, load_base(in.Section("model"), shape));
    return std::make_unique<SelfTrainedModel>(std::string(base), std::move(model));
  }

  void Predict(const FeatureBlock& rows, std::span<double> out) const override {
    model_->Predict(rows, out);
  }
  bool gives_probabilities() const override { return model_->gives_probabilities(); }

  std::optional<ScoreUnit> score_unit() const override { return ScoreUnitOf(*model_); }
  double Attribute(const RowToExplain& row, double weight, std::span<double> parts) const override {
    return AttributeTo(*model_, row, weight, parts);
  }

  bool holds_training_rows() const override { return model_->holds_training_rows(); }
  size_t memory_bytes() const override { return model_->memory_bytes(); }

  void Save(ArchiveWriter out) const override {
    out.PutText("base", base_);
    model_->Save(out.Section("model"));
  }

 private:
  std::string base_;
  std::unique_ptr<const Model> model_;
};

class SelfTraining final : public Learner {
 public:
  SelfTraining(const Params& params, BaseLearner base)
      : threshold_(params.Number("threshold")),
        max_rounds_(params.Integer("max_iter")),
        base_(std::move(base)) {}

  FeatureNeeds needs() const override { return base_.learner->needs(); }
  TrainingLoss LossFor(Task task) const override { return base_.learner->LossFor(task); }

  double EstimateBytes(size_t rows, const ModelShape& shape) const override {
    return base_.learner->EstimateBytes(rows, shape) +
           8 * static_cast<double>(rows * (shape.outputs + 2));
  }

  absl::StatusOr<FitResult> Fit(const TrainingData& data,
                                const FitContext& context) const override {
    if (!data.weights.empty() && !base_.spec->traits.row_weights) {
      return Error(reason::kInvalidParameter,
                   "{} takes no sample weights, so self_training around it takes none",
                   base_.spec->name);
    }
    std::vector<int32_t> classes(data.classes.begin(), data.classes.end());
    const auto count_open = [&] {
      return std::ranges::count_if(classes, [](int32_t label) { return label < 0; });
    };
    const auto unlabelled = count_open();
    FITD_ASSIGN_OR_RETURN(FitResult fit, FitBase(data, classes, context));
    int64_t rounds = 0;
    bool converged = false;
    for (; rounds < max_rounds_ && !converged; ++rounds) {
      if (!fit.model->gives_probabilities()) {
        return Error(
            reason::kInvalidParameter,
            "self_training needs probabilities, which {} does not give with these parameters",
            base_.spec->name);
      }
      converged = count_open() == 0 || !LabelConfidentRows(*fit.model, data, classes);
      if (converged) continue;
      FITD_ASSIGN_OR_RETURN(fit, FitBase(data, classes, context));
      context.Checkpoint(static_cast<double>(rounds + 1) / static_cast<double>(max_rounds_));
    }
    FitReport& report = fit.report;
    report.stop_reason = converged ? StopReason::kConverged : StopReason::kIterationLimit;
    report.iterations = rounds;
    for (auto& [name, value] : std::exchange(report.chosen, {}))
      report.chosen.emplace("base__" + name, std::move(value));
    // Rows that the model labelled itself are not evidence for it.
    for (Coefficient& term : report.coefficients) term = {term.term, term.output, term.estimate};
    report.statistics = {{"unlabelled_rows", unlabelled},
                         {"self_labelled_rows", unlabelled - count_open()}};
    if (unlabelled > 0 && count_open() == unlabelled) {
      report.warnings.push_back(
          {"UNLABELLED_ROWS_UNUSED",
           fmt::format(
               "no unlabelled row reached a probability of {}, so none was used; lower threshold",
               threshold_)});
    }
    return FitResult{std::make_unique<SelfTrainedModel>(base_.spec->name, std::move(fit.model)),
                     std::move(report)};
  }

 private:
  absl::StatusOr<FitResult> FitBase(TrainingData data, std::span<const int32_t> classes,
                                    const FitContext& context) const {
    data.classes = classes;
    std::vector<double> counts(classes.size());
    std::ranges::transform(classes, counts.begin(),
                           [](int32_t label) { return label < 0 ? 0 : 1; });
    std::mutex mutex;
    return base_.learner->Fit(RowSample(data, counts, /*as_weights=*/true, mutex).data(),
                              {context.seed});
  }

  // Returns whether there were any.
  bool LabelConfidentRows(const Model& model, const TrainingData& data,
                          std::span<int32_t> classes) const {
    const std::vector<double> probabilities = PredictInBlocks(model, data.features, data.outputs);
    bool any = false;
    for (size_t row = 0; row < classes.size(); ++row) {
      const std::span<const double> own =
          std::span(probabilities).subspan(row * data.outputs, data.outputs);
      const auto best = std::ranges::max_element(own);
      if (classes[row] >= 0 || !(*best > threshold_)) continue;
      classes[row] = static_cast<int32_t>(best - own.begin());
      any = true;
    }
    return any;
  }

  double threshold_;
  int64_t max_rounds_;
  BaseLearner base_;
};

}  // namespace

LearnerSpec SelfTrainingSpec() {
  using enum ParamType;
  return {
      .name = "self_training",
      .summary =
          "Semi-supervised learning: retrains any classifier repeatedly, adding the unlabelled "
          "rows that it predicts confidently.",
      .traits = {.tasks = {Task::kClassification},
                 .row_weights = true,
                 .sparse = true,
                 .unlabelled_rows = true},
      .params = {{.name = "base",
                  .type = kText,
                  .default_value = "logistic_regression",
                  .help = "The classifier; base__KEY sets its parameter KEY."},
                 {.name = "threshold",
                  .type = kNumber,
                  .default_value = 0.75,
                  .range = kFractionBelowOne,
                  .help = "The probability above which a prediction becomes a pseudo-label.",
                  .search = SearchRange{0.6, 0.99}},
                 {.name = "max_iter",
                  .type = kInteger,
                  .default_value = 10.0,
                  .range = {1, 10'000},
                  .log_scale = true,
                  .help = "The maximum number of iterations of labelling and refitting."}},
      .create_around = [](const Params& params,
                          BaseLearner base) -> absl::StatusOr<std::unique_ptr<const Learner>> {
        return std::make_unique<SelfTraining>(params, std::move(base));
      },
      .load_around = SelfTrainedModel::Load,
      .if_overfit = {Remedy::Raise("threshold"), Remedy::Other("label more rows")},
      .if_underfit = {Remedy::Other("choose a more flexible base")},
  };
}

}  // namespace fitd
