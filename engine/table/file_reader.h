// Files as they were saved: CSV or JSON, in a named encoding, perhaps gzipped.
#pragma once

#include <optional>

#include "engine/table/dataset.h"
#include "engine/table/gunzip.h"
#include "engine/table/row_parser.h"
#include "engine/table/transcoder.h"

namespace fitd {

// Fills in what it detects in `options`. The caller keeps `bytes` alive for Dataset::reread.
absl::StatusOr<Dataset> InferFile(std::string_view bytes, ReadOptions& options);

absl::StatusOr<Table> ReadFile(std::string_view bytes, const ReadOptions& options,
                               std::span<const Field> fields);

// A Dataset::reread for `bytes`. It leaves numbers and dates to the fields' formats.
Dataset::Reread RereadOf(std::string_view bytes, ReadOptions options,
                         std::shared_ptr<const void> storage = nullptr);

// Turns a file's bytes into UTF-8, a piece at a time.
class TextDecoder {
 public:
  explicit TextDecoder(std::string encoding) : encoding_(std::move(encoding)) {}

  // Returns the next text, which is `bytes` itself where they need no change, and else lasts until
  // the next call.
  absl::StatusOr<std::string_view> Decode(std::string_view bytes, bool last);

 private:
  std::string encoding_;
  bool started_ = false;
  std::string head_;  // The first pieces, while they are too short to hold a signature.
  std::optional<Gunzip> gunzip_;
  std::string unpacked_;
  std::optional<Transcoder> transcoder_;
  std::string transcoded_;
};

// Reads a file of any size in bounded memory. However its bytes are cut, the rows are the same.
class FileStream {
 public:
  // Each cell is read by its field's format, as far as `options` do not override it.
  FileStream(ReadOptions options, std::vector<Field> fields,
             EmptyRows empty_rows = EmptyRows::kSkip);

  // Takes the next bytes, and returns the rows that are ready, which may be none.
  absl::StatusOr<Table> Add(std::string_view bytes, bool last);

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
