// A file whose columns have types, and whose rows come in batches.
#pragma once

#include "engine/table/category_builder.h"
#include "proto/arrow_pipe.h"

namespace fitd {

class BatchReader {
 public:
  struct Wanted {
    size_t position;
    bool as_numbers;
  };

  virtual ~BatchReader() = default;

  // Must come first.
  virtual absl::Status ReadSchema() = 0;
  // One for each column. A data frame's unnamed index has an empty name.
  const std::vector<std::string>& names() const { return names_; }
  arrow_pipe::Kind kind(size_t position) const { return kinds_[position]; }
  // The position of each field's column.
  virtual absl::StatusOr<std::vector<size_t>> Find(std::span<const Field> fields) const {
    return FindColumns(names_, fields);
  }

  // Must come next.
  absl::Status Select(std::vector<Wanted> wanted);

  // The next batch, or else all that remain. It has no rows at the end. Its numbers may be
  // infinite.
  absl::StatusOr<Table> Read(bool all);

 protected:
  // The rows of one wanted column so far.
  struct Sink {
    SpillVector<double> numbers;
    SpillVector<int32_t> codes;
    CategoryBuilder categories;
  };

  virtual absl::Status Start() { return absl::OkStatus(); }
  // Returns how many rows it has added to each sink, or 0 at the end.
  virtual absl::StatusOr<size_t> ReadBatch(std::span<Sink> sinks) = 0;

  size_t stated_rows_ = 0;  // Or 0.
  std::vector<std::string> names_;
  std::vector<arrow_pipe::Kind> kinds_;
  std::vector<std::string> type_names_;
  std::vector<Wanted> wanted_;
  size_t rows_ = 0;  // Before this batch.

 private:
  bool at_end_ = false;
};

absl::Status UnsupportedColumn(std::string_view name, std::string_view type);

// The code of a cell's text, unless that is not valid. `row` counts from 1.
absl::StatusOr<int32_t> InternCell(std::string_view cell, size_t row, std::string_view column,
                                   CategoryBuilder& categories);

}  // namespace fitd
