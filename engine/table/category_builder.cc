#include "engine/table/category_builder.h"

#include <absl/container/flat_hash_map.h>
#include <absl/hash/hash.h>
#include <absl/strings/string_view.h>

#include <cmath>
#include <utility>

#include "engine/base/wording.h"
#include "engine/table/number_text.h"

namespace fitd {
namespace {

// Debian's Abseil hands a std::string_view to the slower std::hash.
uint32_t HashOf(std::string_view category) {
  return absl::Hash<absl::string_view>()({category.data(), category.size()});
}

}  // namespace

inline size_t CategoryBuilder::Probe(std::string_view category, uint32_t hash) const {
  const size_t mask = slots_.size() - 1;
  for (size_t at = hash & mask;; at = (at + 1) & mask) {
    const Slot slot = slots_[at];
    if (slot.code == kMissingCode || (slot.hash == hash && categories()[slot.code] == category))
      return at;
  }
}

void CategoryBuilder::Grow() {
  const SpillVector<Slot> old =
      std::exchange(slots_, SpillVector<Slot>(std::max<size_t>(16, 2 * slots_.size())));
  const size_t mask = slots_.size() - 1;
  for (const Slot slot : old) {
    if (slot.code == kMissingCode) continue;
    size_t at = slot.hash & mask;
    while (slots_[at].code != kMissingCode) at = (at + 1) & mask;
    slots_[at] = slot;
  }
}

int32_t CategoryBuilder::Intern(std::string_view category) {
  if (category.empty()) return kMissingCode;
  if (2 * ends_.size() >= slots_.size()) Grow();
  const uint32_t hash = HashOf(category);
  Slot& slot = slots_[Probe(category, hash)];
  if (slot.code == kMissingCode) {
    slot = {hash, static_cast<int32_t>(ends_.size())};
    ends_.push_back((text_ += category).size());
  }
  return slot.code;
}

int32_t CategoryBuilder::Find(std::string_view category) const {
  return slots_.empty() ? kMissingCode : slots_[Probe(category, HashOf(category))].code;
}

absl::Status CheckDistinctValues(const CategoryBuilder& builder, std::string_view column) {
  if (builder.categories().size() <= kMaxDistinctValues) return absl::OkStatus();
  return Error(reason::kLimitExceeded,
               "the column {} has more than {} different values that are not numbers; remove it, "
               "or use fewer rows",
               Quote(column), kMaxDistinctValues);
}

Column CategoryBuilder::Build(std::span<const int32_t> codes,
                              std::shared_ptr<const void> owner) && {
  struct Storage {
    std::shared_ptr<const void> owner_of_codes;
    SpillString text;
    SpillVector<uint64_t> ends;
  };
  const auto storage =
      std::make_shared<Storage>(Storage{std::move(owner), std::move(text_), std::move(ends_)});
  return {.type = ColumnType::kCategory,
          .codes = codes,
          .categories = {storage->text, storage->ends},
          .storage = storage};
}

Column NumbersAsCategory(std::span<const double> numbers) {
  CategoryBuilder builder;
  absl::flat_hash_map<double, int32_t> known;
  SpillVector<int32_t> codes(numbers.size(), kMissingCode);
  for (size_t row = 0; row < numbers.size(); ++row) {
    if (std::isnan(numbers[row])) continue;
    const auto [entry, added] = known.try_emplace(numbers[row]);
    if (added) entry->second = builder.Intern(FormatNumber(numbers[row]));
    codes[row] = entry->second;
  }
  Column column = std::move(builder).Build(std::move(codes));
  column.spelled_by_fitd = true;
  return column;
}

}  // namespace fitd
