#include "engine/table/readers/csv_footer.h"

#include <algorithm>
#include <cmath>

#include "engine/base/wording.h"
#include "engine/table/cells.h"
#include "engine/table/number_text.h"
#include "engine/table/quantity_text.h"
#include "engine/table/readers/csv_sample.h"
#include "engine/table/spelling.h"

namespace fitd {
namespace {

struct FooterLine {
  size_t offset;
  std::vector<std::string> cells;  // Empty if it is blank.
  bool is_whole;                   // If not, it is part of a row with a quoted line end.
};

// The lines of the text's end, from the last one upward.
class LinesUpward {
 public:
  LinesUpward(std::string_view text, const CsvLayout& layout)
      : text_(text),
        layout_(layout),
        limit_(text.size() - std::min(text.size(), kFooterBytes)),
        end_(text.size()) {}

  std::optional<FooterLine> Next() {
    if (end_ == 0) return std::nullopt;
    size_t stop = end_;
    if (text_[stop - 1] == '\n') --stop;
    if (stop > 0 && text_[stop - 1] == '\r') --stop;
    const size_t before = stop <= limit_ ? std::string_view::npos
                                         : text_.substr(limit_, stop - limit_).find_last_of("\r\n");
    if (before == std::string_view::npos && limit_ > 0) return std::nullopt;
    end_ = before == std::string_view::npos ? 0 : limit_ + before + 1;
    const std::string_view text = text_.substr(end_, stop - end_);
    FooterLine line{end_, {}, std::ranges::count(text, '"') % 2 == 0};
    CsvCursor cursor(text, 0, layout_.dialect, layout_.names.size(), /*whole=*/true);
    if (cursor.SkipBlankRow()) return line;
    do {
      line.cells.emplace_back(cursor.NextCell());
    } while (!cursor.row_ended());
    return line;
  }

 private:
  std::string_view text_;
  const CsvLayout& layout_;
  size_t limit_;
  size_t end_;
};

// Words that do not fill a row. Where spaces separate, a note may have any number of cells.
bool MayBeNote(const FooterLine& line, size_t width) {
  const bool is_padded = std::all_of(line.cells.begin() + 1, line.cells.end(),
                                     [](const std::string& cell) { return cell.empty(); });
  const bool has_words = std::ranges::any_of(line.cells, [](const std::string& cell) {
    return cell.find(' ') != std::string::npos || cell.ends_with(':');
  });
  return line.is_whole && !line.cells[0].empty() && !IsValueCell(line.cells[0]) &&
         (line.cells.size() == width ? is_padded && has_words
                                     : std::ranges::none_of(line.cells, IsValueCell) || has_words);
}

// Such a line is a note even right below the rows.
bool IsMarkedAsNote(std::string_view cell) {
  const std::string text = FoldSpelling(cell);
  return std::ranges::any_of(
             std::initializer_list<std::string_view>{"# ", "* ",
                                                     "source:", "sources:", "note:", "notes:", "©"},
             [&](std::string_view mark) { return text.starts_with(mark); }) ||
         (text.starts_with('(') && (text.ends_with(" rows)") || text.ends_with(" rows affected)")));
}

bool IsTotalWord(const std::string& cell) {
  const std::string word = FoldSpelling(std::string_view(cell).substr(0, cell.find(':')));
  return std::ranges::count(
             std::initializer_list<std::string_view>{"total", "totals", "grand total", "sum", "all",
                                                     "summe", "gesamt", "totaal", "totale", "合计",
                                                     "合計"},
             word) > 0;
}

double MagnitudeOf(std::string_view cell) {
  const std::string_view number = SplitQuantity(cell).number;
  return std::abs(
      ParseWrittenNumber(number, '.').value_or(ParseWrittenNumber(number, ',').value_or(0)));
}

// A row of totals has a word for it, or else no label at all and a number far above the rows before
// it. This spares nearly all files the adding up.
bool MayBeTotals(const FooterLine& last, LinesUpward above) {
  if (std::ranges::any_of(last.cells, IsTotalWord)) return true;
  const auto is_label = [](const std::string& cell) {
    return !cell.empty() && !SplitQuantity(cell).has_number();
  };
  if (std::ranges::count(last.cells, "") == 0 || std::ranges::any_of(last.cells, is_label))
    return false;
  std::vector<double> largest(last.cells.size());
  for (int count = 0; count < 20; ++count) {
    const std::optional<FooterLine> line = above.Next();
    for (size_t i = 0; line && i < std::min(largest.size(), line->cells.size()); ++i)
      largest[i] = std::max(largest[i], MagnitudeOf(line->cells[i]));
  }
  for (size_t i = 0; i < largest.size(); ++i) {
    if (largest[i] > 0 && MagnitudeOf(last.cells[i]) > 2.5 * largest[i]) return true;
  }
  return false;
}

}  // namespace

void ColumnTotals::Add(size_t position, const ColumnFormat& format,
                       std::span<const double> numbers) {
  Total& total = totals_.try_emplace(position, Total{format}).first->second;
  for (const double value : numbers) {
    total.sum += std::isnan(value) ? 0 : value;
    total.values += std::isnan(value) || value == 0 ? 0 : 1;
  }
}

bool ColumnTotals::AreIn(std::span<const std::string> cells) const {
  const bool is_labelled = std::ranges::any_of(cells, IsTotalWord);
  size_t evidence = 0;
  for (const auto& [position, total] : totals_) {
    const double value =
        ParseCell(cells[position], ColumnType::kNumber, total.format).value_or(kMissing);
    // The rows may have been rounded after they were added up.
    if (total.values >= 2 && std::abs(value - total.sum) < 2e-4 * std::abs(total.sum))
      evidence += total.values;
  }
  return evidence >= (is_labelled ? 2 : 8);
}

void CsvFooter::Warn(std::vector<Warning>& warnings) const {
  if (has_totals)
    warnings.push_back(
        {"TOTALS_SKIPPED", "the last row holds the totals of those above it, and was skipped"});
  if (first_note.empty()) return;
  warnings.push_back({"NOTES_SKIPPED", fmt::format("{} below the table, from {} on, {} taken as "
                                                   "notes; if not, give `options.footer_lines=0`",
                                                   Count(lines, "line"), Quote(first_note),
                                                   lines == 1 ? "was" : "were")});
}

CsvFooter FindFooter(std::string_view text, const CsvLayout& layout, std::optional<size_t> lines) {
  const size_t width = layout.names.size();
  CsvFooter footer{text.size()};
  LinesUpward upward(text, layout);
  if (lines || width < 2) {
    for (std::optional<FooterLine> line;
         footer.lines < lines.value_or(0) && (line = upward.Next());) {
      footer.offset = line->offset;
      footer.lines += line->cells.empty() ? 0 : 1;
    }
    return footer;
  }
  // Lines that may be notes are so once a blank line or a marked one stands above them.
  CsvFooter pending = footer;
  std::optional<FooterLine> line;
  while ((line = upward.Next()) && (line->cells.empty() || MayBeNote(*line, width))) {
    if (!line->cells.empty())
      pending = {line->offset, pending.lines + 1,
                 IsValidText(line->cells[0]) ? line->cells[0] : "?"};
    if (line->cells.empty() || IsMarkedAsNote(line->cells[0])) footer = pending;
  }
  // With no row above them, they are the rows.
  if (!line) return {text.size()};
  if (pending.lines == footer.lines && line->is_whole && line->cells.size() == width &&
      MayBeTotals(*line, upward)) {
    footer.totals = std::move(line->cells);
    footer.totals_offset = line->offset;
  }
  return footer;
}

}  // namespace fitd
