// The text is cut into blocks at line ends. A block's line count bounds its rows, so each gets its
// own run of slots in the final columns, and all are parsed at once on the guess that they start at
// the start of a row. A quoted line end makes that guess wrong; it shows when the block before
// stops somewhere else, and the block is then parsed again from there.
#include "engine/table/csv_rows.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "engine/base/buffer.h"
#include "engine/base/parallel.h"
#include "engine/base/wording.h"
#include "engine/table/category_builder.h"
#include "engine/table/csv_cursor.h"
#include "engine/table/date_text.h"
#include "engine/table/number_text.h"
#include "engine/table/short_decimal.h"
#include "engine/table/spelling.h"

namespace fitd {
namespace {

// Where the cells at one position of a row go. With neither array, they are passed over.
struct Sink {
  double* numbers = nullptr;
  int32_t* codes = nullptr;
  uint32_t column = 0;    // Among the wanted ones.
  uint32_t category = 0;  // Among the wanted categories.
  bool tentative = false;
  bool is_date = false;
  char mark = '.';  // That of a bare number.
  ColumnFormat format;
};

struct Block {
  size_t begin;  // It holds the rows that start from here
  size_t end;    // to before here.
  size_t first_line = 0;
  size_t first_slot = 0;

  size_t stop = 0;  // Where the first row that it did not take starts.
  EmptyLines lines;
  bool needs_more = false;
  absl::Status error;
  std::vector<NumberFindings> findings;
  std::vector<CategoryBuilder> categories;  // Codes are the block's own until they are merged.

  size_t rows() const { return lines.rows(); }
};

class BlockParser {
 public:
  BlockParser(const CsvText& source, const CsvLayout& layout, std::span<const Sink> sinks,
              Block& block, size_t start)
      : source_(source),
        layout_(layout),
        sinks_(sinks),
        block_(block),
        cursor_(source.text, start, layout.separator, sinks.size(), source.whole) {
    block.stop = start;
  }

  void Parse() {
    while (block_.stop < block_.end) {
      const bool blank = cursor_.SkipBlankRow();
      if (!blank) ParseRow(block_.first_slot + block_.rows());
      block_.needs_more = cursor_.fault() == CsvFault::kNeedsMore;
      const size_t reach = block_.needs_more ? source_.text.size() : cursor_.offset();
      if (reach - block_.stop > kMaxRowBytes) block_.error = RowTooLongError(Line());
      if (block_.needs_more || !block_.error.ok()) return;
      const size_t begin = std::exchange(block_.stop, cursor_.offset());
      if (!blank) {
        block_.lines.AddRow();
      } else if (sinks_.size() == 1 ||
                 source_.text.substr(begin, block_.stop - begin).find(layout_.separator) !=
                     std::string_view::npos) {
        block_.lines.AddEmptyRow();
      } else {
        block_.lines.AddBlankLine();
      }
    }
  }

 private:
  void ParseRow(size_t slot) {
    size_t cells = 0;
    size_t needed_cells = 0;  // Surplus cells are harmless while they are empty.
    do {
      if (cells >= sinks_.size()) {
        if (!cursor_.NextCell().empty()) needed_cells = cells + 1;
      } else if (const Sink& sink = sinks_[cells]; sink.numbers != nullptr) {
        sink.numbers[slot] =
            sink.is_date ? ParseDateCell(sink, cells) : ParseNumberCell(sink, cells);
      } else if (sink.codes != nullptr) {
        sink.codes[slot] = ParseCategoryCell(sink);
      } else {
        cursor_.NextCell();
      }
      ++cells;
    } while (!cursor_.row_ended());

    // A broken row shifts its cells, so its own fault explains theirs and replaces it.
    if (cursor_.fault() == CsvFault::kNeedsMore) {
      block_.error = absl::OkStatus();
    } else if (cursor_.fault() == CsvFault::kOpenQuote) {
      block_.error = OpenQuoteError(Line());
    } else if (cells < sinks_.size() || needed_cells > 0) {
      block_.error =
          Error(reason::kMalformedFile,
                "line {} has {}, but the header on line {} has {}; {}, or name another --separator "
                "than {}",
                Line(), Count(cells, "cell"), layout_.header_line, sinks_.size(),
                cells < sinks_.size() ? "give every column a cell, empty for a gap"
                                      : "put quotes around a cell that holds the separator",
                Quote({&layout_.separator, 1}));
    }
  }

  double ParseNumberCell(const Sink& sink, size_t position) {
    // Most cells are a bare number, which is parsed without looking for the cell's end first.
    double value = 0;
    const char* begin = cursor_.CellStart();
    if (begin != cursor_.end() && sink.mark != layout_.separator) {
      // Signs follow no pattern, so they are applied here without the parser's branch on them.
      const bool negative = *begin == '-';
      const char* digits = begin + negative;
      const char* stop = ParseShortDecimal(digits, cursor_.end(), sink.mark, value);
      if (stop == nullptr || !cursor_.EndCellAt(stop))
        stop = TakeLongNumber(digits, sink.mark, value);
      if (stop != nullptr) {
        if (sink.tentative) {
          NoteBareNumber({begin, stop}, sink.mark, block_.findings[sink.column]);
        } else if (sink.format.decimal_mark == 0 && stop - digits > 4 && stop[-4] == '.' &&
                   cursor_.fault() == CsvFault::kNone) {
          block_.findings[sink.column].marks.Watch({begin, stop});
        }
        return std::bit_cast<double>(std::bit_cast<uint64_t>(value) | uint64_t{negative} << 63);
      }
    }
    return ParseOtherCell(sink, position);
  }

  // Passes the cell and returns its end, if it is a bare number. These two are kept out of the loop
  // over cells, whose registers they would take.
  [[gnu::noinline]] const char* TakeLongNumber(const char* digits, char mark, double& value) {
    if (digits == cursor_.end() || *digits < '0') return nullptr;
    const auto [stop, error] = fast_float::from_chars_advanced(
        digits, cursor_.end(), value,
        fast_float::parse_options(fast_float::chars_format::general, mark));
    return error == std::errc() && std::isfinite(value) && cursor_.EndCellAt(stop) ? stop : nullptr;
  }

  [[gnu::noinline]] double ParseOtherCell(const Sink& sink, size_t position) {
    const std::string_view cell = cursor_.NextCell();
    if (cell.empty()) return kGap;
    const std::optional<double> parsed = ParseNumberOrGap(cell, sink.format);
    // The rest of an incomplete row is still to come, and 1.250 may yet become 1.2505.
    if (cursor_.fault() != CsvFault::kNone) return kGap;
    NumberFindings& findings = block_.findings[sink.column];
    if (sink.tentative) {
      NoteSpelling(cell, findings);
      findings.marks.Add(cell);
      if (!parsed) findings.all_numbers = false;
    } else if (!parsed && block_.error.ok()) {
      block_.error = NotANumberError(fmt::format("line {}", Line()), layout_.names[position], cell,
                                     sink.format);
    } else if (sink.format.decimal_mark == 0) {
      findings.marks.Watch(cell);
    }
    return parsed.value_or(kGap);
  }

  double ParseDateCell(const Sink& sink, size_t position) {
    const std::string_view cell = cursor_.NextCell();
    const std::optional<double> parsed = ParseDateOrGap(cell, sink.format.date_order);
    if (!parsed && block_.error.ok()) {
      block_.error =
          BadCellError(fmt::format("line {}", Line()),
                       {layout_.names[position], ColumnType::kDatetime, sink.format}, cell);
    }
    return parsed.value_or(kGap);
  }

  static void NoteSpelling(std::string_view cell, NumberFindings& findings) {
    if (HasLeadingZero(cell)) findings.all_numbers = false;
    if (findings.plain_integers) findings.plain_integers = IsPlainInteger(cell);
  }

  // One cell that leaves no doubt of the mark is enough, so most columns soon stop voting.
  static void NoteBareNumber(std::string_view cell, char mark, NumberFindings& findings) {
    NoteSpelling(cell, findings);
    const MarkVotes& votes = mark == '.' ? findings.marks.points : findings.marks.commas;
    if (findings.plain_integers || votes.sure > 0) return;
    if (votes.doubtful == 0 || !HasTwoReadings(cell, mark)) findings.marks.Add(cell);
  }

  int32_t ParseCategoryCell(const Sink& sink) {
    const std::string_view cell = cursor_.NextCell();
    // The rest of an incomplete row is still to come, and may complete a character.
    if (cursor_.fault() != CsvFault::kNone) return kGapCode;
    CategoryBuilder& levels = block_.categories[sink.category];
    const size_t known = levels.levels().size();
    const int32_t code = levels.Intern(cell);
    if (code == static_cast<int32_t>(known) && !IsValidText(cell) && block_.error.ok()) {
      block_.error = InvalidTextError(Line(), cell);
    }
    return code;
  }

  // The line on which the current row starts.
  size_t Line() const {
    return block_.first_line +
           CountLineEnds(source_.text.substr(block_.begin, block_.stop - block_.begin));
  }

  const CsvText& source_;
  const CsvLayout& layout_;
  std::span<const Sink> sinks_;
  Block& block_;
  CsvCursor cursor_;
};

// Cuts the text into blocks, and returns the number of slots that they need.
size_t CutIntoBlocks(const CsvText& source, size_t width, size_t block_bytes,
                     std::vector<Block>& blocks) {
  const std::string_view text = source.text;
  for (size_t begin = 0; begin < text.size(); begin = blocks.back().end) {
    const char* end = std::find_if(text.begin() + std::min(text.size(), begin + block_bytes),
                                   text.end(), CsvCursor::IsLineEnd);
    if (end != text.end() && *end++ == '\r' && end != text.end() && *end == '\n') ++end;
    blocks.push_back({begin, static_cast<size_t>(end - text.begin())});
  }
  std::vector<size_t> lines(blocks.size());
  ParallelFor(blocks.size(), [&](size_t i) {
    lines[i] = CountLineEnds(text.substr(blocks[i].begin, blocks[i].end - blocks[i].begin));
  });
  size_t line = source.first_line;
  size_t slot = 0;
  for (size_t i = 0; i < blocks.size(); ++i) {
    blocks[i].first_line = line;
    blocks[i].first_slot = slot;
    line += lines[i];
    // A row also takes a byte for each cell, which keeps many blank lines from costing memory.
    const size_t unterminated = i + 1 == blocks.size();
    slot += std::min(lines[i] + unterminated, (blocks[i].end - blocks[i].begin) / width + 1);
  }
  return slot;
}

// Closes the holes that blocks with fewer rows than slots left.
void PackNumbers(std::span<const Block> blocks, double* numbers) {
  size_t row = 0;
  for (const Block& block : blocks) {
    if (row != block.first_slot) {
      std::memmove(numbers + row, numbers + block.first_slot, block.rows() * sizeof(double));
    }
    row += block.rows();
  }
}

absl::StatusOr<Column> MergeCategories(std::string_view name, std::span<Block> blocks,
                                       size_t category, std::vector<int32_t> codes) {
  CategoryBuilder merged;
  std::vector<int32_t> merged_codes;
  size_t row = 0;
  for (Block& block : blocks) {
    const CategoryBuilder own = std::move(block.categories[category]);
    merged_codes.assign(own.levels().size(), kGapCode);
    for (size_t i = 0; i < block.rows(); ++i, ++row) {
      const int32_t code = codes[block.first_slot + i];
      if (code != kGapCode && merged_codes[code] == kGapCode) {
        merged_codes[code] = merged.Intern(own.levels()[code]);
      }
      codes[row] = code == kGapCode ? kGapCode : merged_codes[code];
    }
    FITD_RETURN_IF_ERROR(CheckDistinctValues(merged, name));
  }
  codes.resize(row);
  return std::move(merged).Build(std::move(codes));
}

void AddUp(const Block& block, CsvRows& result) {
  result.bytes_read = block.stop;
  result.table.rows += block.rows();
  result.empty_lines.Append(block.lines);
  for (size_t i = 0; i < result.findings.size(); ++i) {
    result.findings[i].all_numbers &= block.findings[i].all_numbers;
    result.findings[i].plain_integers &= block.findings[i].plain_integers;
    result.findings[i].marks.Add(block.findings[i].marks);
  }
}

}  // namespace

absl::StatusOr<CsvRows> ParseCsvRows(const CsvText& rows, const CsvLayout& layout,
                                     std::span<const WantedColumn> wanted, size_t block_bytes) {
  std::vector<Block> blocks;
  const size_t slots = CutIntoBlocks(rows, layout.names.size(), block_bytes, blocks);
  if (slots > kMaxRows) {
    return Error(reason::kLimitExceeded, "the file has more than {} lines", kMaxRows);
  }

  const size_t number_columns = std::count_if(
      wanted.begin(), wanted.end(), [](const auto& column) { return HoldsNumbers(column.type); });
  const auto numbers = std::make_shared<Buffer<double>>(number_columns * slots);
  std::vector<std::vector<int32_t>> codes;
  std::vector<Sink> sinks(layout.names.size());
  for (uint32_t i = 0; i < wanted.size(); ++i) {
    Sink& sink = sinks[wanted[i].position];
    sink = {.column = i,
            .tentative = wanted[i].tentative,
            .is_date = wanted[i].type == ColumnType::kDatetime,
            .mark = wanted[i].format.decimal_mark == ',' ? ',' : '.',
            .format = wanted[i].format};
    if (HoldsNumbers(wanted[i].type)) {
      sink.numbers = numbers->data() + (i - codes.size()) * slots;
    } else {
      sink.category = codes.size();
      sink.codes = codes.emplace_back(slots).data();
    }
  }

  const auto parse = [&](Block& block, size_t start) {
    block = {block.begin, block.end, block.first_line, block.first_slot};
    block.findings.resize(wanted.size());
    block.categories.resize(codes.size());
    BlockParser(rows, layout, sinks, block, start).Parse();
  };
  ParallelFor(blocks.size(), [&](size_t i) { parse(blocks[i], blocks[i].begin); });

  CsvRows result{.findings = std::vector<NumberFindings>(wanted.size())};
  for (size_t i = 0; i < blocks.size(); ++i) {
    if (blocks[i].begin != result.bytes_read) parse(blocks[i], result.bytes_read);
    FITD_RETURN_IF_ERROR(blocks[i].error);
    AddUp(blocks[i], result);
    if (blocks[i].needs_more) blocks.resize(i + 1);
  }

  result.table.columns.resize(wanted.size());
  const size_t columns_per_task = blocks.size() > 1 ? 1 : std::max<size_t>(wanted.size(), 1);
  std::vector<absl::Status> refusals(wanted.size());
  ParallelBlocks(wanted.size(), columns_per_task, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      const Sink& sink = sinks[wanted[i].position];
      if (HoldsNumbers(wanted[i].type)) {
        PackNumbers(blocks, sink.numbers);
        result.table.columns[i] = {.numbers = {sink.numbers, result.table.rows},
                                   .storage = numbers};
      } else {
        absl::StatusOr<Column> merged =
            MergeCategories(layout.names[wanted[i].position], blocks, sink.category,
                            std::move(codes[sink.category]));
        refusals[i] = merged.status();
        if (merged.ok()) result.table.columns[i] = *std::move(merged);
      }
    }
  });
  for (const absl::Status& refusal : refusals) FITD_RETURN_IF_ERROR(refusal);
  return result;
}

}  // namespace fitd
