// Turns one column into features. Training and prediction run the very same code.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/base/archive.h"
#include "engine/base/warning.h"
#include "engine/features/column_options.h"
#include "engine/features/feature_source.h"
#include "engine/table/summary.h"

namespace fitd {

// A column made ready for one encoder. It views the column.
struct BoundColumn {
  const Column* column;
  std::vector<int32_t> ids;  // For each of a category's codes: the encoder's level, or kUnseenCode.
};

// Fitted and immutable, so any number of threads may share it.
class ColumnEncoder {
 public:
  virtual ~ColumnEncoder() = default;
  virtual std::vector<FeatureInfo> Features(const std::string& column_name) const = 0;
  virtual BoundColumn Bind(const Column& column) const { return {&column}; }
  // Writes rows.size() values of the encoder's own feature number `feature`.
  virtual void Encode(const BoundColumn& bound, size_t feature, Rows rows, double* out) const = 0;
  virtual void Save(ArchiveWriter out) const = 0;
};

// What an encoder is fitted on.
struct EncoderInput {
  const ResolvedColumn& spec;
  const Column& column;
  Rows rows;                     // The training rows; no other may be looked at.
  const ColumnSummary& summary;  // Of those rows.
  FeatureNeeds needs;
};

struct FittedEncoder {
  std::unique_ptr<const ColumnEncoder> encoder;
  std::string treatment;  // What it does, in words.
  std::vector<Warning> warnings;
};

// The feature that `indicator=true` adds.
inline FeatureInfo GapIndicator(const std::string& column_name) {
  return {column_name + "=(missing)", FeatureKind::kIndicator};
}

absl::StatusOr<FittedEncoder> FitNumberEncoder(const EncoderInput& input);
absl::StatusOr<FittedEncoder> FitCategoryEncoder(const EncoderInput& input);
absl::StatusOr<std::unique_ptr<const ColumnEncoder>> LoadNumberEncoder(const ArchiveReader& in);
absl::StatusOr<std::unique_ptr<const ColumnEncoder>> LoadCategoryEncoder(const ArchiveReader& in);

}  // namespace fitd
