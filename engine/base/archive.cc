#include "engine/base/archive.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "engine/base/wording.h"

namespace fitd {
namespace {

static_assert(std::endian::native == std::endian::little, "archives are stored little-endian");

constexpr size_t kAlignment = 8;

struct EntryHeader {
  uint32_t type;
  uint32_t name_bytes;
  uint64_t data_bytes;
};

size_t Padding(size_t size) { return (kAlignment - size % kAlignment) % kAlignment; }

// Moves `size` bytes and their padding from the front of `rest` to `taken`.
bool Take(std::string_view& rest, uint64_t size, std::string_view& taken) {
  if (size > rest.size() || Padding(size) > rest.size() - size) return false;
  taken = rest.substr(0, size);
  rest.remove_prefix(size + Padding(size));
  return true;
}

template <typename T>
bool TakeValue(std::string_view& rest, T& value) {
  std::string_view bytes;
  if (!Take(rest, sizeof(T), bytes)) return false;
  std::memcpy(&value, bytes.data(), bytes.size());
  return true;
}

}  // namespace

struct ArchiveWriter::Entry {
  std::string name;
  uint32_t type;
  std::string owned;
  std::string_view borrowed;
};

ArchiveWriter::ArchiveWriter() : entries_(std::make_shared<std::vector<Entry>>()) {}

ArchiveWriter ArchiveWriter::Section(std::string_view name) const {
  ArchiveWriter section = *this;
  section.prefix_.append(name).push_back('/');
  return section;
}

void ArchiveWriter::Add(std::string_view name, uint32_t type, std::string_view bytes, bool copy) {
  Entry& entry = entries_->emplace_back(Entry{prefix_ + std::string(name), type});
  if (copy) {
    entry.owned = bytes;
  } else {
    entry.borrowed = bytes;
  }
}

void ArchiveWriter::PutStrings(std::string_view name, std::span<const std::string> strings) {
  std::string text;
  std::vector<uint64_t> ends;
  for (const std::string& string : strings) ends.push_back((text += string).size());
  ArchiveWriter section = Section(name);
  section.PutText("text", text);
  section.Put("ends", ends);
}

absl::Status ArchiveWriter::WriteTo(absl::FunctionRef<absl::Status(std::string_view)> sink) const {
  const auto write_padded = [&](std::string_view bytes) {
    static constexpr char kZeros[kAlignment] = {};
    FITD_RETURN_IF_ERROR(sink(bytes));
    return sink({kZeros, Padding(bytes.size())});
  };
  const uint64_t count = entries_->size();
  FITD_RETURN_IF_ERROR(sink(AsBytes(std::span(&count, 1))));
  for (const Entry& entry : *entries_) {
    const std::string_view data = entry.borrowed.empty() ? entry.owned : entry.borrowed;
    const EntryHeader header{entry.type, static_cast<uint32_t>(entry.name.size()), data.size()};
    FITD_RETURN_IF_ERROR(sink(AsBytes(std::span(&header, 1))));
    FITD_RETURN_IF_ERROR(write_padded(entry.name));
    FITD_RETURN_IF_ERROR(write_padded(data));
  }
  return absl::OkStatus();
}

std::string ArchiveWriter::Bytes() const {
  std::string bytes;
  WriteTo([&](std::string_view piece) {
    bytes += piece;
    return absl::OkStatus();
  }).IgnoreError();
  return bytes;
}

ArchiveReader::ArchiveReader(std::shared_ptr<const Index> index, std::string prefix)
    : index_(std::move(index)), prefix_(std::move(prefix)) {}

absl::StatusOr<ArchiveReader> ArchiveReader::Open(std::string_view bytes) {
  const auto damaged = [] { return Error(reason::kDamagedFile, "the list of arrays is damaged"); };
  uint64_t count = 0;
  if (!TakeValue(bytes, count)) return damaged();
  auto index = std::make_shared<Index>();
  for (uint64_t i = 0; i < count; ++i) {
    EntryHeader header{};
    std::string_view name;
    std::string_view data;
    if (!TakeValue(bytes, header) || !Take(bytes, header.name_bytes, name) ||
        !Take(bytes, header.data_bytes, data) ||
        !index->emplace(name, Entry{header.type, data}).second) {
      return damaged();
    }
  }
  if (!bytes.empty()) return damaged();
  return ArchiveReader(std::move(index), "");
}

ArchiveReader ArchiveReader::Section(std::string_view name) const {
  return {index_, fmt::format("{}{}/", prefix_, name)};
}

bool ArchiveReader::Has(std::string_view name) const {
  return index_->contains(prefix_ + std::string(name));
}

absl::StatusOr<std::string_view> ArchiveReader::Find(std::string_view name, uint32_t type,
                                                     size_t width) const {
  const auto found = index_->find(prefix_ + std::string(name));
  if (found == index_->end()) return Damaged(name, "is missing");
  const Entry& entry = found->second;
  if (entry.type != type || entry.bytes.size() % width != 0) {
    return Damaged(name, "has the wrong type");
  }
  return entry.bytes;
}

absl::StatusOr<std::vector<double>> ArchiveReader::GetFinite(std::string_view name,
                                                             size_t size) const {
  FITD_ASSIGN_OR_RETURN(const std::span<const double> values, Get<double>(name, size));
  if (!std::all_of(values.begin(), values.end(), [](double v) { return std::isfinite(v); })) {
    return Damaged(name, "holds a number that is not finite");
  }
  return std::vector<double>(values.begin(), values.end());
}

absl::StatusOr<std::string_view> ArchiveReader::GetText(std::string_view name) const {
  return Find(name, kArchiveType<char>, 1);
}

absl::StatusOr<std::vector<std::string>> ArchiveReader::GetStrings(std::string_view name) const {
  const ArchiveReader section = Section(name);
  FITD_ASSIGN_OR_RETURN(const std::string_view text, section.GetText("text"));
  FITD_ASSIGN_OR_RETURN(const std::span<const uint64_t> ends, section.Get<uint64_t>("ends"));
  std::vector<std::string> strings;
  uint64_t begin = 0;
  for (const uint64_t end : ends) {
    if (end < begin || end > text.size()) return section.Damaged("ends", "is out of range");
    strings.emplace_back(text.substr(begin, end - begin));
    begin = end;
  }
  return strings;
}

absl::Status ArchiveReader::Damaged(std::string_view name, std::string_view problem) const {
  return Error(reason::kDamagedFile, "the array {} {}", Quote(prefix_ + std::string(name)),
               problem);
}

}  // namespace fitd
