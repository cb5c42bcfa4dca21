#include "engine/table/file_reader.h"

#include "engine/table/arrays.h"
#include "engine/table/csv_file.h"
#include "engine/table/json_file.h"
#include "engine/table/json_splitter.h"

namespace fitd {
namespace {

constexpr size_t kSignatureBytes = 8;

absl::Status CheckIsText(std::string_view start) {
  static constexpr std::pair<std::string_view, std::string_view> kSignatures[] = {
      {"PK\x03\x04", "an Excel workbook or a ZIP archive"},
      {"\xD0\xCF\x11\xE0", "an Excel workbook"},
      {"PAR1\x15", "a Parquet file"},
      {"ARROW1", "an Arrow or Feather file"},
      {"\x28\xB5\x2F\xFD", "a Zstandard archive"},
      {"\xFD\x37zXZ", "an xz archive"},
      {"%PDF-", "a PDF document"}};
  for (const auto& [signature, kind] : kSignatures) {
    if (start.starts_with(signature)) {
      return Error(reason::kMalformedFile,
                   "the file is {}; save it as CSV or JSON, gzipped if you like", kind);
    }
  }
  return absl::OkStatus();
}

// Empty while `text`, the file's start, is too short to tell.
absl::StatusOr<std::optional<bool>> ReadsAsJson(std::string_view text, bool whole,
                                                const ReadOptions& options) {
  const std::optional<bool> is_json = IsJson(text, whole);
  if (is_json != true || options.separator == 0) return is_json;
  return Error(reason::kInvalidRequest,
               "the file is JSON, which has no separator; leave out --separator, or if it is CSV, "
               "put its first name in quotes");
}

}  // namespace

absl::StatusOr<std::string_view> TextDecoder::Decode(std::string_view bytes, bool last) {
  if (!started_) {
    if (!head_.empty() || bytes.size() < kSignatureBytes) bytes = head_ += bytes;
    if (bytes.size() < kSignatureBytes && !last) return std::string_view();
    started_ = true;
    FITD_RETURN_IF_ERROR(CheckIsText(bytes));
    if (bytes.starts_with(kGzipSignature)) gunzip_.emplace();
    if (!encoding_.empty()) {
      FITD_ASSIGN_OR_RETURN(transcoder_, Transcoder::Open(encoding_));
    }
  }
  if (gunzip_) {
    unpacked_.clear();
    FITD_RETURN_IF_ERROR(gunzip_->Append(bytes, last, unpacked_));
    bytes = unpacked_;
  }
  if (!transcoder_) return bytes;
  transcoded_.clear();
  FITD_RETURN_IF_ERROR(transcoder_->Append(bytes, last, transcoded_));
  return transcoded_;
}

absl::StatusOr<Dataset> InferFile(std::string_view bytes, ReadOptions& options) {
  TextDecoder decoder(options.encoding);
  FITD_ASSIGN_OR_RETURN(const std::string_view text, decoder.Decode(bytes, /*last=*/true));
  FITD_ASSIGN_OR_RETURN(const std::optional<bool> is_json,
                        ReadsAsJson(text, /*whole=*/true, options));
  const ColumnFormat named = options.named_format();
  FITD_ASSIGN_OR_RETURN(Dataset dataset,
                        *is_json ? InferJson(text, options) : InferCsv(text, options));
  dataset.named_format = named;
  dataset.reread = RereadOf(bytes, options);
  return dataset;
}

absl::StatusOr<Table> ReadFile(std::string_view bytes, const ReadOptions& options,
                               std::span<const Field> fields) {
  return FileStream(options, {fields.begin(), fields.end()}).Add(bytes, /*last=*/true);
}

Dataset::Reread RereadOf(std::string_view bytes, ReadOptions options,
                         std::shared_ptr<const void> storage) {
  options.decimal_mark = 0;
  options.date_order = DateOrder::kUnknown;
  return [bytes, options, storage = std::move(storage)](
             std::span<const Field> fields, EmptyRows empty_rows, std::vector<Warning>& warnings) {
    FileStream file(options, {fields.begin(), fields.end()}, empty_rows);
    absl::StatusOr<Table> table = file.Add(bytes, /*last=*/true);
    warnings = file.warnings();
    return table;
  };
}

FileStream::FileStream(ReadOptions options, std::vector<Field> fields, EmptyRows empty_rows)
    : options_(std::move(options)),
      fields_(std::move(fields)),
      empty_rows_(empty_rows),
      decoder_(options_.encoding) {
  for (Field& field : fields_) field.format = options_.named_format().Or(field.format);
}

absl::StatusOr<Table> FileStream::Add(std::string_view bytes, bool last) {
  FITD_ASSIGN_OR_RETURN(std::string_view text, decoder_.Decode(bytes, last));
  if (last && pending_.empty()) return Parse(text, last);
  pending_ += text;
  if (!last && pending_.size() < retry_at_) return Table{};
  std::string_view rest = pending_;
  FITD_ASSIGN_OR_RETURN(Table table, Parse(rest, last));
  pending_.erase(0, pending_.size() - rest.size());
  // Doubling keeps the work linear when one row arrives in many small pieces.
  retry_at_ = 2 * pending_.size();
  return table;
}

absl::StatusOr<Table> FileStream::Parse(std::string_view& text, bool last) {
  if (!parser_) {
    FITD_ASSIGN_OR_RETURN(const std::optional<bool> is_json, ReadsAsJson(text, last, options_));
    if (!is_json) return Table{};
    parser_ = *is_json ? MakeJsonParser(fields_) : MakeCsvParser(options_, fields_, empty_rows_);
  }
  FITD_ASSIGN_OR_RETURN(Table table, parser_->Parse(text, last));
  for (size_t i = 0; i < table.columns.size(); ++i) {
    if (fields_[i].type != ColumnType::kArray) continue;
    FITD_ASSIGN_OR_RETURN(table.columns[i],
                          ParseArrays(table.columns[i], fields_[i].name, rows_ + 1));
  }
  rows_ += table.rows;
  return table;
}

std::vector<Warning> FileStream::warnings() const {
  return parser_ ? parser_->warnings() : std::vector<Warning>();
}

}  // namespace fitd
