#include "engine/table/readers/file_reader.h"

#include <absl/strings/ascii.h>

#include "engine/base/parallel.h"
#include "engine/base/wording.h"
#include "engine/table/conversion.h"
#include "engine/table/date_text.h"
#include "engine/table/readers/arrow_file.h"
#include "engine/table/readers/csv_file.h"
#include "engine/table/readers/json_file.h"
#include "engine/table/readers/json_splitter.h"
#include "engine/table/type_inference.h"

namespace fitd {
namespace {

// Empty while `text`, the file's start, is too short to tell.
absl::StatusOr<std::optional<bool>> ReadsAsJson(std::string_view text, bool whole,
                                                const ReadOptions& options) {
  const std::optional<bool> is_json = IsJson(text, whole);
  if (is_json != true || options.separator == 0) return is_json;
  return Error(
      reason::kInvalidRequest,
      "the file is JSON, which has no separator; leave out `options.separator`, or if it is CSV, "
      "put its first name in quotes");
}

absl::StatusOr<Dataset> InferText(std::string_view bytes, ReadOptions& options) {
  TextDecoder decoder(options.encoding);
  FITD_ASSIGN_OR_RETURN(const std::string_view text, decoder.DecodeAll(bytes));
  FITD_ASSIGN_OR_RETURN(const std::optional<bool> is_json,
                        ReadsAsJson(text, /*whole=*/true, options));
  FITD_ASSIGN_OR_RETURN(Dataset dataset,
                        *is_json ? InferJson(text, options) : InferCsv(text, options));
  ParallelFor(dataset.columns.size(), [&](size_t i) {
    InferFromNumbers(dataset.columns[i]);
    Evict(dataset.columns[i].values);
  });
  return dataset;
}

}  // namespace

absl::StatusOr<ReadOptions> ParseReadOptions(const WrittenReadOptions& given) {
  const std::string& separator = given.separator;
  const bool usable =
      separator.size() == 1 && (separator == "\t" || separator == " " ||
                                (absl::ascii_ispunct(separator[0]) &&
                                 separator.find_first_of("\".+-") == std::string::npos));
  if (!separator.empty() && !usable) {
    return Error(
        reason::kInvalidRequest,
        "the separator must be a tab, a space, or one punctuation mark that is no part of a number "
        "and no quote, not {}",
        Quote(separator));
  }
  const std::string& mark = given.decimal_mark;
  if (!mark.empty() && mark != "." && mark != ",") {
    return Error(reason::kInvalidRequest, R"(the decimal mark must be "." or ",", not {})",
                 Quote(mark));
  }
  const DateOrder order = DateOrderNamed(given.date_order);
  if (order == DateOrder::kUnknown && !given.date_order.empty()) {
    return Error(reason::kInvalidRequest, R"(the date order must be "dmy" or "mdy", not {})",
                 Quote(given.date_order));
  }
  if (given.footer_lines > kMaxFooterLines)
    return Error(reason::kLimitExceeded, "a footer may have at most {} lines", kMaxFooterLines);
  return ReadOptions{separator[0], mark[0],      given.encoding,
                     order,        given.header, given.footer_lines};
}

absl::StatusOr<Dataset> InferFile(std::string_view bytes, ReadOptions& options) {
  const ColumnFormat named = options.named_format();
  FITD_ASSIGN_OR_RETURN(
      Dataset dataset, IsArrowFile(bytes) ? InferArrow(bytes, options) : InferText(bytes, options));
  dataset.named_format = named;
  dataset.reread = RereadOf(bytes, options);
  return dataset;
}

absl::StatusOr<Table> ReadFile(std::string_view bytes, const ReadOptions& options,
                               std::span<const Field> fields) {
  return FileStream(options, {fields.begin(), fields.end()}).ReadAll(bytes);
}

Dataset::Reread RereadOf(std::string_view bytes, ReadOptions options,
                         std::shared_ptr<const void> storage) {
  options.decimal_mark = 0;
  options.date_order = DateOrder::kUnknown;
  return [bytes, options, storage = std::move(storage)](
             std::span<const Field> fields, RowPolicy policy, std::vector<Warning>& warnings) {
    FileStream file(options, {fields.begin(), fields.end()}, policy);
    absl::StatusOr<Table> table = file.ReadAll(bytes);
    warnings = file.warnings();
    return table;
  };
}

FileStream::FileStream(ReadOptions options, std::vector<Field> fields, RowPolicy policy)
    : options_(std::move(options)),
      fields_(std::move(fields)),
      policy_(policy),
      decoder_(options_.encoding) {
  for (Field& field : fields_) field.format = options_.named_format().Or(field.format);
}

absl::Status FileStream::Add(std::string_view bytes, bool last, Take take) {
  if (!has_started_) {
    if (!head_.empty() || bytes.size() < kSignatureBytes) bytes = head_ += bytes;
    if (bytes.size() < kSignatureBytes && !last) return absl::OkStatus();
    has_started_ = true;
    if (IsArrowFile(bytes)) arrow_file_.emplace();
  }
  if (!arrow_file_) return AddText(bytes, last, take);
  FITD_RETURN_IF_ERROR(arrow_file_->Append(bytes));
  if (!last) return absl::OkStatus();
  FITD_ASSIGN_OR_RETURN(const std::string_view whole, arrow_file_->Finish());
  return ReadArrow(whole, options_, fields_, policy_, /*all_at_once=*/false, take);
}

absl::Status FileStream::AddText(std::string_view bytes, bool last, Take take) {
  const auto parse = [&](bool is_end) {
    std::string_view rest = pending_;
    FITD_ASSIGN_OR_RETURN(const Table table, Parse(rest, is_end));
    pending_.erase(0, pending_.size() - rest.size());
    // Doubling keeps the work linear when one row arrives in many small pieces.
    retry_at_ = 2 * pending_.size();
    return is_end || table.rows > 0 ? take(table, is_end) : absl::OkStatus();
  };
  // Each piece is parsed when the next has come, so that the end goes with the last one.
  bool has_chunk_pending = false;
  FITD_RETURN_IF_ERROR(decoder_.Decode(bytes, last, [&](std::string_view text) {
    if (text.empty()) return absl::OkStatus();
    if (std::exchange(has_chunk_pending, true) && pending_.size() >= retry_at_)
      FITD_RETURN_IF_ERROR(parse(/*is_end=*/false));
    pending_ += text;
    return absl::OkStatus();
  }));
  return last || pending_.size() >= retry_at_ ? parse(last) : absl::OkStatus();
}

absl::StatusOr<Table> FileStream::ReadAll(std::string_view bytes) {
  if (IsArrowFile(bytes)) {
    Table all;
    FITD_RETURN_IF_ERROR(ReadArrow(bytes, options_, fields_, policy_, /*all_at_once=*/true,
                                   [&](Table table, bool /*last*/) {
                                     all = std::move(table);
                                     return absl::OkStatus();
                                   }));
    return all;
  }
  FITD_ASSIGN_OR_RETURN(std::string_view text, decoder_.DecodeAll(bytes));
  return Parse(text, /*last=*/true);
}

absl::StatusOr<Table> FileStream::Parse(std::string_view& text, bool last) {
  if (!parser_) {
    FITD_ASSIGN_OR_RETURN(const std::optional<bool> is_json, ReadsAsJson(text, last, options_));
    if (!is_json) return Table{};
    parser_ =
        *is_json ? MakeJsonParser(fields_, policy_) : MakeCsvParser(options_, fields_, policy_);
  }
  FITD_ASSIGN_OR_RETURN(Table table, parser_->Parse(text, last));
  FITD_RETURN_IF_ERROR(FinishParsedTable(fields_, policy_, rows_ + 1, table));
  rows_ += table.rows;
  return table;
}

std::vector<Warning> FileStream::warnings() const {
  return parser_ ? parser_->warnings() : std::vector<Warning>();
}

}  // namespace fitd
