#include "engine/table/readers/arrow_reader.h"

#include <algorithm>

#include "engine/base/cancellation.h"
#include "engine/base/mapped_memory.h"
#include "engine/base/parallel.h"
#include "engine/base/wording.h"
#include "engine/table/spelling.h"

namespace fitd {
namespace {

// Runs and dictionaries shrink a real table up to some hundred times, counting 8 bytes for each
// cell.
constexpr size_t kFreelyDecodedBytes = size_t{256} << 20;
constexpr size_t kMaxDecodedGrowth = 1000;
constexpr size_t kMaxCellsInBatch = size_t{1} << 24;

}  // namespace

absl::Status UnsupportedColumn(std::string_view name, std::string_view type) {
  return Error(reason::kMalformedFile,
               "the column {} has the type {}, which is not supported: a cell must be a single "
               "value, or a list of numbers; flatten the column, or leave it out",
               Quote(name), Quote(type));
}

absl::StatusOr<int32_t> InternCell(std::string_view cell, size_t row, std::string_view column,
                                   CategoryBuilder& categories) {
  const size_t known = categories.categories().size();
  const int32_t code = categories.Intern(Trim(cell));
  if (categories.categories().size() == known || IsValidText(cell)) return code;
  return Error(reason::kMalformedValue,
               "row {}, column {}: {} holds a NUL character, or is not UTF-8 text", row,
               Quote(column), Quote(cell));
}

ArrowReader::ArrowReader(std::string_view bytes)
    : bytes_(bytes), channel_(helper_.socket(), ThrowIfCancelled) {}

absl::Status ArrowReader::Damaged(std::string_view cause) const {
  return Error(reason::kMalformedFile,
               "the {} file is damaged or truncated ({}); copy or save it again", format(), cause);
}

absl::StatusOr<arrow_pipe::Tag> ArrowReader::NextMessage() {
  for (;;) {
    ThrowIfCancelled();
    const auto tag = static_cast<arrow_pipe::Tag>(channel_.Receive(arrow_pipe::kTooLarge));
    if (!channel_.ok()) break;
    if (tag == arrow_pipe::kDamaged) return Damaged("Arrow says " + Quote(channel_.ReceiveText()));
    if (tag == arrow_pipe::kTooLarge) {
      return Error(reason::kLimitExceeded,
                   "one page or record batch of the {} file takes more than {} MiB to unpack; "
                   "unless the file is damaged, save it with smaller ones",
                   format(), arrow_pipe::kMemoryLimitBytes >> 20);
    }
    if (tag != arrow_pipe::kWantsBytes) return tag;
    const std::string_view rest = bytes_.substr(channel_.Receive(bytes_.size()));
    const std::string_view piece = rest.substr(0, channel_.Receive(rest.size()));
    channel_.SendArray<char>(piece);
    Evict(piece);
  }
  if (helper_.Wait() <= 0) return Damaged("it ended the process that read it");
  return Error(reason::kUnsupportedFormat,
               "the program {} does not start, or is of another release; {}", arrow_pipe::kProgram,
               arrow_pipe::kHowToInstall);
}

absl::Status ArrowReader::ReadSchema() {
  if (helper_.start_error() == ENOENT) {
    return Error(reason::kUnsupportedFormat,
                 "the file is {}, and the machine that reads it lacks the program {}; save the "
                 "file as CSV or JSON, or on that machine {}",
                 format(), arrow_pipe::kProgram, arrow_pipe::kHowToInstall);
  }
  if (errno = helper_.start_error(); errno != 0) return SystemError("start", arrow_pipe::kProgram);
  channel_.Send(bytes_.size());
  FITD_ASSIGN_OR_RETURN(const arrow_pipe::Tag tag, NextMessage());
  stated_rows_ = channel_.Receive();
  const size_t columns = std::min(channel_.Receive(), kMaxColumns + 1);
  while (names_.size() < columns) {
    std::string& name = names_.emplace_back(Trim(channel_.ReceiveText()));
    if (!IsValidText(name)) return Damaged("a column's name is not text");
    if (name.starts_with("__index_level_")) name.clear();
    kinds_.push_back(static_cast<arrow_pipe::Kind>(channel_.Receive(arrow_pipe::kUnsupported)));
    type_names_.push_back(channel_.ReceiveText());
  }
  if (tag != arrow_pipe::kSchema || !channel_.ok()) return Damaged("it has no schema");
  return CheckColumnNames(names_);
}

absl::Status ArrowReader::CheckGrowth(double rows) const {
  if (rows > kMaxRows)
    return Error(reason::kLimitExceeded, "the file has more than {} rows", kMaxRows);
  if (rows * sizeof(double) * wanted_.size() + text_bytes_ <=
      std::max(kFreelyDecodedBytes, kMaxDecodedGrowth * bytes_.size()))
    return absl::OkStatus();
  return Error(reason::kLimitExceeded,
               "the {} file expands to more than {} times its size; save it without compression or "
               "dictionaries, or as CSV",
               format(), kMaxDecodedGrowth);
}

absl::Status ArrowReader::Select(std::vector<Wanted> wanted) {
  wanted_ = std::move(wanted);
  for (const auto [position, as_numbers] : wanted_) {
    if (kinds_[position] == arrow_pipe::kUnsupported)
      return UnsupportedColumn(names_[position], type_names_[position]);
  }
  FITD_RETURN_IF_ERROR(CheckGrowth(static_cast<double>(stated_rows_)));
  channel_.Send(wanted_.size());
  for (const auto [position, as_numbers] : wanted_) {
    channel_.Send(position);
    channel_.Send(as_numbers ? 1 : 0);
  }
  return absl::OkStatus();
}

absl::Status ArrowReader::InternStrings(const std::string& name, Sink& sink) const {
  if (!std::ranges::is_sorted(sink.ends) || sink.ends.back() != sink.text.size())
    return Damaged("a column is incomplete");
  const StringList cells{sink.text, sink.ends};
  for (size_t row = 0; row < cells.size(); ++row) {
    FITD_ASSIGN_OR_RETURN(sink.codes.emplace_back(),
                          InternCell(cells[row], rows_ + row + 1, name, sink.categories));
  }
  Evict(std::as_bytes(std::span(sink.codes)));
  return CheckDistinctValues(sink.categories, name);
}

absl::Status ArrowReader::ReceiveBatch(size_t rows, std::span<Sink> sinks) {
  if (rows == 0) return Damaged("a batch is incomplete");
  for (size_t i = 0; i < sinks.size(); ++i) {
    FITD_RETURN_IF_ERROR(CheckGrowth(static_cast<double>(rows_ + rows)));
    if (!wanted_[i].as_numbers) {
      sinks[i].ends.resize(rows);
      channel_.ReceiveArray<uint64_t>(sinks[i].ends);
      sinks[i].text = channel_.ReceiveText<SpillString>();
      text_bytes_ += sinks[i].text.size();
      continue;
    }
    SpillVector<double>& numbers = sinks[i].numbers;
    numbers.resize(numbers.size() + rows);
    channel_.ReceiveArray(std::span(numbers).last(rows));
    Evict(std::as_bytes(std::span(numbers).last(rows)));
  }
  if (!channel_.ok()) return Damaged("a batch is incomplete");
  std::vector<absl::Status> results(sinks.size());
  ParallelFor(sinks.size(), [&](size_t i) {
    if (!wanted_[i].as_numbers) results[i] = InternStrings(names_[wanted_[i].position], sinks[i]);
  });
  for (const absl::Status& result : results) FITD_RETURN_IF_ERROR(result);
  rows_ += rows;
  return absl::OkStatus();
}

absl::StatusOr<Table> ArrowReader::Read(bool all) {
  std::vector<Sink> sinks(wanted_.size());
  for (size_t i = 0; i < sinks.size() && all; ++i) {
    wanted_[i].as_numbers ? sinks[i].numbers.reserve(stated_rows_)
                          : sinks[i].codes.reserve(stated_rows_);
  }
  const size_t first_row = rows_;
  while (!at_end_ && (all || rows_ == first_row)) {
    FITD_ASSIGN_OR_RETURN(const arrow_pipe::Tag tag, NextMessage());
    at_end_ = tag == arrow_pipe::kEnd;
    if (!at_end_)
      FITD_RETURN_IF_ERROR(ReceiveBatch(channel_.Receive(kMaxCellsInBatch / sinks.size()), sinks));
  }
  Table table{rows_ - first_row};
  for (size_t i = 0; i < sinks.size(); ++i) {
    Column& column = table.columns.emplace_back(
        wanted_[i].as_numbers ? NumberColumn(std::move(sinks[i].numbers))
                              : std::move(sinks[i].categories).Build(std::move(sinks[i].codes)));
    column.spelled_by_fitd =
        !wanted_[i].as_numbers && kinds_[wanted_[i].position] == arrow_pipe::kNumber;
  }
  return table;
}

}  // namespace fitd
