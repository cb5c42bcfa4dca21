// What learners see of a table: numbered features, each a double in every row.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "engine/base/rows.h"

namespace fitd {

// How a learner wants columns encoded. A user's column options override it.
struct FeatureNeeds {
  bool native_categories = false;  // One feature of level codes, not an indicator for each level.
  bool native_gaps = false;        // NaN for a gap, not an imputed value.
  bool standardized = true;
  bool drop_first_level = false;  // So that a column's indicators and an intercept are independent.
};

enum class FeatureKind : uint8_t {
  kNumber,     // Finite; or NaN for a gap, with `native_gaps`.
  kIndicator,  // From 0 to 1. An unseen level gives each indicator its training frequency.
  kCategory,   // A code below `levels`; or NaN for a gap or an unseen level.
};

struct FeatureInfo {
  std::string name;  // "age", "colour=red".
  FeatureKind kind = FeatureKind::kNumber;
  int levels = 0;  // Of a category: at most kMaxLevels.
  // feature = (value in the column's own units - center) / scale.
  double center = 0;
  double scale = 1;
};

// Past this many levels the rarest share one code, so that with a gap they fit in a byte.
inline constexpr int kMaxLevels = 255;

// The training features. They are encoded on demand, so a learner copies them once, straight into
// the layout that suits it (bins, floats, tiles), and no matrix of doubles stands in between.
class FeatureSource {
 public:
  virtual ~FeatureSource() = default;
  virtual size_t rows() const = 0;
  virtual std::span<const FeatureInfo> features() const = 0;
  // Writes rows.size() values of one feature, at about the cost of copying them. Thread-safe.
  virtual void Read(size_t feature, Rows rows, double* out) const = 0;
};

// The features of a few rows to predict, one feature after the other.
struct FeatureBlock {
  static constexpr size_t kMaxRows = 256;

  const double* values;
  size_t rows;  // From 1 to kMaxRows.

  const double* feature(size_t index) const { return values + index * rows; }
};

}  // namespace fitd
