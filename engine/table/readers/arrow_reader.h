// The batches of a Parquet or Arrow IPC file, as a helper process decodes them. See
// proto/arrow_pipe.h.
#pragma once

#include "engine/table/category_builder.h"
#include "proto/arrow_pipe.h"

namespace fitd {

absl::Status UnsupportedColumn(std::string_view name, std::string_view type);

// The code of a cell's text, unless that is not valid. `row` counts from 1.
absl::StatusOr<int32_t> InternCell(std::string_view cell, size_t row, std::string_view column,
                                   CategoryBuilder& categories);

class ArrowReader {
 public:
  struct Wanted {
    size_t position;
    bool as_numbers;
  };

  // It views `bytes`.
  explicit ArrowReader(std::string_view bytes);

  // Must come first.
  absl::Status ReadSchema();
  // One for each column. A data frame's unnamed index has an empty name.
  const std::vector<std::string>& names() const { return names_; }
  arrow_pipe::Kind kind(size_t position) const { return kinds_[position]; }

  // Must come next.
  absl::Status Select(std::vector<Wanted> wanted);

  // The next batch, or else all that remain. It has no rows at the end. Its numbers may be
  // infinite.
  absl::StatusOr<Table> Read(bool all);

 private:
  struct Sink {
    SpillVector<double> numbers;
    SpillVector<int32_t> codes;
    CategoryBuilder categories;
    // The strings of one batch.
    std::vector<uint64_t> ends;
    SpillString text;
  };

  // Serves the helper's requests for bytes, until it sends something else that is no failure.
  absl::StatusOr<arrow_pipe::Tag> NextMessage();
  absl::Status ReceiveBatch(size_t rows, std::span<Sink> sinks);
  absl::Status InternStrings(const std::string& name, Sink& sink) const;
  absl::Status CheckGrowth(double rows) const;
  absl::Status Damaged(std::string_view cause) const;
  std::string_view format() const { return bytes_.starts_with('P') ? "Parquet" : "Arrow"; }

  std::string_view bytes_;
  arrow_pipe::Helper helper_{"read"};
  arrow_pipe::Channel channel_;
  size_t stated_rows_ = 0;
  std::vector<std::string> names_;
  std::vector<arrow_pipe::Kind> kinds_;
  std::vector<std::string> type_names_;
  std::vector<Wanted> wanted_;
  size_t rows_ = 0;
  size_t text_bytes_ = 0;
  bool at_end_ = false;
};

}  // namespace fitd
