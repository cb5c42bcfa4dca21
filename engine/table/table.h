// Immutable, typed columns. They are cheap to copy, and may view a mapped file or a request.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/spill.h"
#include "engine/base/status.h"
#include "engine/table/column_format.h"

namespace fitd {

inline constexpr size_t kMaxRows = std::numeric_limits<int32_t>::max();
inline constexpr size_t kMaxColumns = 100'000;
inline constexpr size_t kMaxDistinctValues = 50'000'000;  // In a column of categories or text.

inline constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();
inline constexpr int32_t kMissingCode = -1;

// Stored by number.
enum class ColumnType : uint8_t {
  kNumber = 1,
  kCategory = 2,
  kText = 3,
  kDatetime = 4,
  kArray = 5
};

inline constexpr ColumnType kColumnTypes[] = {ColumnType::kNumber, ColumnType::kCategory,
                                              ColumnType::kText, ColumnType::kDatetime,
                                              ColumnType::kArray};

// As the option `type` spells it.
constexpr std::string_view NameOf(ColumnType type) {
  constexpr std::string_view kNames[] = {"number", "category", "text", "datetime", "array"};
  return kNames[static_cast<size_t>(type) - 1];
}

constexpr bool IsKnown(ColumnType type) {
  return type >= ColumnType::kNumber && type <= ColumnType::kArray;
}

// Dates are held as numbers, the seconds since 1970 in UTC, and texts as the categories of a
// categorical column.
constexpr bool HoldsNumbers(ColumnType type) {
  return type == ColumnType::kNumber || type == ColumnType::kDatetime;
}

struct Field {
  std::string name;
  ColumnType type;
  ColumnFormat format;
  // Only the last field may be. Rows without it give a table that lacks its column, or has only
  // missing values there.
  bool is_optional = false;
};

// Strings laid end to end.
struct StringList {
  std::string_view text;
  std::span<const uint64_t> ends;

  size_t size() const { return ends.size(); }
  std::string_view operator[](size_t i) const {
    const size_t begin = i == 0 ? 0 : ends[i - 1];
    return text.substr(begin, ends[i] - begin);
  }
};

struct Column {
  ColumnType type =
      ColumnType::kNumber;  // How the values are held; or kCategory, or kArray as arrays.h says.
  std::span<const double> numbers;  // Finite, or kMissing.
  std::span<const int32_t> codes;   // A category's index into `categories`, or kMissingCode.
  StringList categories;            // Distinct, as written, in order of first appearance.
  bool spelled_by_fitd = false;  // The categories arrived as numbers, so 2.5 may stand for "2.50".
  std::shared_ptr<const void> storage;  // Null if the caller keeps the values alive.

  bool IsMissing(size_t row) const {
    return type == ColumnType::kNumber ? std::isnan(numbers[row]) : codes[row] == kMissingCode;
  }
};

// Why a row could not be read.
struct RowError {
  size_t row;
  std::string place;  // As in "line 12".
  absl::Status status;
};

// Columns in the order of the fields that they were asked for by.
struct Table {
  size_t rows = 0;
  std::vector<Column> columns;
  // What all columns view, if they share it. Counting an owner for each shows in a small request.
  std::shared_ptr<const void> storage;
  std::vector<RowError> errors;  // Ascending, and only under RowPolicy::kKeepMalformed.
};

template <typename Numbers = std::vector<double>>
Column NumberColumn(Numbers numbers) {
  const auto storage = std::make_shared<const Numbers>(std::move(numbers));
  return {.type = ColumnType::kNumber, .numbers = *storage, .storage = storage};
}

// Whether each is below `levels`, or kMissingCode.
bool AreCodesInRange(std::span<const int32_t> codes, size_t levels);

// The rows from `begin` to before `end`. It views `table`.
Table Slice(const Table& table, size_t begin, size_t end);

// Says that the column's values will not be needed soon.
void Evict(const Column& column);

// The position of `name` among `names`. Failing an exact match, one that differs only in spelling
// (see FoldSpelling) will do. Else the error suggests the nearest.
absl::StatusOr<size_t> FindColumn(std::span<const std::string> names, std::string_view name);

// FindColumn() for each field, in time linear in the number of names. A column may be asked for
// twice: as numbers or dates, and as written. An optional field that is absent gets no position.
absl::StatusOr<std::vector<size_t>> FindColumns(std::span<const std::string> names,
                                                std::span<const Field> fields);

// Refuses a name that stands twice, and more than kMaxColumns. Empty names are passed over.
absl::Status CheckColumnNames(std::span<const std::string> names);

}  // namespace fitd
