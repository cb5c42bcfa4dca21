// Quadratic discriminant analysis: Gaussian classes, each with its own covariance R'R. Class k
// scores
//   log prior_k - log det R - |R'^-1 (x - m_k)|^2 / 2.
#include <algorithm>
#include <cmath>

#include "engine/base/wording.h"
#include "engine/learners/discriminant/class_moments.h"
#include "engine/math/softmax.h"

namespace fitd {
namespace {

constexpr double kImpossible = -1e300;

struct Gaussians {
  std::vector<uint32_t> features;  // Those that vary, each with its frame.
  std::vector<double> shifts;
  std::vector<double> factors;
  std::vector<double> offsets;  // For each class: all of its score but the distance.
  std::vector<double> means;
  std::vector<double> triangles;  // The columns of each R, down to the diagonal.
};

class QdaModel : public Model {
 public:
  explicit QdaModel(Gaussians gaussians) : g_(std::move(gaussians)) {}

  void Predict(const FeatureBlock& rows, std::span<double> out) const override {
    const size_t classes = g_.offsets.size();
    thread_local std::vector<double> whitened;
    whitened.resize(g_.features.size() * rows.rows);
    const double* triangle = g_.triangles.data();
    for (size_t k = 0; k < classes; ++k) {
      double squares[FeatureBlock::kMaxRows] = {};
      // Forward substitution, on all rows at once.
      for (size_t j = 0; j < g_.features.size(); ++j) {
        double* z = &whitened[j * rows.rows];
        const double* x = rows.feature(g_.features[j]);
        const Frame frame{g_.shifts[j], g_.factors[j]};
        const double mean = g_.means[k * g_.features.size() + j];
        for (size_t row = 0; row < rows.rows; ++row) {
          z[row] = std::clamp(frame.Apply(x[row]), -1e100, 1e100) - mean;
        }
        for (size_t i = 0; i < j; ++i) {
          const double entry = *triangle++;
          const double* earlier = &whitened[i * rows.rows];
          for (size_t row = 0; row < rows.rows; ++row) z[row] -= entry * earlier[row];
        }
        const double inverse = 1 / *triangle++;
        for (size_t row = 0; row < rows.rows; ++row) {
          z[row] *= inverse;
          squares[row] += z[row] * z[row];
        }
      }
      for (size_t row = 0; row < rows.rows; ++row) {
        out[row * classes + k] = g_.offsets[k] - std::fmin(squares[row], 1e290) / 2;
      }
    }
    for (size_t row = 0; row < rows.rows; ++row) Softmax(out.subspan(row * classes, classes));
  }

  void Save(ArchiveWriter out) const override {
    out.Put("features", g_.features);
    out.Put("shifts", g_.shifts);
    out.Put("factors", g_.factors);
    out.Put("offsets", g_.offsets);
    out.Put("means", g_.means);
    out.Put("triangles", g_.triangles);
  }

 private:
  Gaussians g_;
};

class Qda : public Learner {
 public:
  explicit Qda(Params params) : params_(std::move(params)) {}

  FeatureNeeds needs() const override { return {.drop_first_category = true}; }

  double EstimateBytes(size_t /*rows*/, const ModelShape& shape) const override {
    return BytesOfCovariances(shape.outputs, shape.features.size());
  }

  absl::StatusOr<FitResult> Fit(const TrainingData& data,
                                const FitContext& context) const override {
    const ClassMoments moments(data);
    const Design& design = moments.design();
    Gaussians g;
    for (size_t term = 1; term < design.terms(); ++term) {
      g.features.push_back(design.feature_of(term));
      g.shifts.push_back(design.frame(term).shift);
      g.factors.push_back(design.frame(term).factor);
    }
    std::vector<std::string> singular;
    double most_shrinkage = 0;
    for (size_t k = 0; k < data.outputs; ++k) {
      ClassMoments::Covariance covariance = moments.OfClass(k);
      moments.Shrink(params_.Number("shrinkage"), std::nullopt, covariance);
      moments.Shrink(params_.Number("reg_param"), 1, covariance);
      FITD_ASSIGN_OR_RETURN(const ClassMoments::Factored factored,
                            moments.Factor(std::move(covariance)));
      const bool seen = moments.prior(k) > 0;
      double& offset = g.offsets.emplace_back(seen ? std::log(moments.prior(k)) : kImpossible);
      for (size_t j = 0; j < moments.width(); ++j) {
        offset -= std::log(factored.r(j, j));
        g.means.push_back(moments.mean(k)[j]);
        std::ranges::copy(factored.r.column(j).first(j + 1), std::back_inserter(g.triangles));
      }
      if (seen && factored.shrinkage > 0) {
        singular.push_back(data.OutputName(k));
        most_shrinkage = std::max(most_shrinkage, factored.shrinkage);
      }
      context.Checkpoint(static_cast<double>(k + 1) / static_cast<double>(data.outputs));
    }
    FitResult fit{std::make_unique<QdaModel>(std::move(g))};
    fit.report.learned.push_back(moments.MeansTable());
    if (!singular.empty()) {
      fit.report.warnings.push_back(SingularCovarianceWarning(QuoteAll(singular), most_shrinkage));
    }
    return fit;
  }

 private:
  Params params_;
};

absl::StatusOr<std::unique_ptr<const Model>> LoadQda(const ArchiveReader& in,
                                                     const ModelShape& shape) {
  FITD_ASSIGN_OR_RETURN(const auto features, in.Get<uint32_t>("features"));
  if (std::ranges::any_of(features, [&](uint32_t j) { return j >= shape.features.size(); })) {
    return in.Damaged("features", "is out of range");
  }
  const size_t width = features.size();
  Gaussians g{{features.begin(), features.end()}};
  FITD_ASSIGN_OR_RETURN(g.shifts, in.GetFinite("shifts", width));
  FITD_ASSIGN_OR_RETURN(g.factors, in.GetFinite("factors", width));
  FITD_ASSIGN_OR_RETURN(g.offsets, in.GetFinite("offsets", shape.outputs));
  FITD_ASSIGN_OR_RETURN(g.means, in.GetFinite("means", shape.outputs * width));
  FITD_ASSIGN_OR_RETURN(g.triangles,
                        in.GetFinite("triangles", shape.outputs * width * (width + 1) / 2));
  return std::make_unique<QdaModel>(std::move(g));
}

}  // namespace

LearnerSpec QdaSpec() {
  return {
      .name = "qda",
      .summary =
          "Quadratic discriminant analysis: Gaussian classes, each with its own covariance, so "
          "that boundaries curve.",
      .traits = {.tasks = {Task::kClassification},
                 .row_weights = true,
                 .exact_weights = true,
                 .explainability = Explainability::kMedium},
      .params = WithSearchRanges(
          {ShrinkageParam(),
           {.name = "reg_param",
            .type = ParamType::kNumber,
            .default_value = 0.0,
            .range = {0, 1},
            .help =
                "Regularization: how far each covariance is shrunk towards the identity matrix."}},
          {{"shrinkage", {0, 1}}}),
      .create = [](const Params& params) -> absl::StatusOr<std::unique_ptr<const Learner>> {
        return std::make_unique<Qda>(params);
      },
      .load = LoadQda,
      .leaner_alternative = "lda or naive_bayes",
      .if_overfit = {Remedy::Raise("shrinkage"), Remedy::Other("use lda")},
      .if_underfit = {Remedy::Lower("shrinkage"), Remedy::Lower("reg_param")},
  };
}

}  // namespace fitd
