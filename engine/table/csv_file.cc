#include "engine/table/csv_file.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "engine/base/parallel.h"
#include "engine/base/wording.h"
#include "engine/table/csv_cursor.h"
#include "engine/table/csv_rows.h"
#include "engine/table/spelling.h"

namespace fitd {
namespace {

// Enough rows to recognize most columns of words, so that few are parsed twice.
constexpr size_t kGuessBytes = size_t{64} << 10;

// Turns the tentative columns that proved to be no numbers into categories, and lists them.
std::vector<size_t> SettleTypes(const CsvRows& parsed, std::vector<WantedColumn>& wanted) {
  std::vector<size_t> turned;
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i].tentative && !parsed.findings[i].all_numbers) {
      wanted[i] = {wanted[i].position, ColumnType::kCategory};
      turned.push_back(i);
    }
  }
  return turned;
}

// Numbers where every cell is one, and categories elsewhere.
absl::StatusOr<CsvRows> ParseInferring(const CsvText& body, const CsvLayout& layout,
                                       std::vector<WantedColumn>& wanted) {
  if (body.text.size() > kGuessBytes) {
    // Only whole rows may vote, and a fault will show again in the full pass.
    const auto complete = ParseCsvRows({body.text.substr(0, kGuessBytes), 1, false}, layout, {});
    const size_t size = complete.ok() ? complete->bytes_read : 0;
    const auto head = ParseCsvRows({body.text.substr(0, size), 1, true}, layout, wanted);
    if (head.ok()) SettleTypes(*head, wanted);
  }
  FITD_ASSIGN_OR_RETURN(CsvRows parsed, ParseCsvRows(body, layout, wanted));
  const std::vector<size_t> turned = SettleTypes(parsed, wanted);
  if (turned.empty()) return parsed;
  std::vector<WantedColumn> late;
  for (const size_t i : turned) late.push_back(wanted[i]);
  FITD_ASSIGN_OR_RETURN(CsvRows again, ParseCsvRows(body, layout, late));
  for (size_t i = 0; i < turned.size(); ++i) {
    parsed.table.columns[turned[i]] = std::move(again.table.columns[i]);
  }
  return parsed;
}

std::vector<Warning> ReadingWarnings(const CsvLayout& layout, size_t inner_blank_rows) {
  std::vector<Warning> warnings = layout.warnings;
  if (inner_blank_rows > 0) {
    warnings.push_back({"EMPTY_ROWS", fmt::format("skipped {} with no value in any cell",
                                                  Count(inner_blank_rows, "row"))});
  }
  return warnings;
}

// A spreadsheet's row of sums would pass for one more row, with outlandish numbers.
absl::Status CheckNoTotals(const Dataset& dataset, std::string_view text) {
  const auto is_label = [](const InferredColumn& column) {
    const std::span<const int32_t> codes = column.values.codes;
    if (codes.empty() || codes.back() == kGapCode ||
        std::count(codes.begin(), codes.end(), codes.back()) > 1) {
      return false;
    }
    const std::string word = FoldSpelling(column.values.levels[codes.back()]);
    return word == "total" || word == "totals" || word == "total:" || word == "grand total" ||
           word == "sum";
  };
  const auto is_sum = [](const InferredColumn& column) {
    if (column.type != ColumnType::kNumber || column.values.numbers.size() < 3) return false;
    double sum = 0;
    for (const double value : column.values.numbers) sum += std::isnan(value) ? 0 : value;
    return std::abs(sum / 2 - column.values.numbers.back()) < 1e-4 * std::abs(sum);
  };
  if (std::ranges::none_of(dataset.columns, is_label) ||
      std::ranges::none_of(dataset.columns, is_sum)) {
    return absl::OkStatus();
  }
  return Error(reason::kMalformedFile, "line {} holds the totals of the rows above it; delete it",
               1 + CountLineEnds(text.substr(0, text.find_last_not_of(" \t\r\n,;|"))));
}

class CsvParser : public RowParser {
 public:
  CsvParser(ReadOptions options, std::vector<Field> fields)
      : options_(std::move(options)), fields_(std::move(fields)) {}

  absl::StatusOr<Table> Parse(std::string_view& text, bool last) override {
    const auto advance = [&](size_t bytes) {
      line_ += CountLineEnds(text.substr(0, bytes));
      text.remove_prefix(bytes);
    };
    if (!layout_) {
      absl::StatusOr<CsvLayout> layout = DetectLayout(text, last, options_);
      if (NeedsMoreText(layout.status())) return Table{};
      FITD_ASSIGN_OR_RETURN(layout_, std::move(layout));
      FITD_RETURN_IF_ERROR(FindFields());
      advance(layout_->body_offset);
    }
    FITD_ASSIGN_OR_RETURN(CsvRows parsed, ParseCsvRows({text, line_, last}, *layout_, wanted_));
    if (!last) advance(parsed.bytes_read);
    if (parsed.table.rows > 0) inner_blank_rows_ += std::exchange(trailing_blank_rows_, 0);
    inner_blank_rows_ += parsed.inner_blank_rows;
    trailing_blank_rows_ += parsed.trailing_blank_rows;
    return std::move(parsed.table);
  }

  std::vector<Warning> warnings() const override {
    return layout_ ? ReadingWarnings(*layout_, inner_blank_rows_) : std::vector<Warning>();
  }

 private:
  absl::Status FindFields() {
    FITD_ASSIGN_OR_RETURN(const std::vector<size_t> positions,
                          FindColumns(layout_->names, fields_));
    for (size_t i = 0; i < fields_.size(); ++i) {
      // What the user says of this file counts most, then what its own dates show.
      DateOrder order = fields_[i].date_order;
      for (const DateOrder better : {layout_->date_orders[positions[i]], options_.date_order}) {
        if (better != DateOrder::kUnknown) order = better;
      }
      wanted_.push_back({.position = positions[i], .type = fields_[i].type, .date_order = order});
    }
    return absl::OkStatus();
  }

  ReadOptions options_;
  std::vector<Field> fields_;
  std::optional<CsvLayout> layout_;
  std::vector<WantedColumn> wanted_;
  size_t line_ = 1;  // Where the text that is left starts.
  size_t inner_blank_rows_ = 0;
  size_t trailing_blank_rows_ = 0;
};

}  // namespace

absl::StatusOr<Dataset> InferCsv(std::string_view text, ReadOptions& options) {
  FITD_ASSIGN_OR_RETURN(const CsvLayout layout, DetectLayout(text, /*whole=*/true, options));
  options.separator = layout.separator;
  options.decimal_mark = layout.decimal_mark;

  std::vector<WantedColumn> wanted;
  for (size_t position = 0; position < layout.names.size(); ++position) {
    if (!layout.names[position].empty()) wanted.push_back({position, ColumnType::kNumber, true});
  }
  const CsvText body{text.substr(layout.body_offset),
                     1 + CountLineEnds(text.substr(0, layout.body_offset)), /*whole=*/true};
  FITD_ASSIGN_OR_RETURN(CsvRows parsed, ParseInferring(body, layout, wanted));
  if (parsed.table.rows == 0 || wanted.empty()) {
    return Error(reason::kEmptyTable, "the file has a header on line {}, but no {}",
                 layout.header_line, wanted.empty() ? "named column" : "rows");
  }

  Dataset dataset{.rows = parsed.table.rows,
                  .columns = std::vector<InferredColumn>(wanted.size()),
                  .warnings = ReadingWarnings(layout, parsed.inner_blank_rows)};
  ParallelFor(wanted.size(), [&](size_t i) {
    const std::string& name = layout.names[wanted[i].position];
    Column& values = parsed.table.columns[i];
    dataset.columns[i] = values.type == ColumnType::kCategory
                             ? InferColumn(name, std::move(values), options)
                             : InferredColumn{name, ColumnType::kNumber, std::move(values),
                                              parsed.findings[i].plain_integers};
  });
  FITD_RETURN_IF_ERROR(CheckNoTotals(dataset, text));
  return dataset;
}

std::unique_ptr<RowParser> MakeCsvParser(ReadOptions options, std::vector<Field> fields) {
  return std::make_unique<CsvParser>(std::move(options), std::move(fields));
}

}  // namespace fitd
