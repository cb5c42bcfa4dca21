#include "engine/table/table.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <set>

#include "engine/base/mapped_memory.h"
#include "engine/base/wording.h"
#include "engine/table/spelling.h"

namespace fitd {
namespace {

constexpr size_t kAmbiguous = static_cast<size_t>(-1);

class NameIndex {
 public:
  explicit NameIndex(std::span<const std::string> names) : names_(names) {
    exact_.reserve(names.size());
    for (size_t i = 0; i < names.size(); ++i) exact_.emplace(names[i], i);
  }

  bool HasExactly(std::string_view name) const { return exact_.contains(name); }

  // The position, or kAmbiguous if there is no single match.
  size_t Find(std::string_view name) {
    if (const auto found = exact_.find(name); found != exact_.end()) return found->second;
    if (folded_.empty()) {
      for (size_t i = 0; i < names_.size(); ++i) {
        const auto [entry, added] = folded_.emplace(FoldSpelling(names_[i]), i);
        if (!added) entry->second = kAmbiguous;
      }
    }
    const auto found = folded_.find(FoldSpelling(name));
    return found == folded_.end() ? kAmbiguous : found->second;
  }

 private:
  std::span<const std::string> names_;
  absl::flat_hash_map<std::string_view, size_t> exact_;
  absl::flat_hash_map<std::string, size_t> folded_;
};

}  // namespace

bool AreCodesInRange(std::span<const int32_t> codes, size_t levels) {
  bool in_range = true;
  for (const int32_t code : codes) in_range &= static_cast<uint32_t>(code) + 1 <= levels;
  return in_range;
}

Table Slice(const Table& table, size_t begin, size_t end) {
  Table slice{end - begin, table.columns};
  for (Column& column : slice.columns) {
    if (column.type == ColumnType::kNumber) {
      column.numbers = column.numbers.subspan(begin, slice.rows);
    } else {
      column.codes = column.codes.subspan(begin, slice.rows);
    }
  }
  return slice;
}

void Evict(const Column& column) {
  Evict(std::as_bytes(column.numbers));
  Evict(std::as_bytes(column.codes));
  Evict(column.categories.text);
}

absl::StatusOr<size_t> FindColumn(std::span<const std::string> names, std::string_view name) {
  auto found = std::find(names.begin(), names.end(), name);
  const size_t position =
      found != names.end() ? found - names.begin() : NameIndex(names).Find(name);
  if (position != kAmbiguous && !name.empty()) return position;
  return Error(reason::kUnknownColumn, "the table has no column {}; {}", Quote(name),
               Suggest(name, names));
}

absl::StatusOr<std::vector<size_t>> FindColumns(std::span<const std::string> names,
                                                std::span<const Field> fields) {
  std::vector<size_t> positions;
  positions.reserve(fields.size());
  // Most often they come in the same order, with or without others among them.
  for (size_t i = 0; i < names.size() && positions.size() < fields.size(); ++i) {
    if (names[i] == fields[positions.size()].name) positions.push_back(i);
  }
  if (positions.size() == fields.size()) return positions;

  NameIndex index(names);
  positions.assign(fields.size(), kAmbiguous);
  std::vector<const std::string*> taken(names.size());  // By the field of this name.
  // Exact matches go first, so that "x" cannot also stand in for a missing "X".
  for (const bool exact : {true, false}) {
    for (size_t i = 0; i < fields.size(); ++i) {
      if (index.HasExactly(fields[i].name) != exact) continue;
      const size_t position = index.Find(fields[i].name);
      if (position == kAmbiguous ||
          (taken[position] != nullptr && *taken[position] != fields[i].name)) {
        continue;
      }
      positions[i] = position;
      taken[position] = &fields[i].name;
    }
  }
  if (fields.back().is_optional && positions.back() == kAmbiguous) positions.pop_back();
  std::vector<std::string> missing;
  std::set<std::string_view> listed;
  for (size_t i = 0; i < positions.size(); ++i) {
    if (positions[i] == kAmbiguous && listed.insert(fields[i].name).second)
      missing.push_back(fields[i].name);
  }
  if (missing.empty()) return positions;

  std::vector<std::string> others;
  for (size_t i = 0; i < names.size(); ++i) {
    if (taken[i] == nullptr && !names[i].empty()) others.push_back(names[i]);
  }
  return Error(reason::kUnknownColumn, "the rows lack the column{} {}, which this call needs{}",
               missing.size() == 1 ? "" : "s", QuoteAll(missing),
               others.empty() ? ""
                              : fmt::format("; to rename a column to {}, {}", Quote(missing[0]),
                                            Suggest(missing[0], others)));
}

absl::Status CheckColumnNames(std::span<const std::string> names) {
  if (names.size() > kMaxColumns) {
    return Error(reason::kLimitExceeded, "the table has more than {} columns", kMaxColumns);
  }
  // Among a few, looking through them all is quicker than hashing.
  const bool are_few = names.size() <= 32;
  absl::flat_hash_map<std::string_view, size_t> seen(are_few ? 0 : names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    const size_t first = are_few ? std::ranges::find(names, names[i]) - names.begin()
                                 : seen.emplace(names[i], i).first->second;
    if (first != i && !names[i].empty()) {
      return Error(reason::kMalformedFile, "columns {} and {} are both named {}; rename one",
                   first + 1, i + 1, Quote(names[i]));
    }
  }
  return absl::OkStatus();
}

}  // namespace fitd
