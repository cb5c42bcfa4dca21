#pragma once

#include <optional>

#include "engine/base/archive.h"
#include "engine/features/category_index.h"
#include "engine/table/table.h"

namespace fitd {

// Sorts a column's cells into a few bins, of which the last is for missing values. A number goes by
// its value, a text by its length, an array by its mean, and a category by its name. Dates have one
// bin, since they always move on.
class ColumnBins {
 public:
  // Between the `quantiles`, which ascend. A value that repeats among them gets a bin to itself.
  static ColumnBins Between(ColumnType type, std::span<const double> quantiles);
  // One for each category, and one for all others.
  static ColumnBins Among(std::vector<std::string> categories);
  static absl::StatusOr<ColumnBins> Load(const ArchiveReader& in, ColumnType type);
  void Save(ArchiveWriter out) const;

  // What a cell that is neither missing nor a category is sorted by.
  static double Measure(ColumnType type, const Column& column, size_t row);

  size_t size() const { return edges_.size() + categories_.size() + 2; }
  bool has_categories() const { return index_.has_value(); }
  size_t BinOf(const Column& column, size_t row) const;
  size_t BinOfValue(double value) const;
  std::string NameOf(size_t bin) const;

 private:
  ColumnBins(ColumnType type, std::vector<double> edges, std::vector<std::string> categories);

  ColumnType type_;
  std::vector<double> edges_;  // Each is the greatest value of a bin.
  std::vector<std::string> categories_;
  std::optional<CategoryIndex> index_;
};

}  // namespace fitd
