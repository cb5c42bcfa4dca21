#pragma once

#include <string>
#include <vector>

#include "engine/table/table.h"

namespace fitd {

// Gives each distinct string a code, in order of first appearance.
class CategoryBuilder {
 public:
  // The code of `category`, or kMissingCode if it is empty.
  int32_t Intern(std::string_view category);

  // The code of `category`, or kMissingCode if it has none.
  int32_t Find(std::string_view category) const;

  StringList categories() const { return {text_, ends_}; }

  // The column whose rows have `codes`.
  template <typename Codes = std::vector<int32_t>>
  Column Build(Codes codes) && {
    const auto owner = std::make_shared<const Codes>(std::move(codes));
    return std::move(*this).Build(*owner, owner);
  }
  Column Build(std::span<const int32_t> codes, std::shared_ptr<const void> owner) &&;

 private:
  // An open-addressed table that points into the one copy of the text, which may be gigabytes.
  struct Slot {
    uint32_t hash = 0;
    int32_t code = kMissingCode;
  };

  // Where `category` is, or would go.
  size_t Probe(std::string_view category, uint32_t hash) const;
  void Grow();

  SpillVector<Slot> slots_;  // A power of two of them, at most half in use.
  SpillString text_;
  SpillVector<uint64_t> ends_;
};

// Refuses more than kMaxDistinctValues.
absl::Status CheckDistinctValues(const CategoryBuilder& builder, std::string_view column);

// The same numbers as a categorical column, spelled by FormatNumber().
Column NumbersAsCategory(std::span<const double> numbers);

}  // namespace fitd
