#include "engine/table/file_reader.h"

#include "engine/base/parallel.h"
#include "engine/base/wording.h"
#include "engine/table/csv_cursor.h"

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

}  // namespace

absl::StatusOr<Dataset> InferFile(std::string_view bytes, ReadOptions& options) {
  std::string transcoded;
  std::string_view text = bytes;
  if (!options.encoding.empty()) {
    FITD_ASSIGN_OR_RETURN(Transcoder transcoder, Transcoder::Open(options.encoding));
    FITD_RETURN_IF_ERROR(transcoder.Append(bytes, /*last=*/true, transcoded));
    text = transcoded;
  }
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

  Dataset dataset{
      .rows = parsed.table.rows,
      .columns = std::vector<InferredColumn>(wanted.size()),
      .warnings = ReadingWarnings(layout, parsed.inner_blank_rows),
      .reread = [bytes, options](auto fields) { return ReadFile(bytes, options, fields); }};
  ParallelFor(wanted.size(), [&](size_t i) {
    const std::string& name = layout.names[wanted[i].position];
    Column& values = parsed.table.columns[i];
    dataset.columns[i] = values.type == ColumnType::kCategory
                             ? InferColumn(name, std::move(values), layout.decimal_mark)
                             : InferredColumn{name, ColumnType::kNumber, std::move(values),
                                              parsed.findings[i].plain_integers};
  });
  return dataset;
}

absl::StatusOr<Table> ReadFile(std::string_view bytes, const ReadOptions& options,
                               std::span<const Field> fields) {
  return FileStream(options, {fields.begin(), fields.end()}).Add(bytes, /*last=*/true);
}

FileStream::FileStream(ReadOptions options, std::vector<Field> fields)
    : options_(std::move(options)), fields_(std::move(fields)) {}

absl::StatusOr<Table> FileStream::Add(std::string_view bytes, bool last) {
  if (options_.encoding.empty()) {
    if (last && pending_.empty()) return Parse(bytes, last);
    pending_ += bytes;
  } else {
    if (!transcoder_) {
      FITD_ASSIGN_OR_RETURN(transcoder_, Transcoder::Open(options_.encoding));
    }
    FITD_RETURN_IF_ERROR(transcoder_->Append(bytes, last, pending_));
  }
  if (!last && pending_.size() < retry_at_) return Table{};
  std::string_view rest = pending_;
  FITD_ASSIGN_OR_RETURN(Table table, Parse(rest, last));
  pending_.erase(0, pending_.size() - rest.size());
  // Doubling keeps the work linear when one row arrives in many small pieces.
  retry_at_ = 2 * pending_.size();
  return table;
}

// Parses the complete rows of `text`, and leaves the rest in it.
absl::StatusOr<Table> FileStream::Parse(std::string_view& text, bool last) {
  const auto advance = [&](size_t bytes) {
    line_ += CountLineEnds(text.substr(0, bytes));
    text.remove_prefix(bytes);
  };
  if (!layout_) {
    absl::StatusOr<CsvLayout> layout = DetectLayout(text, last, options_);
    if (NeedsMoreText(layout.status())) return Table{};
    FITD_ASSIGN_OR_RETURN(layout_, std::move(layout));
    FITD_ASSIGN_OR_RETURN(const std::vector<size_t> positions,
                          FindColumns(layout_->names, fields_));
    for (size_t i = 0; i < fields_.size(); ++i) wanted_.push_back({positions[i], fields_[i].type});
    advance(layout_->body_offset);
  }
  FITD_ASSIGN_OR_RETURN(CsvRows parsed, ParseCsvRows({text, line_, last}, *layout_, wanted_));
  if (!last) advance(parsed.bytes_read);
  if (parsed.table.rows > 0) inner_blank_rows_ += std::exchange(trailing_blank_rows_, 0);
  inner_blank_rows_ += parsed.inner_blank_rows;
  trailing_blank_rows_ += parsed.trailing_blank_rows;
  return std::move(parsed.table);
}

std::vector<Warning> FileStream::warnings() const {
  return layout_ ? ReadingWarnings(*layout_, inner_blank_rows_) : std::vector<Warning>();
}

}  // namespace fitd
