// The two ways to read a file: whole, inferring its types, or piece by piece with known types.
#pragma once

#include <optional>

#include "engine/table/csv_rows.h"
#include "engine/table/dataset.h"
#include "engine/table/transcoder.h"

namespace fitd {

// Fills in what it detects in `options`. The caller keeps `bytes` alive for Dataset::reread.
absl::StatusOr<Dataset> InferFile(std::string_view bytes, ReadOptions& options);

absl::StatusOr<Table> ReadFile(std::string_view bytes, const ReadOptions& options,
                               std::span<const Field> fields);

// Reads a file of any size in bounded memory. However its bytes are cut, the rows are the same.
class FileStream {
 public:
  FileStream(ReadOptions options, std::vector<Field> fields);

  // Takes the next bytes, and returns the rows that are ready, which may be none.
  absl::StatusOr<Table> Add(std::string_view bytes, bool last);

  // Complete after the last piece.
  std::vector<Warning> warnings() const;

 private:
  absl::StatusOr<Table> Parse(std::string_view& text, bool last);

  ReadOptions options_;
  std::vector<Field> fields_;
  std::optional<Transcoder> transcoder_;
  std::optional<CsvLayout> layout_;
  std::vector<WantedColumn> wanted_;
  std::string pending_;
  size_t retry_at_ = 0;  // The size of `pending_` at which parsing is worth another try.
  size_t line_ = 1;      // Where `pending_` starts.
  size_t inner_blank_rows_ = 0;
  size_t trailing_blank_rows_ = 0;
};

}  // namespace fitd
