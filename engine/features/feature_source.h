// What learners see of a table: numbered features, each a double in every row.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <array>
#include "engine/base/rows.h"

namespace fitd {

class Tensor;

// How a learner wants columns encoded. A user's column options override it.
struct FeatureNeeds {
  bool native_categories =
      false;  // One feature of category codes, not an indicator for each category.
  bool wide_categories = false;  // With that: a feature may have more than kMaxCategories codes.
  bool native_missing = false;   // NaN for a missing value, not an imputed value.
  bool standardized = true;
  bool drop_first_category =
      false;                 // So that a column's indicators and an intercept are independent.
  bool sparse = false;       // It takes sparse features. Else it gets all of them dense.
  bool word_counts = false;  // Text as plain counts, not as normalized TF-IDF.
  bool target_statistics = false;  // Crosses and character n-grams, where they predict the target.
  bool sequences = false;  // An array as its steps, and a text as its words, in their order.
};

// Stored by number.
enum class FeatureKind : uint8_t {
  kNumber,     // Finite; or NaN for a missing value, with `native_missing`.
  kIndicator,  // From 0 to 1. An unseen category gives each indicator its training frequency.
  kCategory,   // A code below `categories`; or NaN for a missing value or an unseen category.
  kCount,      // 0 or more, and never scaled: the count or weight of a word or event.
  // These two are sparse, and only for a learner that asks for sequences. A row's entries are then
  // its sequence, of at least one step, in order.
  kChannel,  // One of the numbers of each step. Every step has an entry for each, of any sign.
  kWord,     // A step has an entry for its word. The first stands for all that are not known.
};

struct FeatureInfo {
  std::string name;  // "age", "colour=red".
  FeatureKind kind = FeatureKind::kNumber;
  int categories =
      0;  // For a categorical feature: at most kMaxCategories, unless `wide_categories`.
  // feature = (value in the column's own units - center) / scale.
  double center = 0;
  double scale = 1;
  // Mostly 0, and held in SparseRows. Only counts and indicators are, and they follow all dense
  // features. There may be a million of them, and there may be no dense one.
  bool sparse = false;
  uint32_t column = 0;  // Features with the same number come from the same column.
  // The column's option `weight`. A model that uses it stores it: it is 1 again after loading.
  double weight = 1;
  std::vector<std::string>
      category_names;  // For a categorical feature, for reports. It may be empty.
  // Of a number in an array, which run row after row: its height, width and channels. Else 0.
  std::array<uint32_t, 3> image{};
  // In training: 1 if the prediction, or the probability of class 1, must never fall as the feature
  // rises, and -1 if it must never rise.
  int8_t monotonic = 0;
  // Of a cross: the columns that it comes from besides `column`. The rest are -1.
  std::array<int32_t, 2> crossed = {-1, -1};

  bool is_cross() const { return crossed[0] >= 0; }
  // Calls visit(column, share) for each column that it comes from. The shares are equal.
  template <typename Visit>
  void ForEachColumn(Visit visit) const {
    const double share = 1.0 / (1 + (crossed[0] >= 0) + (crossed[1] >= 0));
    visit(size_t{column}, share);
    for (const int32_t other : crossed) {
      if (other >= 0) visit(static_cast<size_t>(other), share);
    }
  }
};

// The number of dense features, which is also the number of the first sparse one.
inline size_t CountDense(std::span<const FeatureInfo> features) {
  return std::partition_point(features.begin(), features.end(),
                              [](const FeatureInfo& feature) { return !feature.sparse; }) -
         features.begin();
}

// So many codes fit in a byte, with one to spare for a missing value.
inline constexpr int kMaxCategories = 255;

struct SparseEntry {
  uint32_t index;  // Among the sparse features: the feature's number less CountDense().
  float value;     // Above 0.
};

// A view of the sparse features of some rows.
struct SparseRows {
  const uint64_t* starts = nullptr;  // One more than there are rows; null if no feature is sparse.
  const SparseEntry* entries = nullptr;

  // By ascending index.
  std::span<const SparseEntry> operator[](size_t row) const {
    if (starts == nullptr) return {};
    return {entries + starts[row], entries + starts[row + 1]};
  }
  SparseRows From(size_t row) const {
    return {starts == nullptr ? nullptr : starts + row, entries};
  }
};

// The training features. Dense ones are encoded on demand, so a learner copies them once, straight
// into the layout that suits it (bins, floats, tiles), and no matrix of doubles stands in between.
class FeatureSource {
 public:
  virtual ~FeatureSource() = default;
  virtual size_t rows() const = 0;
  virtual std::span<const FeatureInfo> features() const = 0;
  // Writes rows.size() values of one dense feature, at about the cost of copying them. Thread-safe.
  virtual void Read(size_t feature, Rows rows, double* out) const = 0;
  // All the dense features of one row.
  virtual void ReadRow(size_t row, std::span<double> out) const {
    for (size_t i = 0; i < out.size(); ++i) Read(i, Rows::Range(row, row + 1), &out[i]);
  }
  virtual SparseRows sparse() const { return {}; }
};

// The features of a few rows to predict. A number that overflowed when it was scaled is infinite or
// NaN here; a model must survive that, but may predict NaN for the row.
struct FeatureBlock {
  static constexpr size_t kMaxRows = 256;

  const double* values;  // One dense feature after the other.
  size_t rows;           // From 1 to kMaxRows.
  SparseRows sparse;

  const double* feature(size_t index) const { return values + index * rows; }
};

}  // namespace fitd
