// Which rows each member of an ensemble is fitted to.
#pragma once

#include <span>
#include <vector>

#include "engine/base/params.h"
#include "engine/base/random.h"
#include "engine/base/rows.h"

namespace fitd {

inline constexpr size_t kMaxMembers = 100'000;

// n_estimators, bootstrap, max_samples and oob_score.
std::vector<ParamSpec> ResamplingParams(double default_members);
absl::Status CheckResamplingParams(const Params& params);

// Calls take(i), by ascending i, for `wanted` random items of `all`: Knuth's algorithm S.
template <typename Take>
void ChooseInOrder(size_t all, size_t wanted, Random& random, Take take) {
  for (size_t i = 0; i < all; ++i) {
    if (random.Below(all - i) >= wanted) continue;
    take(i);
    --wanted;
  }
}

// How often each row comes up in `draws` draws with replacement, at odds in proportion to
// `weights`.
std::vector<double> DrawByWeight(std::span<const double> weights, size_t draws, Random& random);

// A member's sample depends on the seed and its number alone. So it can be drawn again, and the
// first members of a large ensemble are those of a small one.
class Resampler {
 public:
  // With `odds`, which must outlive it, a bootstrap draws rows in proportion to them.
  static absl::StatusOr<Resampler> Create(const Params& params, size_t rows, uint64_t seed,
                                          std::span<const double> odds = {});

  // Draws all copies of a row as one, so that a row that is out of the bag is truly unseen. It
  // views TrainingData::first_copies.
  void KeepTogether(std::span<const RowIndex> first_copies) { first_copies_ = first_copies; }

  size_t members() const { return members_; }

  // How often each row is in the member's sample.
  std::vector<double> Counts(size_t member) const;

  // For the member's own random choices.
  uint64_t SeedOf(size_t member) const { return Random(seed_, 2 * member + 1).Next(); }

 private:
  Resampler() = default;

  std::vector<double> DrawEachRow(size_t member) const;

  size_t members_ = 0;
  size_t rows_ = 0;
  size_t draws_ = 0;
  bool bootstrap_ = true;
  uint64_t seed_ = 0;
  std::span<const double> odds_;
  std::span<const RowIndex> first_copies_;
};

}  // namespace fitd
