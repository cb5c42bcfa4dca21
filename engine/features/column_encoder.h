// Turns one column into features. Training and prediction run the very same code.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/archive.h"
#include "engine/base/warning.h"
#include "engine/features/column_options.h"
#include "engine/features/feature_source.h"
#include "engine/table/summary.h"

namespace fitd {

class CategoryIndex;

struct SparseMatrix {
  std::vector<uint64_t> starts;  // Empty, or one more than there are rows.
  std::vector<SparseEntry> entries;

  SparseRows view() const { return {starts.empty() ? nullptr : starts.data(), entries.data()}; }
};

// For each of some features, its value in each row.
using FeatureValues = std::vector<SpillVector<double>>;

// Some rows of a column, made ready for one encoder. It views the column. A row's position is its
// place among those rows.
struct BoundColumn {
  const Column* column;
  std::vector<int32_t>
      ids;  // For each of a categorical column's codes: the encoder's category, or kUnseenCode.
  FeatureValues worked_out;  // By position: what the cell alone does not give.
  SparseMatrix terms;        // By position: a text's weighted terms.
};

// The same cells, counted in the table and among the bound rows.
struct CellPlaces {
  Rows rows;
  Rows positions;
};

// A number that becomes one feature.
struct PlainNumber {
  double fill;
  double center;
  double scale;

  double operator()(double number) const {
    return ((std::isnan(number) ? fill : number) - center) / scale;
  }
};

// A column in an exported graph.
struct ExportedColumn {
  bool is_category;
  // Numbers; or for categories their ids, with kMissingCode and kUnseenCode.
  const Tensor& cells;
  const Tensor& imputed;  // The same, after any regression imputation.
};

// Fitted and immutable, so any number of threads may share it.
class ColumnEncoder {
 public:
  virtual ~ColumnEncoder() = default;
  // The dense ones first. The sparse ones are those of BoundColumn::terms.
  virtual std::vector<FeatureInfo> Features(const std::string& column_name) const = 0;
  // Refuses a cell that it could encode only as missing, although it has a value.
  virtual absl::Status Check(const Column& /*column*/, Rows /*rows*/,
                             const std::string& /*name*/) const {
    return absl::OkStatus();
  }
  // If its features follow from a cell's category.
  virtual const CategoryIndex* categories() const { return nullptr; }
  BoundColumn Bind(const Column& column, Rows rows) const;
  // The same in the memory of an earlier result, so that a row of numbers and categories needs no
  // allocation.
  void Rebind(const Column& column, Rows rows, BoundColumn& bound) const;
  // Writes the value of the encoder's own dense feature number `feature` for each cell.
  virtual void Encode(const BoundColumn& bound, size_t feature, CellPlaces cells,
                      double* out) const = 0;
  // If that is all it does. A single row then needs no call for each column.
  virtual std::optional<PlainNumber> AsPlainNumber() const { return std::nullopt; }
  // Among the rest, it saves the text "encoder": the name that TableEncoder loads it by.
  virtual void Save(ArchiveWriter out) const = 0;
  // Its features as tensor operations, if they can say the same. With categories(), the default is
  // a table of every category's features.
  virtual std::optional<Tensor> Export(const ExportedColumn& column) const;

 protected:
  // Adds to a bound column, which has its ids, whatever else Encode() needs.
  virtual void Prepare(Rows /*rows*/, BoundColumn& /*bound*/) const {}
};

using LoadedEncoder = absl::StatusOr<std::unique_ptr<const ColumnEncoder>>;

// What the training rows should predict, by position.
struct EncoderTargets {
  std::span<const std::string> names;  // Of the classes or targets.
  std::span<const int32_t> classes;
  int32_t positive = -1;            // Of exactly two classes.
  std::span<const double> numbers;  // All rows of one target, then of the next.
  std::span<const double> weights;  // Empty if all are 1.
  uint64_t seed = 0;
  std::span<const int32_t>
      groups;  // Rows that no split may separate have the same number. It may be empty.
};

// What an encoder is fitted on.
struct EncoderInput {
  const ResolvedColumn& spec;
  const Column& column;
  Rows rows;                     // The training rows; no other may be looked at.
  const ColumnSummary& summary;  // Of those rows.
  FeatureNeeds needs;
  EncoderTargets targets;
};

struct FittedEncoder {
  std::unique_ptr<const ColumnEncoder> encoder;
  std::string treatment;  // What it does, in words.
  std::vector<Warning> warnings;
  // The training rows, where fitting has bound them already or must bind them differently.
  std::optional<BoundColumn> training;
};

// The feature that `indicator=true` adds, and its values.
inline FeatureInfo MissingIndicator(const std::string& column_name) {
  return {column_name + "=(missing)", FeatureKind::kIndicator};
}
inline void MarkMissing(const Column& column, Rows rows, double* out) {
  rows.ForEach([&](size_t i, size_t row) { out[i] = column.IsMissing(row); });
}

absl::StatusOr<FittedEncoder> FitNumberEncoder(const EncoderInput& input);
absl::StatusOr<FittedEncoder> FitBinEncoder(const EncoderInput& input);
absl::StatusOr<FittedEncoder> FitCategoryEncoder(const EncoderInput& input);
absl::StatusOr<FittedEncoder> FitOrdinalEncoder(const EncoderInput& input);
absl::StatusOr<FittedEncoder> FitTargetEncoder(const EncoderInput& input);
absl::StatusOr<FittedEncoder> FitDateEncoder(const EncoderInput& input);
absl::StatusOr<FittedEncoder> FitTextEncoder(const EncoderInput& input);
absl::StatusOr<FittedEncoder> FitWordsEncoder(const EncoderInput& input);
absl::StatusOr<FittedEncoder> FitArrayEncoder(const EncoderInput& input);

LoadedEncoder LoadNumberEncoder(const ArchiveReader& in);
LoadedEncoder LoadBinEncoder(const ArchiveReader& in);
LoadedEncoder LoadCategoryEncoder(const ArchiveReader& in);
LoadedEncoder LoadPagedEncoder(const ArchiveReader& in);
LoadedEncoder LoadLookupEncoder(const ArchiveReader& in);
LoadedEncoder LoadDateEncoder(const ArchiveReader& in);
LoadedEncoder LoadTextEncoder(const ArchiveReader& in);
LoadedEncoder LoadWordsEncoder(const ArchiveReader& in);
LoadedEncoder LoadArrayEncoder(const ArchiveReader& in);
LoadedEncoder LoadStepsEncoder(const ArchiveReader& in);

// Refuses arrays that do not all have the first one's shape or, as sequences, its steps' shape.
absl::Status CheckArrayShapes(const Column& column, Rows rows, const std::string& name,
                              bool as_sequences);

}  // namespace fitd
