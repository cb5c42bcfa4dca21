#include "engine/learners/ensemble/resampling.h"

#include <algorithm>
#include <cmath>

#include "engine/base/wording.h"
#include "engine/learners/param_rules.h"

namespace fitd {

std::vector<ParamSpec> ResamplingParams(double default_members) {
  using enum ParamType;
  // clang-format off
  return {
      {"n_estimators", kInteger, default_members, {1, kMaxMembers}, {}, true,
       "The number of models that are averaged."},
      {"bootstrap", kBoolean, true, {}, {}, false, "Whether rows are drawn with replacement."},
      {"max_samples", kNumber, 1.0, kPositive, {}, false,
       "The rows sampled for each model: a fraction if up to 1, and else a count."},
      {"oob_score", kBoolean, false, {}, {}, false,
       "Whether to report the out-of-bag accuracy or r2, scoring each row with the models that did "
       "not see it."},
  };
  // clang-format on
}

absl::Status CheckResamplingParams(const Params& params) {
  const double samples = params.Number("max_samples");
  if (samples > 1 && samples != std::floor(samples)) {
    return Error(reason::kInvalidParameter,
                 "max_samples={} is neither a fraction up to 1 nor a whole number", samples);
  }
  if (params.Boolean("oob_score") && !params.Boolean("bootstrap") && samples == 1) {
    return Error(reason::kInvalidParameter,
                 "oob_score=true needs rows that some models do not see; set bootstrap=true, or "
                 "max_samples below 1");
  }
  return absl::OkStatus();
}

std::vector<double> DrawByWeight(std::span<const double> weights, size_t draws, Random& random) {
  const double largest = std::ranges::max(weights);  // Dividing by it keeps the total finite.
  std::vector<double> ends;
  ends.reserve(weights.size());
  double total = 0;
  for (const double weight : weights) ends.push_back(total += weight / largest);
  std::vector<double> counts(weights.size());
  for (size_t draw = 0; draw < draws; ++draw) {
    ++counts[std::upper_bound(ends.begin(), ends.end() - 1, random.Uniform() * total) -
             ends.begin()];
  }
  return counts;
}

absl::StatusOr<Resampler> Resampler::Create(const Params& params, size_t rows, uint64_t seed,
                                            std::span<const double> odds) {
  const double samples = params.Number("max_samples");
  const auto all = static_cast<double>(rows);
  if (samples > all) {
    return Error(reason::kInvalidParameter,
                 "max_samples={} is more than the {} to train on; lower it, or give a fraction",
                 samples, Count(rows, "row"));
  }
  Resampler resampler;
  resampler.members_ = params.Integer("n_estimators");
  resampler.rows_ = rows;
  resampler.draws_ = std::max<size_t>(1, std::llround(samples > 1 ? samples : samples * all));
  resampler.bootstrap_ = params.Boolean("bootstrap");
  resampler.seed_ = seed;
  resampler.odds_ = odds;
  return resampler;
}

std::vector<double> Resampler::Counts(size_t member) const {
  std::vector<double> counts = DrawEachRow(member);
  if (first_copies_.empty()) return counts;
  std::vector<double> together(rows_);
  for (size_t row = 0; row < rows_; ++row) together[row] = counts[first_copies_[row]];
  return std::ranges::max(together) > 0 ? together : counts;
}

std::vector<double> Resampler::DrawEachRow(size_t member) const {
  Random random(seed_, 2 * member);
  if (bootstrap_ && !odds_.empty()) return DrawByWeight(odds_, draws_, random);
  std::vector<double> counts(rows_);
  if (bootstrap_) {
    for (size_t draw = 0; draw < draws_; ++draw) ++counts[random.Below(rows_)];
  } else {
    ChooseInOrder(rows_, draws_, random, [&](size_t row) { counts[row] = 1; });
  }
  return counts;
}

}  // namespace fitd
