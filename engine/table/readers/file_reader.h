// Files as they were saved: CSV or JSON, in a named encoding and perhaps gzipped; or Parquet or
// Arrow.
#pragma once

#include <optional>

#include "engine/table/dataset.h"
#include "engine/table/readers/row_parser.h"
#include "engine/table/readers/text_decoder.h"

namespace fitd {

// ReadOptions as the API spells them. An empty text is left to detection.
struct WrittenReadOptions {
  std::string separator;
  std::string decimal_mark;
  std::string encoding;
  std::string date_order;
  std::optional<bool> header;
  std::optional<size_t> footer_lines;
};
absl::StatusOr<ReadOptions> ParseReadOptions(const WrittenReadOptions& given);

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
  using Take = absl::FunctionRef<absl::Status(const Table&, bool last)>;

  // Each cell is read by its field's format, as far as `options` do not override it.
  FileStream(ReadOptions options, std::vector<Field> fields,
             RowPolicy policy = RowPolicy::kSkipEmpty);

  // Takes the next bytes, and gives `take` the rows that are ready, a few megabytes of text at a
  // time. The last table, and only that, may have no rows.
  absl::Status Add(std::string_view bytes, bool last, Take take);
  // In place of Add(), for all the bytes at once.
  absl::StatusOr<Table> ReadAll(std::string_view bytes);

  // Complete after the last piece.
  std::vector<Warning> warnings() const;

 private:
  absl::Status AddText(std::string_view bytes, bool last, Take take);
  absl::StatusOr<Table> Parse(std::string_view& text, bool last);

  ReadOptions options_;
  std::vector<Field> fields_;
  RowPolicy policy_;
  bool has_started_ = false;
  std::string head_;  // The first pieces, while they are too short to hold a signature.
  std::optional<Spool> arrow_file_;  // Its schema comes last.
  TextDecoder decoder_;
  std::unique_ptr<RowParser> parser_;
  size_t rows_ = 0;
  std::string pending_;
  size_t retry_at_ = 0;  // The size of `pending_` at which parsing is worth another try.
};

}  // namespace fitd
