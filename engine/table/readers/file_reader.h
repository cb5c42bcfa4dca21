// Files as they were saved: CSV or JSON, in a named encoding, perhaps gzipped.
#pragma once

#include <optional>

#include "engine/table/dataset.h"
#include "engine/table/readers/row_parser.h"
#include "engine/table/readers/text_decoder.h"

namespace fitd {

// Fills in what it detects in `options`. The caller keeps `bytes` alive for Dataset::reread.
absl::StatusOr<Dataset> InferFile(std::string_view bytes, ReadOptions& options);

absl::StatusOr<Table> ReadFile(std::string_view bytes, const ReadOptions& options,
                               std::span<const Field> fields);

// A Dataset::reread for `bytes`. It leaves numbers and dates to the fields' formats.
Dataset::Reread RereadOf(std::string_view bytes, ReadOptions options,
                         std::shared_ptr<const void> storage = nullptr);

// Reads a file of any size in bounded memory. However its bytes are cut, the rows are the same.
class FileStream {
 public:
  // Each cell is read by its field's format, as far as `options` do not override it.
  FileStream(ReadOptions options, std::vector<Field> fields,
             EmptyRows empty_rows = EmptyRows::kSkip);

  // Takes the next bytes, and gives `take` the rows that are ready, a few megabytes of text at a
  // time. The last table, and only that, may have no rows.
  absl::Status Add(std::string_view bytes, bool last,
                   absl::FunctionRef<absl::Status(const Table&, bool last)> take);
  // In place of Add(), for all the bytes at once.
  absl::StatusOr<Table> ReadAll(std::string_view bytes);

  // Complete after the last piece.
  std::vector<Warning> warnings() const;

 private:
  absl::StatusOr<Table> Parse(std::string_view& text, bool last);

  ReadOptions options_;
  std::vector<Field> fields_;
  EmptyRows empty_rows_;
  TextDecoder decoder_;
  std::unique_ptr<RowParser> parser_;
  size_t rows_ = 0;
  std::string pending_;
  size_t retry_at_ = 0;  // The size of `pending_` at which parsing is worth another try.
};

}  // namespace fitd
