// Rows as a caller sent them, before a schema has given them types.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/base/warning.h"
#include "engine/table/table.h"

namespace fitd {

// What becomes of a CSV file's rows that have no value in any cell. Prediction keeps those that
// stand before a row with a value, so that its output lines up with the file.
enum class EmptyRows { kSkip, kKeep };

inline constexpr char kEmptyRowsWarning[] = "EMPTY_ROWS";

// What the user said about a file. A zero is left to detection, or to the fields' formats.
struct ReadOptions {
  char separator = 0;
  char decimal_mark = 0;
  std::string encoding;  // Empty for UTF-8.
  DateOrder date_order = DateOrder::kUnknown;

  // It overrides what was inferred or stored.
  ColumnFormat named_format() const { return {date_order, decimal_mark, decimal_mark != 0}; }
};

// A file, a message or a request's JSON. Each model reads the columns that it needs from it.
class TableSource {
 public:
  virtual ~TableSource() = default;

  // One column for each field, of its type. The result may view the source. Adds any warnings about
  // the reading to `warnings`.
  virtual absl::StatusOr<Table> Read(std::span<const Field> fields, EmptyRows empty_rows,
                                     std::vector<Warning>& warnings) const = 0;
  // False if its columns are known only by their positions, so that it holds exactly the fields.
  virtual bool has_column_names() const { return true; }

  // About the memory that Copy() takes.
  virtual size_t bytes() const = 0;
  // A source that owns its rows, and so outlives the request.
  virtual std::shared_ptr<const TableSource> Copy() const = 0;
};

}  // namespace fitd
