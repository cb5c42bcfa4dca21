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

absl::Status ArrowReader::Start() {
  FITD_RETURN_IF_ERROR(CheckGrowth(static_cast<double>(stated_rows_)));
  channel_.Send(wanted_.size());
  for (const auto [position, as_numbers] : wanted_) {
    channel_.Send(position);
    channel_.Send(as_numbers ? 1 : 0);
  }
  return absl::OkStatus();
}

absl::Status ArrowReader::InternStrings(const std::string& name, const Strings& strings,
                                        Sink& sink) const {
  if (!std::ranges::is_sorted(strings.ends) || strings.ends.back() != strings.text.size())
    return Damaged("a column is incomplete");
  const StringList cells{strings.text, strings.ends};
  for (size_t row = 0; row < cells.size(); ++row) {
    FITD_ASSIGN_OR_RETURN(sink.codes.emplace_back(),
                          InternCell(cells[row], rows_ + row + 1, name, sink.categories));
  }
  Evict(std::as_bytes(std::span(sink.codes)));
  return CheckDistinctValues(sink.categories, name);
}

absl::StatusOr<size_t> ArrowReader::ReadBatch(std::span<Sink> sinks) {
  FITD_ASSIGN_OR_RETURN(const arrow_pipe::Tag tag, NextMessage());
  if (tag == arrow_pipe::kEnd) return 0;
  const size_t rows = channel_.Receive(kMaxCellsInBatch / sinks.size());
  if (rows == 0) return Damaged("a batch is incomplete");
  std::vector<Strings> strings(sinks.size());
  for (size_t i = 0; i < sinks.size(); ++i) {
    FITD_RETURN_IF_ERROR(CheckGrowth(static_cast<double>(rows_ + rows)));
    if (!wanted_[i].as_numbers) {
      strings[i].ends.resize(rows);
      channel_.ReceiveArray<uint64_t>(strings[i].ends);
      strings[i].text = channel_.ReceiveText<SpillString>();
      text_bytes_ += strings[i].text.size();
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
    if (!wanted_[i].as_numbers)
      results[i] = InternStrings(names_[wanted_[i].position], strings[i], sinks[i]);
  });
  for (const absl::Status& result : results) FITD_RETURN_IF_ERROR(result);
  return rows;
}

}  // namespace fitd
