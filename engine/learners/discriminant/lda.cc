// Linear discriminant analysis: Gaussian classes that share one covariance S. Class k scores
//   (x - m)' S^-1 (m_k - m) - (m_k - m)' S^-1 (m_k - m) / 2 + log prior_k
// where m is the mean of all rows (Hastie et al., Elements of Statistical Learning, section 4.3).
#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/learners/attribution.h"
#include "engine/learners/discriminant/class_moments.h"
#include "engine/learners/linear/linear_model.h"
#include "engine/math/decompositions.h"
#include "engine/math/symmetric_eigen.h"
#include "engine/math/tensor.h"

namespace fitd {
namespace {

double Dot(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

class LdaModel : public Model, public Attributable {
 public:
  // `projection` is null if there is no component.
  LdaModel(std::unique_ptr<const Model> classifier, std::unique_ptr<const Model> projection,
           uint32_t components)
      : classifier_(std::move(classifier)),
        projection_(std::move(projection)),
        components_(components) {}

  void Predict(const FeatureBlock& rows, std::span<double> out) const override {
    classifier_->Predict(rows, out);
  }

  std::vector<std::string> AuxiliaryColumns(AuxiliaryOutput auxiliary) const override {
    std::vector<std::string> names;
    while (auxiliary == AuxiliaryOutput::kComponents && names.size() < components_) {
      names.push_back(fmt::format("component_{}", names.size() + 1));
    }
    return names;
  }

  void PredictAuxiliary(AuxiliaryOutput /*detail*/, const FeatureBlock& rows,
                        std::span<double> out) const override {
    projection_->Predict(rows, out);
  }

  std::optional<ScoreUnit> score_unit() const override { return ScoreUnitOf(*classifier_); }
  double Attribute(const RowToExplain& row, double weight, std::span<double> parts) const override {
    return AttributeTo(*classifier_, row, weight, parts);
  }

  std::optional<Tensor> Export(const Tensor& features, const ModelShape& shape) const override {
    return classifier_->Export(features, shape);
  }

  void Save(ArchiveWriter out) const override {
    classifier_->Save(out.Section("classifier"));
    out.PutScalar("components", components_);
    if (projection_) projection_->Save(out.Section("projection"));
  }

 private:
  std::unique_ptr<const Model> classifier_;
  std::unique_ptr<const Model> projection_;
  uint32_t components_;
};

// The classes' means in the space where the mean of all rows is 0 and the covariance is I.
class WhitenedClasses {
 public:
  WhitenedClasses(const ClassMoments& moments, Matrix r)
      : moments_(moments),
        r_(std::move(r)),
        center_(moments.width()),
        means_(moments.width(), moments.classes()) {
    for (size_t k = 0; k < moments.classes(); ++k) {
      for (size_t j = 0; j < center_.size(); ++j)
        center_[j] += moments.prior(k) * moments.mean(k)[j];
    }
    for (size_t k = 0; k < moments.classes(); ++k) {
      if (moments.prior(k) == 0) continue;
      for (size_t j = 0; j < center_.size(); ++j) means_(j, k) = moments.mean(k)[j] - center_[j];
      SolveUpperTransposed(r_, means_.column(k));
    }
  }

  std::vector<LinearScore> ClassScores() const {
    std::vector<LinearScore> scores;
    for (size_t k = 0; k < moments_.classes(); ++k) {
      const std::span<const double> mean = means_.column(k);
      LinearScore& score = scores.emplace_back(Along({mean.begin(), mean.end()}));
      score.coefficients[0] += std::log(std::max(moments_.prior(k), 1e-300)) - Dot(mean, mean) / 2;
    }
    if (scores.size() > 2) return scores;
    for (size_t j = 0; j <= center_.size(); ++j)
      scores[1].coefficients[j] -= scores[0].coefficients[j];
    return {scores[1]};
  }

  // The principal axes of the means, weighted by their priors, and each one's fraction of their
  // variance. Found from the classes' inner products, which are fewer than the features' usually.
  std::vector<LinearScore> Axes(size_t most, std::vector<double>& fractions) const {
    const size_t classes = moments_.classes();
    const auto root = [&](size_t k) { return std::sqrt(moments_.prior(k)); };
    Matrix products(classes, classes);
    double total = 0;
    for (size_t l = 0; l < classes; ++l) {
      for (size_t k = 0; k <= l; ++k) {
        products(k, l) = root(k) * root(l) * Dot(means_.column(k), means_.column(l));
      }
      total += products(l, l);
    }
    if (!std::isnormal(total)) return {};
    const EigenPairs pairs = SymmetricEigen(products);
    std::vector<LinearScore> axes;
    for (size_t i = 0; i < most && pairs.values[i] > 1e-12 * total; ++i) {
      std::vector<double> axis(center_.size());
      for (size_t k = 0; k < classes; ++k) {
        const double fraction = root(k) * pairs.vectors(k, i) / std::sqrt(pairs.values[i]);
        for (size_t j = 0; j < axis.size(); ++j) axis[j] += fraction * means_(j, k);
      }
      // An axis has no sign of its own; this one does not depend on the eigensolver.
      if (std::ranges::max(axis, {}, [](double x) { return std::abs(x); }) < 0) {
        for (double& value : axis) value = -value;
      }
      axes.push_back(Along(std::move(axis)));
      fractions.push_back(pairs.values[i] / total);
    }
    return axes;
  }

 private:
  // A row's inner product with `direction` in the whitened space, as a score of the design.
  LinearScore Along(std::vector<double> direction) const {
    SolveUpper(r_, direction);
    const double intercept = -Dot(direction, center_);
    direction.insert(direction.begin(), intercept);
    return {std::move(direction)};
  }

  const ClassMoments& moments_;
  Matrix r_;
  std::vector<double> center_;
  Matrix means_;
};

class Lda : public Learner {
 public:
  explicit Lda(Params params) : params_(std::move(params)) {}

  FeatureNeeds needs() const override { return {.drop_first_category = true}; }

  double EstimateBytes(size_t /*rows*/, const ModelShape& shape) const override {
    return BytesOfCovariances(1, shape.features.size());
  }

  absl::StatusOr<FitResult> Fit(const TrainingData& data,
                                const FitContext& /*context*/) const override {
    size_t most = std::min(data.outputs - 1, data.features.features().size());
    if (params_.Choice("n_components") != "auto") {
      if (params_.Number("n_components") > static_cast<double>(most)) {
        return Error(
            reason::kInvalidParameter,
            "n_components can be at most {}: one less than the classes, and no more than the "
            "features",
            most);
      }
      most = params_.Integer("n_components");
    }
    const ClassMoments moments(data);
    ClassMoments::Covariance covariance = moments.Pooled();
    moments.Shrink(params_.Number("shrinkage"), std::nullopt, covariance);
    FITD_ASSIGN_OR_RETURN(ClassMoments::Factored factored, moments.Factor(std::move(covariance)));
    const WhitenedClasses classes(moments, std::move(factored.r));
    FITD_ASSIGN_OR_RETURN(FitResult fit,
                          MakeLinearFit(data, moments.design(), classes.ClassScores()));

    std::vector<double> fractions;
    const std::vector<LinearScore> axes = classes.Axes(most, fractions);
    FitResult projection;
    if (!axes.empty()) {
      const TrainingData as_numbers{data.features, Task::kRegression, axes.size()};
      FITD_ASSIGN_OR_RETURN(projection, MakeLinearFit(as_numbers, moments.design(), axes));
      fit.report.chosen["n_components"] = static_cast<double>(axes.size());
    }
    fit.model =
        std::make_unique<LdaModel>(std::move(fit.model), std::move(projection.model), axes.size());
    for (size_t i = 0; i < fractions.size(); ++i) {
      fit.report.statistics.emplace_back(fmt::format("explained_variance_{}", i + 1), fractions[i]);
    }
    fit.report.learned.push_back(moments.MeansTable());
    if (factored.shrinkage > 0) {
      fit.report.warnings.push_back(SingularCovarianceWarning("the classes", factored.shrinkage));
    }
    return fit;
  }

 private:
  Params params_;
};

absl::StatusOr<std::unique_ptr<const Model>> LoadLda(const ArchiveReader& in,
                                                     const ModelShape& shape) {
  FITD_ASSIGN_OR_RETURN(auto classifier, LoadLinearModel(in.Section("classifier"), shape));
  FITD_ASSIGN_OR_RETURN(const uint32_t components, in.GetScalar<uint32_t>("components"));
  if (components >= shape.outputs) return in.Damaged("components", "is out of range");
  std::unique_ptr<const Model> projection;
  if (components > 0) {
    FITD_ASSIGN_OR_RETURN(
        projection,
        LoadLinearModel(in.Section("projection"), {Task::kRegression, shape.features, components}));
  }
  return std::make_unique<LdaModel>(std::move(classifier), std::move(projection), components);
}

}  // namespace

LearnerSpec LdaSpec() {
  return {
      .name = "lda",
      .summary =
          "Linear discriminant analysis: Gaussian classes with a shared covariance; it also "
          "projects rows onto the axes that best separate the classes.",
      .traits = {.tasks = {Task::kClassification},
                 .row_weights = true,
                 .exact_weights = true,
                 .explainability = Explainability::kMedium},
      .params = WithSearchRanges({ShrinkageParam(),
                                  {.name = "n_components",
                                   .type = ParamType::kInteger,
                                   .default_value = "auto",
                                   .range = {.low = 1},
                                   .choices = {"auto"},
                                   .help = "The number of axes in the projection; auto is all, at "
                                           "most one less than the number of classes."}},
                                 {{"shrinkage", {0, 1}}}),
      .create = [](const Params& params) -> absl::StatusOr<std::unique_ptr<const Learner>> {
        return std::make_unique<Lda>(params);
      },
      .load = LoadLda,
      .leaner_alternative = "logistic_regression",
      .if_overfit = {Remedy::Raise("shrinkage")},
      .if_underfit = {Remedy::Other("use qda"), Remedy::AddStep("polynomial")},
  };
}

}  // namespace fitd
