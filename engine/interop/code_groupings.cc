#include "engine/interop/code_groupings.h"

namespace fitd {

size_t CodeGroupings::Admit(std::span<const int32_t> codes) {
  if (groupings_.empty()) groupings_.emplace_back();
  Grouping& last = groupings_.back();
  std::map<uint8_t, size_t> divided;  // How many of each class's codes the split takes, if not all.
  for (const int32_t code : codes)
    ++divided[last.class_of.contains(code) ? last.class_of[code] : 0];
  std::erase_if(divided,
                [&](const auto& taken) { return taken.second == last.sizes[taken.first]; });
  if (last.sizes.size() + divided.size() > kMaxCategories) {
    groupings_.emplace_back();
    return Admit(codes);
  }
  std::map<uint8_t, uint8_t> offshoot;
  for (const auto& [old, taken] : divided) {
    offshoot[old] = last.sizes.size();
    last.sizes[old] -= taken;
    last.sizes.push_back(taken);
  }
  for (const int32_t code : codes) {
    uint8_t& own = last.class_of[code];
    if (offshoot.contains(own)) own = offshoot[own];
  }
  return groupings_.size() - 1;
}

CategorySet CodeGroupings::ClassesOf(size_t grouping, std::span<const int32_t> codes) const {
  CategorySet classes;
  for (const int32_t code : codes) classes.Add(groupings_[grouping].class_of.at(code));
  return classes;
}

std::vector<CodeClasses> CodeGroupings::Tables() const {
  std::vector<CodeClasses> tables;
  for (const Grouping& grouping : groupings_) {
    CodeClasses& table = tables.emplace_back();
    for (const auto& [code, own] : grouping.class_of) {
      table.codes.push_back(code);
      table.classes.push_back(own);
    }
  }
  return tables;
}

}  // namespace fitd
