#include "engine/table/readers/json_file.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <map>

#include "engine/base/wording.h"
#include "engine/table/category_builder.h"
#include "engine/table/cells.h"
#include "engine/table/conversion.h"
#include "engine/table/decimal_marks.h"
#include "engine/table/number_text.h"
#include "engine/table/readers/csv_layout.h"
#include "engine/table/readers/json_document.h"
#include "engine/table/readers/json_rows.h"
#include "engine/table/spelling.h"
#include "engine/table/type_inference.h"

namespace fitd {
namespace {

// Objects may leave out most names, so a small file could stand for a huge table.
absl::Status CheckCells(size_t rows, size_t columns, size_t bytes) {
  if (rows <= kMaxRows && rows * columns <= std::max(size_t{1} << 24, 4 * bytes))
    return absl::OkStatus();
  return Error(reason::kLimitExceeded,
               "{} would be a table of {} that is nearly all missing values; save it as CSV",
               Count(rows, "JSON object"), Count(columns, "column"));
}

class JsonParser : public RowParser {
 public:
  JsonParser(std::vector<Field> fields, RowPolicy policy)
      : policy_(policy), fields_(std::move(fields)), repeated_as_(fields_.size(), kNoField) {
    for (size_t i = 0; i < fields_.size(); ++i) {
      if (const auto [first, added] = exact_.emplace(fields_[i].name, i); !added) {
        repeated_as_[first->second] = i;
        continue;
      }
      const auto [entry, added] = folded_.emplace(FoldSpelling(fields_[i].name), i);
      if (!added) entry->second = kNoField;
    }
  }

  // For fields that the file itself named: there, another spelling is another column.
  void TakeOnlyExactNames() {
    folded_.clear();
    has_started_ = true;
  }

  absl::StatusOr<Table> Parse(std::string_view& text, bool last) override {
    if (!has_started_ && !last && MayBeJsonDocument(text)) return Table{};
    if (!std::exchange(has_started_, true) && last) {
      if (const std::optional<SpillString> rows = UnwrapJsonRows(text, fields_)) {
        text = {};
        std::string_view unwrapped = *rows;
        return Parse(unwrapped, last);
      }
    }
    return ReadRows(text.size(), last,
                    [&](JsonRows::Visit take) { return rows_.Next(text, last, take); });
  }

  absl::StatusOr<Table> Parse(simdjson::ondemand::array array, size_t bytes) {
    can_resume_ = false;
    auto element = array.begin();
    return ReadRows(bytes, /*last=*/true, [&](JsonRows::Visit take) -> absl::StatusOr<bool> {
      if (element == array.end()) return false;
      FITD_RETURN_IF_ERROR(rows_.VisitElement(*element, take));
      ++element;
      return true;
    });
  }

 private:
  // next() visits the cells of one more row, or returns false.
  template <typename Next>
  absl::StatusOr<Table> ReadRows(size_t bytes, bool last, Next next) {
    std::vector<Sink> sinks(fields_.size());
    Table table;
    RowErrors errors(policy_);
    const auto take = [&](size_t name, const JsonCell& cell) {
      return Take(name, cell, table.rows, sinks);
    };
    for (;; ++table.rows) {
      const size_t objects = rows_.objects();
      const absl::StatusOr<bool> found = next(take);
      // The text after a malformed object can still be read, unless one parser runs through both.
      const bool is_of_row = !found.ok() && can_resume_ && rows_.objects() > objects &&
                             ReasonOf(found.status()) == reason::kMalformedFile.name;
      if (is_of_row) row_error_ = found.status();
      if (!row_error_.ok())
        FITD_RETURN_IF_ERROR(
            errors.Add({table.rows, rows_.place(), std::exchange(row_error_, {})}));
      if (!found.ok() && !is_of_row) {
        FITD_RETURN_IF_ERROR(errors.Check());
        return found.status();
      }
      if (found.ok() && !*found) break;
      FITD_RETURN_IF_ERROR(CheckCells(table.rows + 1, fields_.size(), bytes));
    }
    FITD_RETURN_IF_ERROR(errors.MoveTo(table));
    FITD_RETURN_IF_ERROR(CheckOneMark(open_marks_));
    // Only now is a name known to be absent, and not just missing in every row so far.
    if (last && !rows_.names().empty())
      FITD_RETURN_IF_ERROR(FindColumns(rows_.names(), fields_).status());
    for (size_t i = 0; i < fields_.size(); ++i) {
      Sink& sink = sinks[i];
      if (HoldsNumbers(fields_[i].type)) {
        sink.numbers.resize(table.rows, kMissing);
        table.columns.push_back(NumberColumn(std::move(sink.numbers)));
      } else {
        sink.codes.resize(table.rows, kMissingCode);
        table.columns.push_back(std::move(sink.categories).Build(std::move(sink.codes)));
      }
    }
    return table;
  }

  static constexpr size_t kNoField = SIZE_MAX;

  struct Sink {
    SpillVector<double> numbers;
    SpillVector<int32_t> codes;
    CategoryBuilder categories;
    size_t exact_rows = 0;  // One past the last row that had the field's very name.
  };

  bool HasFieldWithin(std::string_view name) {
    const auto [entry, added] = descends_.try_emplace(std::string(name));
    if (added) {
      const std::string prefix = FoldSpelling(name) + '.';
      entry->second = std::ranges::any_of(fields_, [&](const Field& field) {
        return FoldSpelling(field.name).starts_with(prefix);
      });
    }
    return entry->second;
  }

  // The field that a name of the file stands for.
  std::pair<size_t, bool> FieldOf(size_t name) {
    if (name == field_of_.size()) {
      const auto same = exact_.find(rows_.names()[name]);
      const auto alike = folded_.find(FoldSpelling(rows_.names()[name]));
      field_of_.emplace_back(same != exact_.end()     ? same->second
                             : alike != folded_.end() ? alike->second
                                                      : kNoField,
                             same != exact_.end());
    }
    return field_of_[name];
  }

  absl::Status Take(size_t name, const JsonCell& cell, size_t row, std::vector<Sink>& sinks) {
    const auto [index, is_exact] = FieldOf(name);
    if (index == kNoField || sinks[index].exact_rows > row) return absl::OkStatus();
    if (is_exact) sinks[index].exact_rows = row + 1;
    if (const size_t again = repeated_as_[index]; again != kNoField)
      FITD_RETURN_IF_ERROR(Put(fields_[again], cell, row, sinks[again]));
    return Put(fields_[index], cell, row, sinks[index]);
  }

  absl::Status Refuse(const absl::Status& of_cell) {
    row_error_.Update(of_cell);
    return absl::OkStatus();
  }

  absl::Status Put(const Field& field, const JsonCell& cell, size_t row, Sink& sink) {
    const bool takes_lists = field.type == ColumnType::kArray;
    if (cell.kind >= JsonCell::kObject || (cell.kind == JsonCell::kList && !takes_lists)) {
      return Refuse(Error(
          reason::kMalformedValue, "{}, column {}: a cell must be {}", rows_.place(),
          Quote(field.name),
          takes_lists ? "a list of numbers, or null" : "a number, a string, true, false or null"));
    }
    if (!HoldsNumbers(field.type)) {
      if (!IsValidText(cell.text)) return Refuse(InvalidTextError(rows_.place(), cell.text));
      sink.codes.resize(row + 1, kMissingCode);
      sink.codes[row] = sink.categories.Intern(cell.text);
      return CheckDistinctValues(sink.categories, field.name);
    }
    // A format is for strings: JSON's own numbers always have a decimal point.
    const bool is_typed = cell.kind == JsonCell::kNumber && field.type == ColumnType::kNumber;
    const std::optional<double> value =
        is_typed ? ParseNumber(cell.text) : ParseCell(cell.text, field.type, field.format);
    if (!is_typed && field.type == ColumnType::kNumber && field.format.decimal_mark == 0)
      open_marks_.Watch(cell.text);
    if (!value) return Refuse(BadCellError(rows_.place(), field, cell.text));
    sink.numbers.resize(row + 1, kMissing);
    sink.numbers[row] = *value;
    return absl::OkStatus();
  }

  RowPolicy policy_;
  bool has_started_ = false;
  bool can_resume_ = true;
  absl::Status row_error_;
  std::vector<Field> fields_;
  std::vector<size_t> repeated_as_;  // For each field: a later one of the same name, if any.
  DecimalMarkVotes open_marks_;
  absl::flat_hash_map<std::string, bool> descends_;
  absl::flat_hash_map<std::string, size_t> exact_;
  absl::flat_hash_map<std::string, size_t> folded_;
  JsonRows rows_{[this](std::string_view name) { return HasFieldWithin(name); }};
  // For each name, and whether it is the field's own.
  std::vector<std::pair<size_t, bool>> field_of_;
};

// A column while it has held only numbers.
struct Tentative {
  SpillVector<double> numbers;
  bool all_numbers = true;
  bool plain_integers = true;
  bool nested = false;
  bool has_lists = false;
  bool has_numbers = false;

  void Add(size_t row, const JsonCell& cell) {
    nested |= cell.kind >= JsonCell::kObject;
    has_lists |= cell.kind == JsonCell::kList;
    has_numbers |= cell.kind == JsonCell::kNumber;
    if (cell.kind == JsonCell::kNull || !all_numbers) return;
    const std::optional<double> value =
        cell.kind == JsonCell::kNumber ? ParseNumber(cell.text) : std::nullopt;
    all_numbers = value && !HasLeadingZero(cell.text);
    if (!all_numbers) return;
    plain_integers = plain_integers && IsPlainInteger(cell.text);
    numbers.resize(row, kMissing);
    numbers.push_back(*value);
  }
};

absl::StatusOr<Table> ParseOwnColumns(std::string_view text, std::vector<Field> fields) {
  if (fields.empty()) return Table{};
  JsonParser parser(std::move(fields), RowPolicy::kSkipEmpty);
  parser.TakeOnlyExactNames();
  return parser.Parse(text, /*last=*/true);
}

// Inference sees only the cells' text. Beside a decimal comma the string "1.250" is 1250, but the
// JSON number 1.250 is not, so columns of both are parsed again.
absl::Status ReparseNumbers(std::string_view text, std::span<const size_t> places,
                            Dataset& dataset) {
  std::vector<Field> fields;
  for (const size_t place : places) fields.push_back(dataset.columns[place].field());
  FITD_ASSIGN_OR_RETURN(Table table, ParseOwnColumns(text, std::move(fields)));
  for (size_t i = 0; i < places.size(); ++i)
    dataset.columns[places[i]].values = std::move(table.columns[i]);
  return absl::OkStatus();
}

// Decides which objects within rows are flattened. One with ever new names is a map, not a record.
class Flattening {
 public:
  bool Descends(std::string_view name) {
    return names_within_[std::string(OuterName(name))] <= kMostNames;
  }
  void CountName(std::string_view name) {
    const auto found = names_within_.find(OuterName(name));
    if (found != names_within_.end() && found->first != name) ++found->second;
  }
  bool IsWithinMap(std::string_view name) const {
    const auto found = names_within_.find(OuterName(name));
    return found != names_within_.end() && found->first != name && found->second > kMostNames;
  }

 private:
  static constexpr size_t kMostNames = 1000;
  static std::string_view OuterName(std::string_view name) {
    return name.substr(0, name.find('.'));
  }

  std::map<std::string, size_t, std::less<>> names_within_;
};

}  // namespace

absl::StatusOr<Dataset> InferJson(std::string_view text, const ReadOptions& options) {
  const std::optional<SpillString> unwrapped = UnwrapJsonRows(text, {});
  if (unwrapped) text = *unwrapped;
  Flattening flattening;
  JsonRows rows([&](std::string_view name) { return flattening.Descends(name); });
  Dataset dataset;
  std::vector<Tentative> found;
  const auto take = [&](size_t name, const JsonCell& cell) {
    if (name == found.size()) flattening.CountName(rows.names()[name]);
    found.resize(rows.names().size());
    FITD_RETURN_IF_ERROR(CheckCells(dataset.rows + 1, found.size(), text.size()));
    found[name].Add(dataset.rows, cell);
    return absl::OkStatus();
  };
  for (std::string_view rest = text;; ++dataset.rows) {
    FITD_ASSIGN_OR_RETURN(const bool more, rows.Next(rest, /*last=*/true, take));
    if (!more) break;
  }
  FITD_RETURN_IF_ERROR(CheckCells(dataset.rows, found.size(), text.size()));

  std::vector<std::string> nested;
  std::vector<Field> words;
  for (size_t i = 0; i < found.size(); ++i) {
    if (found[i].nested) nested.push_back(rows.names()[i]);
    found[i].nested |= flattening.IsWithinMap(rows.names()[i]);
    if (!found[i].nested && !found[i].all_numbers)
      words.push_back(
          {rows.names()[i], found[i].has_lists ? ColumnType::kArray : ColumnType::kCategory});
  }
  FITD_ASSIGN_OR_RETURN(Table strings, ParseOwnColumns(text, std::move(words)));
  std::vector<size_t> mixed;
  for (size_t i = 0, word = 0; i < found.size(); ++i) {
    const std::string& name = rows.names()[i];
    if (found[i].nested) continue;
    if (found[i].all_numbers) {
      found[i].numbers.resize(dataset.rows, kMissing);
      dataset.columns.push_back({.name = name,
                                 .values = NumberColumn(std::move(found[i].numbers)),
                                 .keeps_spelling = found[i].plain_integers,
                                 .format = options.named_format()});
    } else if (found[i].has_lists) {
      InferArrays(dataset.columns.emplace_back(
          InferredColumn{name, ColumnType::kArray, std::move(strings.columns[word++])}));
    } else {
      dataset.columns.push_back(
          InferLoneColumn(name, std::move(strings.columns[word++]), options.named_format()));
      if (options.decimal_mark == ',' && found[i].has_numbers && !name.empty() &&
          dataset.columns.back().values.type == ColumnType::kNumber) {
        mixed.push_back(dataset.columns.size() - 1);
      }
    }
    if (name.empty()) dataset.columns.pop_back();
  }
  FITD_RETURN_IF_ERROR(ReparseNumbers(text, mixed, dataset));
  // One object with lists that UnwrapJsonRows() could not make into rows.
  for (size_t i = 0; i < found.size() && dataset.rows == 1; ++i) {
    if (found[i].has_lists) nested.push_back(rows.names()[i]);
  }
  if (dataset.columns.empty() || (dataset.rows == 1 && !nested.empty())) {
    return Error(
        nested.empty() ? reason::kEmptyTable : reason::kMalformedFile,
        "the JSON has no rows{}; it must hold an object for each row, one on each line or all in "
        "one array",
        nested.empty() ? "" : " of its own, only what is nested under " + QuoteAll(nested));
  }
  if (!nested.empty()) {
    dataset.warnings.push_back(
        {"NESTED_COLUMN", fmt::format("{} was not read, as it holds lists of more than numbers, or "
                                      "objects with ever new names",
                                      QuoteAll(nested))});
  }
  return dataset;
}

absl::StatusOr<Table> ReadJsonArray(simdjson::ondemand::array rows, size_t bytes,
                                    std::span<const Field> fields, RowPolicy policy) {
  FITD_ASSIGN_OR_RETURN(Table table,
                        JsonParser({fields.begin(), fields.end()}, policy).Parse(rows, bytes));
  FITD_RETURN_IF_ERROR(FinishParsedTable(fields, policy, 1, table));
  return table;
}

std::unique_ptr<RowParser> MakeJsonParser(std::vector<Field> fields, RowPolicy policy) {
  return std::make_unique<JsonParser>(std::move(fields), policy);
}

}  // namespace fitd
