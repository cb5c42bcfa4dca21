// Cells that are arrays of numbers. Their column is held like a categorical one, but each category
// is a packed array: a header, and then floats. So whatever picks, stores or counts rows needs to
// know no more.
#pragma once

#include <array>

#include "engine/table/table.h"

namespace fitd {

inline constexpr size_t kMaxArrayRank = 3;
inline constexpr size_t kMaxArrayValues = size_t{1} << 22;

struct ArrayShape {
  uint32_t rank = 0;
  std::array<uint32_t, kMaxArrayRank> sides{1, 1, 1};  // 1 past the rank.

  size_t size() const { return size_t{sides[0]} * sides[1] * sides[2]; }
  size_t step_size() const { return size_t{sides[1]} * sides[2]; }
  // Whether it has a rank, and at most kMaxArrayValues numbers.
  bool IsValid() const;
  // As in "28 by 28".
  std::string Text() const;
  bool operator==(const ArrayShape&) const = default;
};

struct ArrayCell {
  ArrayShape shape;  // Has rank 0 for a missing value.
  std::span<const float> values;
};

ArrayCell ArrayAt(const Column& column, size_t row);

// As nested JSON lists.
std::string JsonOf(const ArrayCell& array);

class ArrayBuilder {
 public:
  // These return what is wrong with the array, or "".
  std::string Add(const ArrayShape& shape, std::span<const float> values);
  // From nested JSON lists.
  std::string AddJson(std::string_view text);

  // `codes` number the arrays in the order that they were added.
  Column Build(std::span<const int32_t> codes) &&;

 private:
  SpillVector<float> packed_;
  SpillVector<uint64_t> ends_;
};

// Whether `text` is a list that holds nothing but lists and what may be numbers.
bool LooksLikeArray(std::string_view text);

// Whether each category of a stored column is a whole packed array.
bool ArePackedArrays(const StringList& categories);

}  // namespace fitd
