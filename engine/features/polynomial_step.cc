#include "engine/features/polynomial_step.h"

#include <cmath>
#include <map>

#include "engine/base/wording.h"
#include "engine/math/tensor.h"

namespace fitd {
namespace {

constexpr int kMaxDegree = 10;
constexpr size_t kMaxProducts = 100'000;

// The numbers of the features that are multiplied, ascending.
using Factors = std::vector<uint32_t>;

// Leaves out a power of an indicator, which repeats it, and a product of two indicators of one
// column, which for categories and bins is always 0. A model file has only the degree, so a change
// here changes the format.
bool MayExtend(const Factors& factors, uint32_t next, std::span<const FeatureInfo> inputs,
               bool interaction_only) {
  const FeatureInfo& added = inputs[next];
  return added.kind != FeatureKind::kCategory &&
         std::none_of(factors.begin(), factors.end(), [&](uint32_t factor) {
           const FeatureInfo& held = inputs[factor];
           return held.kind == FeatureKind::kCategory || (interaction_only && factor == next) ||
                  (held.kind == FeatureKind::kIndicator && added.kind == FeatureKind::kIndicator &&
                   held.column == added.column);
         });
}

// By degree, then in the inputs' order. Stops once there are more than kMaxProducts products.
std::vector<Factors> ListTerms(std::span<const FeatureInfo> inputs, size_t degree,
                               bool interaction_only) {
  const size_t dense = CountDense(inputs);
  std::vector<Factors> terms;
  for (uint32_t input = 0; input < dense; ++input) terms.push_back({input});
  for (size_t i = 0; i < terms.size() && terms[i].size() < degree; ++i) {
    if (terms.size() > dense + kMaxProducts) break;
    for (uint32_t next = terms[i].back(); next < dense; ++next) {
      if (!MayExtend(terms[i], next, inputs, interaction_only)) continue;
      Factors longer = terms[i];
      longer.push_back(next);
      terms.push_back(std::move(longer));
    }
  }
  return terms;
}

// Its center is 0, so a learner reports the coefficient of the product of the centered columns.
FeatureInfo Describe(const Factors& factors, std::span<const FeatureInfo> inputs) {
  FeatureInfo term = inputs[factors[0]];
  term.center = 0;
  if (factors.size() == 1) return term;
  term = {.kind = FeatureKind::kIndicator, .column = term.column};
  for (auto run = factors.begin(); run != factors.end();) {
    const FeatureInfo& input = inputs[*run];
    const auto power = std::count(run, factors.end(), *run);
    const bool is_power = input.name.find('^') != std::string::npos;
    term.name += term.name.empty() ? "" : "*";
    term.name += power == 1
                     ? input.name
                     : fmt::format(fmt::runtime(is_power ? "({})^{}" : "{}^{}"), input.name, power);
    term.scale *= std::pow(input.scale, power);
    term.weight *= std::pow(input.weight, power);
    if (input.kind != FeatureKind::kIndicator) term.kind = FeatureKind::kNumber;
    run += power;
  }
  return term;
}

class Products : public FeatureSource {
 public:
  Products(const FeatureSource& input, std::span<const Factors> terms,
           std::span<const FeatureInfo> features)
      : input_(input), terms_(terms), features_(features) {}

  size_t rows() const override { return input_.rows(); }
  std::span<const FeatureInfo> features() const override { return features_; }
  SparseRows sparse() const override { return input_.sparse(); }

  void Read(size_t feature, Rows rows, double* out) const override {
    const Factors& factors = terms_[feature];
    input_.Read(factors[0], rows, out);
    double values[512];
    for (const uint32_t factor : std::span(factors).subspan(1)) {
      for (size_t begin = 0; begin < rows.size(); begin += std::size(values)) {
        const size_t count = std::min(std::size(values), rows.size() - begin);
        input_.Read(factor, rows.Slice(begin, begin + count), values);
        for (size_t i = 0; i < count; ++i) out[begin + i] *= values[i];
      }
    }
  }

 private:
  const FeatureSource& input_;
  std::span<const Factors> terms_;
  std::span<const FeatureInfo> features_;
};

class PolynomialStep : public FeatureStep {
 public:
  PolynomialStep(std::span<const FeatureInfo> inputs, int32_t degree, bool interaction_only)
      : degree_(degree),
        interaction_only_(interaction_only),
        terms_(ListTerms(inputs, degree, interaction_only)) {
    for (const Factors& factors : terms_) features_.push_back(Describe(factors, inputs));
    for (const FeatureInfo& input : inputs) {
      centers_.push_back(input.center);
      if (input.sparse) features_.push_back(input);
    }
  }

  bool is_too_large() const { return features_.size() > centers_.size() + kMaxProducts; }

  std::string_view name() const override { return "polynomial"; }
  std::span<const FeatureInfo> features() const override { return features_; }

  std::unique_ptr<const FeatureSource> Apply(const FeatureSource& input) const override {
    return std::make_unique<Products>(input, terms_, features_);
  }

  std::vector<double> TraceImportances(std::span<const double> importances) const override {
    std::vector<double> traced(centers_.size());
    for (size_t i = 0; i < terms_.size(); ++i) {
      for (const uint32_t factor : terms_[i]) traced[factor] += importances[i] / terms_[i].size();
    }
    std::copy_backward(importances.begin() + terms_.size(), importances.end(), traced.end());
    return traced;
  }

  // Multiplies out each c (x1 - m1)...(xk - mk). Every part of a term's factors is a term too.
  void RestoreUnits(std::span<double> estimates) const override {
    std::map<Factors, size_t> position = {{{}, 0}};
    for (const Factors& factors : terms_) position.emplace(factors, position.size());
    for (size_t i = 0; i < terms_.size(); ++i) {
      const Factors& factors = terms_[i];
      // Terms are in order of degree, so nothing has been added to this one yet.
      const double estimate = estimates[i + 1];
      for (uint32_t kept = 0; kept + 1 < (1U << factors.size()); ++kept) {
        Factors part;
        double fraction = estimate;
        for (size_t k = 0; k < factors.size(); ++k) {
          if ((kept >> k & 1) != 0) {
            part.push_back(factors[k]);
          } else {
            fraction *= -centers_[factors[k]];
          }
        }
        estimates[position.at(part)] += fraction;
      }
    }
  }

  std::optional<Tensor> Export(const Tensor& inputs) const override {
    // A term of a lower degree takes a column of ones for its last factors.
    const Tensor padded = JoinColumns({inputs, RepeatForRows(inputs, {1})});
    const auto factors_at = [&](size_t place) {
      std::vector<int64_t> columns;
      for (const Factors& factors : terms_)
        columns.push_back(place < factors.size() ? factors[place] : std::ssize(centers_));
      for (size_t sparse = features_.size() - terms_.size(); sparse > 0; --sparse)
        columns.push_back(static_cast<int64_t>(centers_.size() - (place == 0 ? sparse : 0)));
      return SelectColumns(padded, columns);
    };
    Tensor products = factors_at(0);
    for (int32_t place = 1; place < degree_; ++place) products = products * factors_at(place);
    return products;
  }

  void Save(ArchiveWriter out) const override {
    out.PutScalar("degree", degree_);
    out.PutScalar<uint8_t>("interaction_only", interaction_only_);
  }

 private:
  int32_t degree_;
  bool interaction_only_;
  std::vector<Factors> terms_;
  std::vector<FeatureInfo> features_;
  std::vector<double> centers_;  // Of the inputs.
};

absl::Status CheckRange(const PolynomialStep& step, const FeatureSource& input, int degree) {
  std::vector<double> values(input.rows());
  for (size_t j = 0; j < CountDense(input.features()); ++j) {
    input.Read(j, Rows::All(values.size()), values.data());
    double largest = 0;
    for (const double value : values) largest = std::max(largest, std::abs(value));
    if (std::isfinite(std::pow(largest, degree)) &&
        std::isnormal(std::pow(input.features()[j].scale, degree))) {
      continue;
    }
    return Error(reason::kUnsuitableData, "the powers of {} are out of range; rescale the column",
                 Quote(step.features()[j].name));
  }
  return absl::OkStatus();
}

}  // namespace

std::vector<ParamSpec> PolynomialOptions() {
  return {{.name = "degree",
           .type = ParamType::kInteger,
           .default_value = 2.0,
           .range = {1, kMaxDegree},
           .help = "The maximum number of features in one product."},
          {.name = "interaction_only",
           .type = ParamType::kBoolean,
           .default_value = false,
           .help = "Leaves out powers, so that only products of different features are added."}};
}

absl::StatusOr<std::unique_ptr<const FeatureStep>> FitPolynomialStep(const Params& options,
                                                                     const FeatureSource& input) {
  const auto degree = static_cast<int32_t>(options.Integer("degree"));
  auto step = std::make_unique<PolynomialStep>(input.features(), degree,
                                               options.Boolean("interaction_only"));
  if (step->is_too_large()) {
    return Error(reason::kLimitExceeded,
                 "a polynomial of degree {} in {} has more than {} terms; lower the degree, or use "
                 "svm or kernel_ridge with kernel=poly",
                 degree, Count(CountDense(input.features()), "feature"), kMaxProducts);
  }
  if (degree > 1 && step->features().size() == input.features().size()) {
    return Error(reason::kInvalidParameter,
                 "the step polynomial has no effect: it finds no numbers or indicators to "
                 "multiply; leave it out");
  }
  FITD_RETURN_IF_ERROR(CheckRange(*step, input, degree));
  return step;
}

absl::StatusOr<std::unique_ptr<const FeatureStep>> LoadPolynomialStep(
    const ArchiveReader& in, std::span<const FeatureInfo> inputs) {
  FITD_ASSIGN_OR_RETURN(const int32_t degree, in.GetScalar<int32_t>("degree"));
  FITD_ASSIGN_OR_RETURN(const bool interaction_only, in.GetScalar<uint8_t>("interaction_only"));
  if (degree < 1 || degree > kMaxDegree) return in.Damaged("degree", "is out of range");
  auto step = std::make_unique<PolynomialStep>(inputs, degree, interaction_only);
  if (step->is_too_large()) return in.Damaged("degree", "gives too many terms");
  return step;
}

}  // namespace fitd
