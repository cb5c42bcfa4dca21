// The text is cut into blocks at line ends. A block's line count bounds its rows, so each gets its
// own run of slots in the final columns, and a batch of blocks is parsed at once on the guess that
// they start at the start of a row. A quoted line end makes that guess wrong; it shows when the
// block before stops somewhere else, and the block is then parsed again from there. Only one batch
// of the text and of the columns has to be in memory.
#include "engine/table/readers/csv_rows.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <set>

#include "engine/base/mapped_memory.h"
#include "engine/base/parallel.h"
#include "engine/base/wording.h"
#include "engine/table/category_builder.h"
#include "engine/table/cells.h"
#include "engine/table/number_text.h"
#include "engine/table/readers/csv_cursor.h"
#include "engine/table/readers/short_decimal.h"
#include "engine/table/row_errors.h"
#include "engine/table/spelling.h"

namespace fitd {
namespace {

// Bounds the memory that short rows of a wide table take in one block.
constexpr size_t kMaxRaggedCells = size_t{1} << 20;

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
  size_t slots = 0;
  size_t first_slot = 0;

  size_t stop = 0;  // Where the first row that it did not take starts.
  EmptyLines lines;
  bool needs_more = false;
  std::vector<RowError> bad_rows;  // Counted from its own first row.
  absl::Status error;              // One that no later row can be read past.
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
        cursor_(source.text, start, layout.dialect, sinks.size(), source.whole),
        counted_{block.begin, block.first_line} {
    block.stop = start;
  }

  void Parse() {
    const size_t most_bad_rows = RowErrors(source_.policy).limit();
    while (block_.stop < block_.end && block_.bad_rows.size() < most_bad_rows) {
      const bool blank = cursor_.SkipBlankRow();
      const bool is_header = !blank && SkipRepeatedHeader();
      if (!blank && !is_header && block_.rows() == block_.slots) {
        block_.error =
            Error(reason::kLimitExceeded, "{}: too many rows lack most of their cells", Place());
        return;
      }
      if (!blank && !is_header) ParseRow(block_.first_slot + block_.rows());
      block_.needs_more = cursor_.fault() == CsvFault::kNeedsMore;
      const size_t reach = block_.needs_more ? source_.text.size() : cursor_.offset();
      if (reach - block_.stop > kMaxRowBytes) block_.error = RowTooLongError(Line());
      if (block_.needs_more || !block_.error.ok()) return;
      if (!row_error_.ok())
        block_.bad_rows.push_back({block_.rows(), Place(), std::exchange(row_error_, {})});
      const size_t begin = std::exchange(block_.stop, cursor_.offset());
      if (is_header) {
        block_.lines.AddRepeatedHeader();
      } else if (!blank) {
        block_.lines.AddRow();
      } else if (sinks_.size() == 1 ||
                 HasSeparator(source_.text.substr(begin, block_.stop - begin))) {
        block_.lines.AddEmptyRow();
      } else {
        block_.lines.AddBlankLine();
      }
    }
  }

 private:
  bool HasSeparator(std::string_view blank_line) const {
    return layout_.dialect.separator != ' ' &&
           blank_line.find(layout_.dialect.separator) != std::string_view::npos;
  }

  // Files that were joined end to end may each bring a byte order mark.
  bool SkipRepeatedHeader() {
    const std::string& header = layout_.header_text;
    std::string_view rest = source_.text.substr(block_.stop);
    if (header.empty() || (rest[0] != header[0] && rest[0] != kByteOrderMark[0])) return false;
    if (rest.starts_with(kByteOrderMark)) rest.remove_prefix(kByteOrderMark.size());
    return rest.starts_with(header) &&
           (rest.size() == header.size() || CsvCursor::IsLineEnd(rest[header.size()])) &&
           cursor_.EndCellAt(rest.begin() + header.size());
  }

  void ParseRow(size_t slot) {
    size_t cells = 0;
    size_t needed_cells = 0;  // Surplus cells are harmless while they are empty.
    do {
      if (cells >= sinks_.size()) {
        if (!cursor_.NextCell().empty()) needed_cells = cells + 1;
      } else if (const Sink& sink = sinks_[cells]; sink.numbers != nullptr) {
        sink.numbers[slot] = sink.is_date
                                 ? ValueOf(cursor_.NextCell(), ColumnType::kDatetime, sink, cells)
                                 : ParseNumberCell(sink, cells);
      } else if (sink.codes != nullptr) {
        sink.codes[slot] = ParseCategoryCell(sink);
      } else {
        cursor_.NextCell();
      }
      ++cells;
    } while (!cursor_.row_ended());

    if (cursor_.fault() == CsvFault::kOpenQuote) block_.error = OpenQuoteError(Line());
    if (cursor_.fault() == CsvFault::kNone && (cells < sinks_.size() || needed_cells > 0))
      RefuseRaggedRow(slot, cells);
  }

  // Its cells may have shifted, so this fault explains any of theirs and replaces it.
  [[gnu::noinline]] void RefuseRaggedRow(size_t slot, size_t cells) {
    for (const Sink& sink : sinks_.subspan(std::min(cells, sinks_.size()))) {
      if (sink.numbers != nullptr) sink.numbers[slot] = kMissing;
      if (sink.codes != nullptr) sink.codes[slot] = kMissingCode;
    }
    row_error_ = Error(
        reason::kMalformedFile,
        "{} has {}, but the {} on line {} has {}; {}, or name another `options.separator` than {}",
        Place(), Count(cells, "cell"), layout_.has_header ? "header" : "first row",
        layout_.header_line, sinks_.size(),
        cells < sinks_.size() ? "give every column a cell, empty for a missing value, or skip "
                                "notes at the end with `options.footer_lines`"
                              : "put quotes around a cell that holds the separator",
        Quote({&layout_.dialect.separator, 1}));
  }

  double ParseNumberCell(const Sink& sink, size_t position) {
    // Most cells are a bare number, which is parsed without looking for the cell's end first.
    double value = 0;
    const char* begin = cursor_.CellStart();
    if (begin != cursor_.end() && sink.mark != layout_.dialect.separator) {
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
    if (cell.empty()) return kMissing;
    // The rest of an incomplete row is still to come, and 1.250 may yet become 1.2505.
    if (cursor_.fault() != CsvFault::kNone) return kMissing;
    NumberFindings& findings = block_.findings[sink.column];
    if (!sink.tentative) {
      if (sink.format.decimal_mark == 0) findings.marks.Watch(cell);
      return ValueOf(cell, ColumnType::kNumber, sink, position);
    }
    // Whether brackets or a unit belong to a number depends on all cells, so that is left to
    // inference.
    const std::optional<double> parsed = ParseBareNumber(cell, sink.format);
    NoteSpelling(cell, findings);
    findings.marks.Add(cell);
    if (!parsed && findings.all_numbers) findings.all_numbers = IsMissingMarker(cell);
    return parsed.value_or(kMissing);
  }

  double ValueOf(std::string_view cell, ColumnType type, const Sink& sink, size_t position) {
    const std::optional<double> parsed = ParseCell(cell, type, sink.format);
    if (!parsed && row_error_.ok())
      row_error_ = BadCellError(Place(), {layout_.names[position], type, sink.format}, cell);
    return parsed.value_or(kMissing);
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
    if (cursor_.fault() != CsvFault::kNone) return kMissingCode;
    CategoryBuilder& categories = block_.categories[sink.category];
    const size_t known = categories.categories().size();
    const int32_t code = categories.Intern(cell);
    if (code == static_cast<int32_t>(known) && !IsValidText(cell))
      invalid_.emplace(sink.category, code);
    if (invalid_.empty() || !invalid_.contains({sink.category, code})) return code;
    if (row_error_.ok()) row_error_ = InvalidTextError(Place(), cell);
    return kMissingCode;
  }

  // The line on which the current row starts.
  size_t Line() {
    counted_.line +=
        CountLineEnds(source_.text.substr(counted_.offset, block_.stop - counted_.offset));
    counted_.offset = block_.stop;
    return counted_.line;
  }
  std::string Place() { return fmt::format("line {}", Line()); }

  const CsvText& source_;
  const CsvLayout& layout_;
  std::span<const Sink> sinks_;
  Block& block_;
  CsvCursor cursor_;
  struct {
    size_t offset;
    size_t line;
  } counted_;
  absl::Status row_error_;
  std::set<std::pair<uint32_t, int32_t>> invalid_;  // Columns and codes of text that is not UTF-8.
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
    Evict(text.substr(begin, blocks.back().end - begin));
  }
  std::vector<size_t> lines(blocks.size());
  ParallelFor(blocks.size(), [&](size_t i) {
    const std::string_view own = text.substr(blocks[i].begin, blocks[i].end - blocks[i].begin);
    lines[i] = CountLineEnds(own);
    Evict(own);
  });

  const size_t ragged_rows =
      std::min(RowErrors(source.policy).limit(), kMaxRaggedCells / width + 1);
  size_t line = source.first_line;
  size_t slots = 0;
  for (size_t i = 0; i < blocks.size(); ++i) {
    blocks[i].first_line = std::exchange(line, line + lines[i]);
    // A row also takes a byte for each cell, which keeps many blank lines from costing memory. Each
    // ragged one may be shorter.
    const size_t unterminated = i + 1 == blocks.size();
    blocks[i].slots = std::min(lines[i] + unterminated,
                               (blocks[i].end - blocks[i].begin) / width + ragged_rows + 1);
    slots += blocks[i].slots;
  }
  return slots;
}

// Enough to keep every thread busy; but each block has findings for every column.
size_t BlocksPerBatch(size_t columns) {
  constexpr size_t kMaxBlocks = 64;
  constexpr size_t kMaxFindings = size_t{1} << 16;
  const auto threads = static_cast<size_t>(ThreadCount());
  return std::clamp<size_t>(std::min(4 * threads, kMaxFindings / (columns + 1)), 2, kMaxBlocks);
}

// The wanted columns as they fill, batch by batch.
class ColumnFiller {
 public:
  ColumnFiller(const CsvText& source, const CsvLayout& layout, std::span<const WantedColumn> wanted,
               size_t slots)
      : source_(source),
        layout_(layout),
        wanted_(wanted),
        categories_(std::ranges::count(
            wanted, false, [](const auto& column) { return HoldsNumbers(column.type); })),
        number_count_((wanted.size() - categories_.size()) * slots),
        code_count_(categories_.size() * slots),
        sinks_(layout.names.size()),
        result_{.findings = std::vector<NumberFindings>(wanted.size())} {
    for (uint32_t i = 0, categories = 0; i < wanted.size(); ++i) {
      Sink& sink = sinks_[wanted[i].position];
      sink = {.column = i,
              .tentative = wanted[i].tentative,
              .is_date = wanted[i].type == ColumnType::kDatetime,
              .mark = wanted[i].format.decimal_mark == ',' ? ',' : '.',
              .format = wanted[i].format};
      if (HoldsNumbers(wanted[i].type)) {
        sink.numbers = numbers_.get() + (i - categories) * slots;
      } else {
        sink.category = categories++;
        sink.codes = codes_.get() + sink.category * slots;
      }
    }
  }

  // Returns false if it ends in a row whose rest is still to come.
  absl::StatusOr<bool> AddBatch(std::span<Block> batch) {
    size_t slot = result_.table.rows;
    for (Block& block : batch) block.first_slot = std::exchange(slot, slot + block.slots);
    ParallelFor(batch.size(), [&](size_t i) { Parse(batch[i], batch[i].begin); });
    for (size_t i = 0; i < batch.size(); ++i) {
      if (batch[i].begin != result_.bytes_read) Parse(batch[i], result_.bytes_read);
      for (RowError& error : batch[i].bad_rows) {
        error.row += result_.table.rows;
        FITD_RETURN_IF_ERROR(errors_.Add(std::move(error)));
      }
      if (!batch[i].error.ok()) FITD_RETURN_IF_ERROR(errors_.Check());
      FITD_RETURN_IF_ERROR(batch[i].error);
      AddUp(batch[i]);
      if (batch[i].needs_more) batch = batch.first(i + 1);
    }
    FITD_RETURN_IF_ERROR(errors_.Check());
    const size_t columns_per_task = batch.size() > 1 ? 1 : std::max<size_t>(wanted_.size(), 1);
    ParallelBlocks(wanted_.size(), columns_per_task, [&](size_t begin, size_t end) {
      for (const WantedColumn& column : wanted_.subspan(begin, end - begin)) {
        const Sink& sink = sinks_[column.position];
        HoldsNumbers(column.type) ? PackNumbers(batch, sink) : MergeCategories(batch, sink);
      }
    });
    for (const WantedColumn& column : wanted_) {
      if (HoldsNumbers(column.type)) continue;
      FITD_RETURN_IF_ERROR(CheckDistinctValues(categories_[sinks_[column.position].category],
                                               layout_.names[column.position]));
    }
    Evict(source_.text.substr(batch.front().begin, batch.back().end - batch.front().begin));
    Evict(std::as_bytes(std::span(numbers_.get(), number_count_)));
    Evict(std::as_bytes(std::span(codes_.get(), code_count_)));
    return !batch.back().needs_more;
  }

  absl::StatusOr<CsvRows> Finish() && {
    FITD_RETURN_IF_ERROR(errors_.MoveTo(result_.table));
    const size_t rows = result_.table.rows;
    result_.table.columns.reserve(wanted_.size());
    for (const WantedColumn& column : wanted_) {
      const Sink& sink = sinks_[column.position];
      result_.table.columns.push_back(
          HoldsNumbers(column.type)
              ? Column{.numbers = {sink.numbers, rows}, .storage = numbers_}
              : std::move(categories_[sink.category]).Build({sink.codes, rows}, codes_));
    }
    return std::move(result_);
  }

 private:
  void Parse(Block& block, size_t start) const {
    block = {block.begin, block.end, block.first_line, block.slots, block.first_slot};
    block.findings.resize(wanted_.size());
    block.categories.resize(categories_.size());
    BlockParser(source_, layout_, sinks_, block, start).Parse();
  }

  void AddUp(const Block& block) {
    result_.bytes_read = block.stop;
    result_.table.rows += block.rows();
    result_.empty_lines.Append(block.lines);
    for (size_t i = 0; i < wanted_.size(); ++i) {
      result_.findings[i].all_numbers &= block.findings[i].all_numbers;
      result_.findings[i].plain_integers &= block.findings[i].plain_integers;
      result_.findings[i].marks.Add(block.findings[i].marks);
    }
  }

  // These two close the holes that blocks with fewer rows than slots left.
  static void PackNumbers(std::span<const Block> batch, const Sink& sink) {
    size_t row = batch.front().first_slot;
    for (const Block& block : batch) {
      if (row != block.first_slot) {
        std::memmove(sink.numbers + row, sink.numbers + block.first_slot,
                     block.rows() * sizeof(double));
      }
      row += block.rows();
    }
  }

  void MergeCategories(std::span<Block> batch, const Sink& sink) {
    CategoryBuilder& merged = categories_[sink.category];
    std::vector<int32_t> merged_codes;
    size_t row = batch.front().first_slot;
    for (Block& block : batch) {
      const CategoryBuilder own = std::move(block.categories[sink.category]);
      merged_codes.assign(own.categories().size(), kMissingCode);
      for (size_t i = 0; i < block.rows(); ++i, ++row) {
        const int32_t code = sink.codes[block.first_slot + i];
        if (code != kMissingCode && merged_codes[code] == kMissingCode) {
          merged_codes[code] = merged.Intern(own.categories()[code]);
        }
        sink.codes[row] = code == kMissingCode ? kMissingCode : merged_codes[code];
      }
    }
  }

  const CsvText& source_;
  const CsvLayout& layout_;
  const std::span<const WantedColumn> wanted_;
  std::vector<CategoryBuilder> categories_;  // For each wanted category.
  const size_t number_count_;
  const size_t code_count_;
  const std::shared_ptr<double[]> numbers_ = MakeSpillArray<double>(number_count_);
  const std::shared_ptr<int32_t[]> codes_ = MakeSpillArray<int32_t>(code_count_);
  std::vector<Sink> sinks_;
  RowErrors errors_{source_.policy};
  CsvRows result_;
};

}  // namespace

absl::StatusOr<CsvRows> ParseCsvRows(const CsvText& rows, const CsvLayout& layout,
                                     std::span<const WantedColumn> wanted, size_t block_bytes) {
  std::vector<Block> blocks;
  const size_t slots = CutIntoBlocks(rows, layout.names.size(), block_bytes, blocks);
  if (slots > kMaxRows) {
    return Error(reason::kLimitExceeded, "the file has more than {} lines", kMaxRows);
  }
  ColumnFiller columns(rows, layout, wanted, slots);
  const size_t batch_size = BlocksPerBatch(wanted.size());
  for (size_t first = 0; first < blocks.size(); first += batch_size) {
    const auto batch =
        std::span(blocks).subspan(first, std::min(batch_size, blocks.size() - first));
    FITD_ASSIGN_OR_RETURN(const bool goes_on, columns.AddBatch(batch));
    if (!goes_on) break;
    for (Block& done : batch) done = {};
  }
  return std::move(columns).Finish();
}

}  // namespace fitd
