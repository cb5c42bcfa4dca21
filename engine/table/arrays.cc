#include "engine/table/arrays.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "engine/base/wording.h"

namespace fitd {
namespace {

constexpr size_t kHeaderFloats = sizeof(ArrayShape) / sizeof(float);

ArrayShape ShapeOf(std::string_view packed) {
  ArrayShape shape;
  std::memcpy(static_cast<void*>(&shape), packed.begin(), sizeof(shape));
  return shape;
}

// Returns what is wrong with a list at `depth`, whose own and inner lengths the shape gives.
std::string_view Flatten(simdjson::dom::element element, const ArrayShape& shape, size_t depth,
                         std::vector<float>& values) {
  if (depth == shape.rank) {
    double value = 0;
    if (element.get(value) != simdjson::SUCCESS)
      return element.is_array() ? "its lists are not equally deep"
                                : "it holds a value that is not a number";
    values.push_back(std::abs(value) <= std::numeric_limits<float>::max()
                         ? static_cast<float>(value)
                         : HUGE_VALF);
    return "";
  }
  simdjson::dom::array list;
  if (element.get(list) != simdjson::SUCCESS) return "its lists are not equally deep";
  if (list.size() != shape.sides[depth]) return "its lists are not equally long";
  for (const simdjson::dom::element inner : list) {
    if (const std::string_view fault = Flatten(inner, shape, depth + 1, values); !fault.empty())
      return fault;
  }
  return "";
}

}  // namespace

bool ArrayShape::IsValid() const {
  const double count = static_cast<double>(sides[0]) * sides[1] * sides[2];
  return rank >= 1 && rank <= kMaxArrayRank && count <= kMaxArrayValues &&
         std::ranges::max(sides) <= kMaxArrayValues &&
         std::all_of(sides.begin() + rank, sides.end(), [](uint32_t side) { return side == 1; });
}

std::string ArrayShape::Text() const {
  return rank == 1 ? Count(sides[0], "number")
                   : fmt::format("{}", fmt::join(std::span(sides).first(rank), " by "));
}

ArrayCell ArrayAt(const Column& column, size_t row) {
  if (column.IsMissing(row)) return {};
  const std::string_view packed = column.categories[column.codes[row]];
  const ArrayShape shape = ShapeOf(packed);
  return {shape, {reinterpret_cast<const float*>(packed.begin()) + kHeaderFloats, shape.size()}};
}

std::string ArrayBuilder::Add(const ArrayShape& shape, std::span<const float> values) {
  if (!shape.IsValid())
    return fmt::format("an array has from 1 to {} dimensions, and at most {} numbers",
                       kMaxArrayRank, kMaxArrayValues);
  if (values.size() != shape.size())
    return fmt::format("its shape is {}, but it has {}", shape.Text(),
                       Count(values.size(), "value"));
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); }))
    return "it holds a missing value, or a number beyond 3e38";
  const auto header = std::bit_cast<std::array<float, kHeaderFloats>>(shape);
  packed_.insert(packed_.end(), header.begin(), header.end());
  packed_.insert(packed_.end(), values.begin(), values.end());
  ends_.push_back(packed_.size() * sizeof(float));
  return "";
}

std::string ArrayBuilder::AddJson(std::string_view text) {
  thread_local simdjson::dom::parser parser;
  thread_local std::vector<float> values;
  simdjson::dom::element root;
  if (parser.parse(text.begin(), text.size()).get(root) != simdjson::SUCCESS || !root.is_array())
    return "it is not a JSON list of numbers";
  ArrayShape shape;
  simdjson::dom::array list;
  for (simdjson::dom::element first = root; first.get(list) == simdjson::SUCCESS;
       first = *list.begin()) {
    if (shape.rank == kMaxArrayRank) return Add({}, {});
    shape.sides[shape.rank++] = list.size();
    if (list.size() == 0) break;
  }
  values.clear();
  const std::string_view fault = Flatten(root, shape, 0, values);
  return fault.empty() ? Add(shape, values) : std::string(fault);
}

Column ArrayBuilder::Build(std::span<const int32_t> codes) && {
  struct Storage {
    ArrayBuilder arrays;
    SpillVector<int32_t> codes;
  };
  const auto storage =
      std::make_shared<const Storage>(Storage{std::move(*this), {codes.begin(), codes.end()}});
  const SpillVector<float>& packed = storage->arrays.packed_;
  return {
      .type = ColumnType::kArray,
      .codes = storage->codes,
      .categories = {{reinterpret_cast<const char*>(packed.data()), packed.size() * sizeof(float)},
                     storage->arrays.ends_},
      .storage = storage};
}

bool LooksLikeArray(std::string_view text) {
  // Enough to tell, and what is wrong further on is then reported.
  constexpr size_t kSampleBytes = 64;
  const std::string_view start = text.substr(0, kSampleBytes);
  return text.starts_with('[') && text.ends_with(']') &&
         start.find_first_not_of("0123456789+-.eE[], \t\r\nnulNa") == std::string_view::npos;
}

bool ArePackedArrays(const StringList& categories) {
  for (size_t code = 0; code < categories.size(); ++code) {
    const std::string_view packed = categories[code];
    if (packed.size() < sizeof(ArrayShape) || !ShapeOf(packed).IsValid() ||
        packed.size() != sizeof(ArrayShape) + ShapeOf(packed).size() * sizeof(float)) {
      return false;
    }
  }
  return true;
}

std::string JsonOf(const ArrayCell& array) {
  std::string text;
  // How many lists end before, and so start at, the value at `position`.
  const auto depth_at = [&](size_t position) {
    size_t depth = 0;
    for (size_t size = 1; depth < array.shape.rank; ++depth) {
      size *= array.shape.sides[array.shape.rank - 1 - depth];
      if (position % size != 0) break;
    }
    return depth;
  };
  for (size_t i = 0; i < array.values.size(); ++i) {
    text.append(i == 0 ? "" : ",").append(depth_at(i), '[');
    text.append(fmt::format("{}", array.values[i])).append(depth_at(i + 1), ']');
  }
  return text.empty() ? "[]" : text;
}

}  // namespace fitd
