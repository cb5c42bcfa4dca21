#include "engine/table/category_builder.h"

#include <cmath>

#include "engine/table/number_text.h"

namespace fitd {

int32_t CategoryBuilder::Intern(std::string_view level) {
  if (level.empty()) return kGapCode;
  const auto [entry, added] = codes_.try_emplace(absl::string_view(level.data(), level.size()),
                                                 static_cast<int32_t>(ends_.size()));
  if (added) ends_.push_back((text_ += level).size());
  return entry->second;
}

Column CategoryBuilder::Build(std::vector<int32_t> codes) && {
  struct Storage {
    std::vector<int32_t> codes;
    std::string text;
    std::vector<uint64_t> ends;
  };
  const auto storage =
      std::make_shared<Storage>(Storage{std::move(codes), std::move(text_), std::move(ends_)});
  return {.type = ColumnType::kCategory,
          .codes = storage->codes,
          .levels = {storage->text, storage->ends},
          .storage = storage};
}

Column NumbersAsCategory(std::span<const double> numbers) {
  CategoryBuilder builder;
  absl::flat_hash_map<double, int32_t> known;
  std::vector<int32_t> codes(numbers.size(), kGapCode);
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
