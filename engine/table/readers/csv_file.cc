#include "engine/table/readers/csv_file.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "engine/base/parallel.h"
#include "engine/base/wording.h"
#include "engine/table/readers/csv_cursor.h"
#include "engine/table/readers/csv_footer.h"
#include "engine/table/readers/csv_rows.h"
#include "engine/table/type_inference.h"

namespace fitd {
namespace {

// Enough rows to recognize most columns of words, so that few are parsed twice.
constexpr size_t kGuessBytes = size_t{64} << 10;

// A small file is cut finer, so that it too keeps several threads busy.
size_t BlockBytesFor(const CsvText& body) {
  return std::clamp(body.text.size() / 8, kGuessBytes, kCsvBlockBytes);
}

// Chooses how to try each column: as numbers with the mark that its first rows fit, or as strings.
// This only saves time, since the outcome depends on all rows alone.
void GuessFromFirstRows(const CsvText& body, const CsvLayout& layout, bool may_try_commas,
                        std::vector<WantedColumn>& wanted) {
  if (body.text.size() <= kGuessBytes) return;
  // Only whole rows may vote, and a fault will show again in the full pass.
  const auto complete = ParseCsvRows({body.text.substr(0, kGuessBytes), 1, false}, layout, {});
  const CsvText head{body.text.substr(0, complete.ok() ? complete->bytes_read : 0), 1, true};
  for (int tries = may_try_commas ? 2 : 1; tries > 0; --tries) {
    const absl::StatusOr<CsvRows> parsed = ParseCsvRows(head, layout, wanted);
    for (size_t i = 0; parsed.ok() && i < wanted.size(); ++i) {
      if (parsed->findings[i].all_numbers) continue;
      wanted[i].format.decimal_mark = ',';
      if (tries == 1) wanted[i] = {wanted[i].position, ColumnType::kCategory};
    }
  }
}

// Parses again, as strings, the columns of numbers whose place meets `is_wrong`.
absl::Status TurnIntoStrings(const CsvText& body, const CsvLayout& layout,
                             absl::FunctionRef<bool(size_t)> is_wrong,
                             std::vector<WantedColumn>& wanted, Table& table) {
  std::vector<size_t> places;
  std::vector<WantedColumn> late;
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (!wanted[i].tentative || !is_wrong(i)) continue;
    places.push_back(i);
    late.push_back(wanted[i] = {wanted[i].position, ColumnType::kCategory});
  }
  if (late.empty()) return absl::OkStatus();
  FITD_ASSIGN_OR_RETURN(CsvRows again, ParseCsvRows(body, layout, late));
  for (size_t i = 0; i < places.size(); ++i)
    table.columns[places[i]] = std::move(again.table.columns[i]);
  return absl::OkStatus();
}

// Decides each column's decimal mark from all rows. A column that was parsed with the other mark
// becomes strings again.
absl::StatusOr<NumberFormats> SettleMarks(const CsvText& body, const CsvLayout& layout,
                                          std::vector<WantedColumn>& wanted, CsvRows& parsed) {
  std::vector<DecimalMarkVotes> votes(wanted.size());
  ParallelFor(wanted.size(), [&](size_t i) {
    votes[i] = wanted[i].tentative ? parsed.findings[i].marks : VotesOf(parsed.table.columns[i]);
    Evict(parsed.table.columns[i]);
  });
  NumberFormats formats = InferNumberFormats(votes, layout.dialect.separator);
  const auto had_other_mark = [&](size_t i) {
    return !votes[i].empty() && formats.columns[i].decimal_mark != wanted[i].format.decimal_mark;
  };
  FITD_RETURN_IF_ERROR(TurnIntoStrings(body, layout, had_other_mark, wanted, parsed.table));
  return formats;
}

class CsvParser : public RowParser {
 public:
  CsvParser(ReadOptions options, std::vector<Field> fields, RowPolicy policy)
      : options_(std::move(options)), fields_(std::move(fields)), policy_(policy) {}

  absl::StatusOr<Table> Parse(std::string_view& text, bool last) override {
    const auto advance = [&](size_t bytes) {
      line_ += CountLineEnds(text.substr(0, bytes));
      text.remove_prefix(bytes);
    };
    if (!layout_) {
      absl::StatusOr<CsvLayout> layout = DetectLayout(text, last, options_, fields_);
      if (NeedsMoreText(layout.status())) return Table{};
      FITD_ASSIGN_OR_RETURN(layout_, std::move(layout));
      FITD_RETURN_IF_ERROR(FindFields());
      advance(layout_->body_offset);
      // Columns that the model does not read can show a decimal comma too.
      if (const auto& [points, commas] = layout_->marks;
          commas.sure > points.sure && (layout_->dialect.separator != ',' || commas.grouped > 0)) {
        open_marks_.commas = commas;
      }
    }
    CsvText rows{text.substr(0, text.size() - std::min(text.size(), kFooterBytes)), line_, last,
                 policy_};
    if (last) rows.text = WithoutFooter(text);
    FITD_ASSIGN_OR_RETURN(CsvRows parsed, ParseCsvRows(rows, *layout_, wanted_));
    if (!last) AddUp(parsed.table, totals_);
    for (const NumberFindings& findings : parsed.findings) open_marks_.Add(findings.marks);
    FITD_RETURN_IF_ERROR(CheckOneMark(open_marks_));
    Table& table = parsed.table;
    if (!repeated_.empty()) {
      FITD_ASSIGN_OR_RETURN(CsvRows again, ParseCsvRows(rows, *layout_, repeated_));
      for (size_t i = 0; i < repeated_.size(); ++i) {
        table.columns.insert(table.columns.begin() + repeated_places_[i],
                             std::move(again.table.columns[i]));
      }
    }
    if (!last) advance(parsed.bytes_read);
    empty_lines_.Append(parsed.empty_lines);
    if (policy_ != RowPolicy::kSkipEmpty) FITD_RETURN_IF_ERROR(empty_lines_.Restore(table));
    return std::move(table);
  }

  std::vector<Warning> warnings() const override {
    if (!layout_) return {};
    std::vector<Warning> warnings = layout_->warnings;
    if (layout_->marks.points.sure == 0)
      WarnOfAssumedPoint(open_marks_, layout_->dialect.separator, warnings);
    empty_lines_.Warn(warnings);
    footer_.Warn(warnings);
    return warnings;
  }

 private:
  void AddUp(const Table& table, ColumnTotals& totals) const {
    for (size_t i = 0; i < wanted_.size(); ++i) {
      if (wanted_[i].type == ColumnType::kNumber)
        totals.Add(wanted_[i].position, wanted_[i].format, table.columns[i].numbers);
    }
  }

  std::string_view WithoutFooter(std::string_view text) {
    footer_ = FindFooter(text, *layout_, options_.footer_lines);
    if (!footer_.totals.empty()) {
      // Any fault will show again.
      const auto above = ParseCsvRows({text.substr(0, footer_.totals_offset), line_, true, policy_},
                                      *layout_, wanted_);
      if (above.ok()) AddUp(above->table, totals_);
      footer_.has_totals = above.ok() && totals_.AreIn(footer_.totals);
    }
    return text.substr(0, footer_.has_totals ? footer_.totals_offset : footer_.offset);
  }

  absl::Status FindFields() {
    FITD_ASSIGN_OR_RETURN(const std::vector<size_t> positions,
                          FindColumns(layout_->names, fields_));
    fields_.resize(positions.size());
    std::vector<bool> is_wanted(layout_->names.size());
    for (size_t i = 0; i < fields_.size(); ++i) {
      if (is_wanted[positions[i]]) repeated_places_.push_back(i);
      (is_wanted[positions[i]] ? repeated_ : wanted_)
          .push_back(
              {.position = positions[i], .type = fields_[i].type, .format = fields_[i].format});
      is_wanted[positions[i]] = true;
    }
    return absl::OkStatus();
  }

  ReadOptions options_;
  std::vector<Field> fields_;
  RowPolicy policy_;
  std::optional<CsvLayout> layout_;
  std::vector<WantedColumn> wanted_;
  // The columns that are asked for a second time, and their places among the fields.
  std::vector<WantedColumn> repeated_;
  std::vector<size_t> repeated_places_;
  size_t line_ = 1;  // Where the text that is left starts.
  DecimalMarkVotes open_marks_;
  EmptyLines empty_lines_;
  ColumnTotals totals_;
  CsvFooter footer_{0};
};

// `text` ends where the rows do. It sets the file's decimal mark in `options`.
absl::StatusOr<Dataset> InferRows(std::string_view text, const CsvLayout& layout,
                                  ReadOptions& options) {
  const ColumnFormat named = options.named_format();
  const bool infers_marks = named.decimal_mark == 0;
  std::vector<WantedColumn> wanted;
  for (size_t position = 0; position < layout.names.size(); ++position) {
    if (!layout.names[position].empty())
      wanted.push_back({position, ColumnType::kNumber, true, named.Or({.decimal_mark = '.'})});
  }
  const CsvText body{text.substr(layout.body_offset),
                     1 + CountLineEnds(text.substr(0, layout.body_offset)), /*whole=*/true};
  GuessFromFirstRows(body, layout, infers_marks && layout.dialect.separator != ',', wanted);
  FITD_ASSIGN_OR_RETURN(CsvRows parsed, ParseCsvRows(body, layout, wanted, BlockBytesFor(body)));
  if (parsed.table.rows == 0 || wanted.empty()) {
    return Error(reason::kEmptyTable, "the file has a header on line {}, but no {}",
                 layout.header_line, wanted.empty() ? "named column" : "rows");
  }

  const auto has_words = [&](size_t i) { return !parsed.findings[i].all_numbers; };
  FITD_RETURN_IF_ERROR(TurnIntoStrings(body, layout, has_words, wanted, parsed.table));
  NumberFormats formats{std::vector<ColumnFormat>(wanted.size()), named.decimal_mark};
  if (infers_marks) {
    FITD_ASSIGN_OR_RETURN(formats, SettleMarks(body, layout, wanted, parsed));
  }
  options.decimal_mark = formats.file_mark;

  Dataset dataset{.rows = parsed.table.rows,
                  .columns = std::vector<InferredColumn>(wanted.size()),
                  .warnings = layout.warnings};
  std::ranges::move(formats.warnings, std::back_inserter(dataset.warnings));
  parsed.empty_lines.Warn(dataset.warnings);
  ParallelFor(wanted.size(), [&](size_t i) {
    const std::string& name = layout.names[wanted[i].position];
    const ColumnFormat format = named.Or(formats.columns[i]);
    Column& values = parsed.table.columns[i];
    dataset.columns[i] = values.type == ColumnType::kCategory
                             ? InferColumn(name, std::move(values), format)
                             : InferredColumn{.name = name,
                                              .values = std::move(values),
                                              .keeps_spelling = parsed.findings[i].plain_integers,
                                              .format = format};
    Evict(dataset.columns[i].values);
  });
  return dataset;
}

bool HasTotals(const Dataset& dataset, const CsvLayout& layout,
               std::span<const std::string> cells) {
  ColumnTotals totals;
  auto column = dataset.columns.begin();
  for (size_t position = 0; position < layout.names.size(); ++position) {
    if (layout.names[position].empty()) continue;
    if (column->type == ColumnType::kNumber)
      totals.Add(position, column->format, column->values.numbers);
    Evict(column->values);
    ++column;
  }
  return totals.AreIn(cells);
}

}  // namespace

absl::StatusOr<Dataset> InferCsv(std::string_view text, ReadOptions& options) {
  FITD_ASSIGN_OR_RETURN(const CsvLayout layout, DetectLayout(text, /*whole=*/true, options));
  CsvFooter footer = FindFooter(text.substr(layout.body_offset), layout, options.footer_lines);
  ReadOptions found = options;
  absl::StatusOr<Dataset> dataset;
  if (!footer.totals.empty()) {
    dataset = InferRows(text.substr(0, layout.body_offset + footer.totals_offset), layout, found);
    footer.has_totals = dataset.ok() && HasTotals(*dataset, layout, footer.totals);
  }
  if (!footer.has_totals)
    dataset =
        InferRows(text.substr(0, layout.body_offset + footer.offset), layout, found = options);
  FITD_RETURN_IF_ERROR(dataset.status());
  footer.Warn(dataset->warnings);
  options = found;
  options.separator = layout.dialect.separator;
  options.header = layout.has_header;
  options.footer_lines = footer.lines + (footer.has_totals ? 1 : 0);
  return dataset;
}

std::unique_ptr<RowParser> MakeCsvParser(ReadOptions options, std::vector<Field> fields,
                                         RowPolicy policy) {
  return std::make_unique<CsvParser>(std::move(options), std::move(fields), policy);
}

}  // namespace fitd
