// Rows as a caller sent them, before a schema has given them types.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/warning.h"
#include "engine/table/table.h"

namespace fitd {

// What becomes of rows that have no value in any cell, and of malformed ones.
enum class RowPolicy {
  kSkipEmpty,  // For training and evaluation.
  // For prediction, whose output must line up with the file: keeps the empty rows that stand before
  // a row with a value. A refusal lists the first few malformed rows.
  kKeepEmpty,
  kKeepMalformed  // Also keeps the malformed rows, and lists them in the table's `errors`.
};
inline constexpr char kEmptyRowsWarning[] = "EMPTY_ROWS";

inline constexpr size_t kMaxFooterLines = 65536;

// What the user said about a file. A zero is left to detection, or to the fields' formats.
struct ReadOptions {
  char separator = 0;
  char decimal_mark = 0;
  std::string encoding;  // Empty for UTF-8.
  DateOrder date_order = DateOrder::kUnknown;
  std::optional<bool> header;
  std::optional<size_t> footer_lines;  // So many lines with text end the file but are no rows.
  // A dataset whose options have no `header` was stored before units rows and repeated headers were
  // skipped.
  bool reads_every_row = false;

  // It overrides what was inferred or stored.
  ColumnFormat named_format() const { return {date_order, decimal_mark, decimal_mark != 0}; }
};

// A file, a message or a request's JSON. Each model reads the columns that it needs from it.
class TableSource {
 public:
  virtual ~TableSource() = default;

  // One column for each field, of its type. The result may view the source. Adds any warnings about
  // the reading to `warnings`.
  virtual absl::StatusOr<Table> Read(std::span<const Field> fields, RowPolicy policy,
                                     std::vector<Warning>& warnings) const = 0;
  // False if its columns are known only by their positions, so that it holds exactly the fields.
  virtual bool has_column_names() const { return true; }

  // About the memory that Copy() takes.
  virtual size_t bytes() const = 0;
  // A source that owns its rows, and so outlives the request.
  virtual std::shared_ptr<const TableSource> Copy() const = 0;
};

}  // namespace fitd
