#include "engine/learners/kernel/scorer.h"

#include <algorithm>
#include <cmath>

#include "engine/learners/neighbors/point_index.h"

namespace fitd {
namespace {

class LinearScorer : public Scorer {
 public:
  LinearScorer(Matrix slopes, std::vector<double> intercepts)
      : slopes_(std::move(slopes)), intercepts_(std::move(intercepts)) {}

  void Score(const Points& points, Rows rows, std::span<double> out) const override {
    const size_t count = intercepts_.size();
    for (size_t k = 0; k < count; ++k) {
      rows.ForEach([&](size_t i, size_t row) {
        out[i * count + k] = intercepts_[k] + points[row].Dot(slopes_.column(k));
      });
    }
  }

  void Save(ArchiveWriter out) const override {
    out.Put("intercepts", intercepts_);
    out.Put("slopes", Entries(slopes_));
  }

 private:
  Matrix slopes_;
  std::vector<double> intercepts_;
};

class KernelScorer : public Scorer {
 public:
  explicit KernelScorer(KernelExpansion terms)
      : terms_(std::move(terms)), index_(terms_.points, terms_.kernel.pairing()) {}

  void Score(const Points& points, Rows rows, std::span<double> out) const override {
    const size_t count = terms_.intercepts.size();
    for (size_t i = 0; i < rows.size(); ++i) std::ranges::copy(terms_.intercepts, &out[i * count]);
    index_.CompareAll(index_.Prepare(points, rows),
                      [&](size_t query, PointTile tile, std::span<double> values) {
                        terms_.kernel.Apply(values);
                        AddTile(tile, values, &out[query * count]);
                      });
  }

  bool holds_training_rows() const override { return true; }

  void Save(ArchiveWriter out) const override {
    out.Put("intercepts", terms_.intercepts);
    out.PutScalar("kernel", static_cast<uint8_t>(terms_.kernel.kind));
    out.PutScalar("gamma", terms_.kernel.gamma);
    out.PutScalar("coef0", terms_.kernel.coef0);
    out.PutScalar("degree", terms_.kernel.degree);
    terms_.points.Save(out.Section("points"));
    out.Put("coefficients", Entries(terms_.coefficients));
    if (!terms_.class_ends.empty()) out.Put("class_ends", terms_.class_ends);
  }

 private:
  void AddTile(PointTile tile, std::span<const double> values, double* scores) const {
    const std::vector<uint64_t>& ends = terms_.class_ends;
    const size_t tile_end = tile.begin + tile.size;
    for (size_t begin = tile.begin, end = 0; begin < tile_end; begin = end) {
      const size_t own = std::ranges::upper_bound(ends, begin) - ends.begin();
      end = ends.empty() ? tile_end : std::min<size_t>(ends[own], tile_end);
      for (size_t k = 0; k < terms_.coefficients.columns(); ++k) {
        scores[ends.empty() ? k : PairNumber(own, k < own ? k : k + 1)] +=
            PairSum(Pairing::kProduct, values.subspan(begin - tile.begin, end - begin),
                    terms_.coefficients.column(k).subspan(begin, end - begin));
      }
    }
  }

  KernelExpansion terms_;
  PointIndex<double> index_;
};

class ScoreModel : public Model {
 public:
  ScoreModel(std::unique_ptr<const Scorer> scorer, size_t dims)
      : scorer_(std::move(scorer)), dims_(dims) {}

  void Predict(const FeatureBlock& rows, std::span<double> out) const override {
    scorer_->Score(Points::Of(rows, dims_), Rows::All(rows.rows), out);
  }

  bool holds_training_rows() const override { return scorer_->holds_training_rows(); }

  void Save(ArchiveWriter out) const override { scorer_->Save(out); }

 private:
  std::unique_ptr<const Scorer> scorer_;
  size_t dims_;
};

absl::StatusOr<Matrix> LoadMatrix(const ArchiveReader& in, std::string_view name, size_t rows,
                                  size_t columns) {
  FITD_ASSIGN_OR_RETURN(std::vector<double> values, in.GetFinite(name, rows * columns));
  return Matrix(rows, columns, std::move(values));
}

absl::StatusOr<Kernel> LoadKernel(const ArchiveReader& in) {
  FITD_ASSIGN_OR_RETURN(const uint8_t kind, in.GetScalar<uint8_t>("kernel"));
  Kernel kernel{static_cast<Kernel::Kind>(kind)};
  FITD_ASSIGN_OR_RETURN(kernel.gamma, in.GetScalar<double>("gamma"));
  FITD_ASSIGN_OR_RETURN(kernel.coef0, in.GetScalar<double>("coef0"));
  FITD_ASSIGN_OR_RETURN(kernel.degree, in.GetScalar<uint32_t>("degree"));
  if (kernel.kind > Kernel::Kind::kRbf || !(kernel.gamma > 0) || !std::isfinite(kernel.gamma) ||
      !std::isfinite(kernel.coef0)) {
    return in.Damaged("kernel", "is out of range");
  }
  return kernel;
}

}  // namespace

std::unique_ptr<const Scorer> MakeLinearScorer(Matrix slopes, std::vector<double> intercepts) {
  return std::make_unique<LinearScorer>(std::move(slopes), std::move(intercepts));
}

std::unique_ptr<const Scorer> MakeKernelScorer(KernelExpansion expansion) {
  return std::make_unique<KernelScorer>(std::move(expansion));
}

absl::StatusOr<std::unique_ptr<const Scorer>> LoadScorer(const ArchiveReader& in,
                                                         const ModelShape& shape) {
  const bool pairs = shape.task == Task::kClassification;
  const size_t count = pairs ? PairCount(shape.outputs) : shape.outputs;
  FITD_ASSIGN_OR_RETURN(std::vector<double> intercepts, in.GetFinite("intercepts", count));
  if (in.Has("slopes")) {
    FITD_ASSIGN_OR_RETURN(Matrix slopes, LoadMatrix(in, "slopes", shape.features.size(), count));
    return MakeLinearScorer(std::move(slopes), std::move(intercepts));
  }
  FITD_ASSIGN_OR_RETURN(const Kernel kernel, LoadKernel(in));
  FITD_ASSIGN_OR_RETURN(Points points, Points::Load(in.Section("points"), shape.features));
  FITD_ASSIGN_OR_RETURN(Matrix coefficients, LoadMatrix(in, "coefficients", points.size(),
                                                        pairs ? shape.outputs - 1 : count));
  std::span<const uint64_t> ends;
  if (pairs) {
    FITD_ASSIGN_OR_RETURN(ends, in.Get<uint64_t>("class_ends", shape.outputs));
    if (!std::ranges::is_sorted(ends) || ends.back() != points.size()) {
      return in.Damaged("class_ends", "does not suit the points");
    }
  }
  return MakeKernelScorer({kernel, std::move(points), std::move(coefficients),
                           std::move(intercepts), std::vector(ends.begin(), ends.end())});
}

std::unique_ptr<const Model> MakeScoreModel(std::unique_ptr<const Scorer> scorer, size_t dims) {
  return std::make_unique<ScoreModel>(std::move(scorer), dims);
}

absl::StatusOr<std::unique_ptr<const Model>> LoadScoreModel(const ArchiveReader& in,
                                                            const ModelShape& shape) {
  FITD_ASSIGN_OR_RETURN(auto scorer, LoadScorer(in, shape));
  return MakeScoreModel(std::move(scorer), CountDense(shape.features));
}

absl::Status CheckFinite(std::span<const double> learned) {
  if (std::ranges::all_of(learned, [](double value) { return std::isfinite(value); })) {
    return absl::OkStatus();
  }
  return Error(reason::kUnsuitableData,
               "the model's coefficients are too large to store; bring the scales of the targets, "
               "the weights and the columns closer to 1");
}

}  // namespace fitd
