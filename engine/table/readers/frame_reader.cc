#include "engine/table/readers/frame_reader.h"

#include <algorithm>
#include <cstring>

#include "engine/base/mapped_memory.h"
#include "engine/base/parallel.h"
#include "engine/base/wording.h"
#include "engine/table/readers/arrow_column.h"
#include "engine/table/spelling.h"

namespace fitd {
namespace {

// The bits of a value, for those of Arrow's formats that a frame may have; else 0.
size_t BitsOf(std::string_view format) {
  if (format == "b") return 1;
  if (format == "f") return 32;
  const bool is_ticks =
      format.size() >= 3 && std::string_view("smun").find(format[2]) != std::string_view::npos &&
      (format.starts_with("ts") || format.starts_with("tD") || format == "ttu" || format == "tdm");
  return format == "g" || format == "l" || format == "L" || is_ticks ? 64 : 0;
}

class FrameReader final : public BatchReader {
 public:
  explicit FrameReader(std::string_view bytes) : rest_(bytes.substr(kFrameSignature.size())) {}

  absl::Status ReadSchema() override {
    if (TakeNumber() > kFrameVersion)
      return Error(reason::kNewerFormat, "the data frame is from a newer client; upgrade fitd");
    is_positional_ = TakeNumber() != 0;
    const uint64_t rows = TakeNumber();
    if (rows > kMaxRows)
      return Error(reason::kLimitExceeded, "the data frame has more than {} rows", kMaxRows);
    for (uint64_t left = std::min(TakeNumber(), kMaxColumns + 1); left > 0 && is_whole_; --left) {
      if (!IsValidText(names_.emplace_back(Trim(TakeBytes())))) return Damaged();
      const std::string& format = type_names_.emplace_back(TakeBytes());
      kinds_.push_back(format == "string"     ? arrow_pipe::kString
                       : format == "category" ? arrow_pipe::kDictionary
                       : format == "json"     ? arrow_pipe::kList
                       : BitsOf(format) > 0   ? KindOf({.format = format.c_str()})
                                              : arrow_pipe::kUnsupported);
    }
    // Every cell takes a bit at least.
    const size_t columns = kinds_.size() - std::ranges::count(kinds_, arrow_pipe::kUnsupported);
    if (!is_whole_ || rows * columns / 8 > rest_.size()) return Damaged();
    stated_rows_ = rows;
    return CheckColumnNames(names_);
  }

  absl::StatusOr<std::vector<size_t>> Find(std::span<const Field> fields) const override {
    // A column that is kept as well as read is asked for twice.
    std::vector<std::string> distinct;
    for (const Field& field : fields) {
      if (is_positional_ && !field.is_optional && std::ranges::count(distinct, field.name) == 0)
        distinct.push_back(field.name);
    }
    const auto by_name = FindColumns(names_, fields);
    if (!is_positional_ || by_name.ok()) return by_name;
    if (distinct.size() == names_.size()) return FindColumns(distinct, fields);
    return Error(reason::kUnknownColumn,
                 "the array has {} columns without names, but {} are needed: {}", names_.size(),
                 distinct.size(), QuoteAll(distinct));
  }

 private:
  using Buffers = std::array<std::string_view, 3>;

  static absl::Status Damaged() {
    return Error(reason::kMalformedFile, "the data frame is damaged or truncated");
  }

  std::string_view Take(uint64_t size) {
    is_whole_ &= size <= rest_.size();
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  uint64_t TakeNumber() {
    uint64_t number = 0;
    Take(sizeof(number)).copy(reinterpret_cast<char*>(&number), sizeof(number));
    return number;
  }
  std::string_view TakeBytes() { return Take(TakeNumber()); }

  absl::StatusOr<size_t> ReadBatch(std::span<Sink> sinks) override {
    const std::string_view start = rest_;
    const uint64_t rows = TakeNumber();
    std::vector<Buffers> columns(rows == 0 ? 0 : names_.size());
    for (Buffers& buffers : columns) std::ranges::generate(buffers, [&] { return TakeBytes(); });
    if (!is_whole_ || rows > stated_rows_ - rows_ ||
        (rows == 0 && (rows_ < stated_rows_ || !rest_.empty())))
      return Damaged();
    std::vector<absl::Status> results(rows == 0 ? 0 : sinks.size());
    ParallelFor(results.size(), [&](size_t i) {
      const size_t position = wanted_[i].position;
      results[i] = BitsOf(type_names_[position]) > 0
                       ? AddValues(wanted_[i], rows, columns[position], sinks[i])
                       : AddStrings(names_[position], rows, columns[position], sinks[i]);
      results[i].Update(CheckDistinctValues(sinks[i].categories, names_[position]));
    });
    for (const absl::Status& result : results) FITD_RETURN_IF_ERROR(result);
    Evict(start.substr(0, start.size() - rest_.size()));
    return rows;
  }

  absl::Status AddValues(Wanted wanted, size_t rows, const Buffers& buffers, Sink& sink) const {
    const auto [validity, values, unused] = buffers;
    const std::string& format = type_names_[wanted.position];
    if (values.size() != BlockCount(rows * BitsOf(format), 8) ||
        (!validity.empty() && validity.size() != BlockCount(rows, 8)))
      return Damaged();
    std::array<const void*, 2> starts = {validity.empty() ? nullptr : validity.begin(),
                                         values.begin()};
    const ArrowSchema schema{.format = format.c_str()};
    const ArrowArray array{.null_count = validity.empty() ? 0 : -1, .buffers = starts.data()};
    const ArrowColumn cells(schema, array);
    if (wanted.as_numbers) {
      sink.numbers.resize(sink.numbers.size() + rows);
      cells.ReadNumbers(0, std::span(sink.numbers).last(rows));
      Evict(std::as_bytes(std::span(sink.numbers).last(rows)));
      return absl::OkStatus();
    }
    std::string text;
    for (size_t row = 0; row < rows; ++row) {
      text.clear();
      cells.AppendText(static_cast<int64_t>(row), text);
      sink.codes.push_back(sink.categories.Intern(text));
    }
    return absl::OkStatus();
  }

  absl::Status AddStrings(const std::string& name, size_t rows, const Buffers& buffers,
                          Sink& sink) const {
    const auto [stored_codes, stored_ends, text] = buffers;
    if (stored_codes.size() != rows * sizeof(int32_t)) return Damaged();
    std::vector<uint64_t> ends(stored_ends.size() / sizeof(uint64_t));
    stored_ends.copy(reinterpret_cast<char*>(ends.data()), ends.size() * sizeof(uint64_t));
    if (!std::ranges::is_sorted(ends) || (!ends.empty() && ends.back() > text.size()))
      return Damaged();
    const StringList strings{text, ends};
    // Categories are numbered as the rows first have them.
    std::vector<std::optional<int32_t>> interned(ends.size());
    for (size_t row = 0; row < rows; ++row) {
      int32_t code = 0;
      std::memcpy(&code, &stored_codes[row * sizeof(code)], sizeof(code));
      if (code >= std::ssize(ends)) return Damaged();
      if (code >= 0 && !interned[code]) {
        FITD_ASSIGN_OR_RETURN(interned[code],
                              InternCell(strings[code], rows_ + row + 1, name, sink.categories));
      }
      sink.codes.push_back(code < 0 ? kMissingCode : *interned[code]);
    }
    Evict(std::as_bytes(std::span(sink.codes).last(rows)));
    return absl::OkStatus();
  }

  std::string_view rest_;
  bool is_whole_ = true;
  bool is_positional_ = false;
};

}  // namespace

std::unique_ptr<BatchReader> MakeFrameReader(std::string_view bytes) {
  return std::make_unique<FrameReader>(bytes);
}

}  // namespace fitd
