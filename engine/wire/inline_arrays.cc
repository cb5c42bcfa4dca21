#include "engine/wire/inline_arrays.h"

#include <absl/functional/function_ref.h>

#include <algorithm>
#include <optional>

#include "engine/base/wording.h"
#include "engine/table/arrays.h"

namespace fitd {
namespace {

using google::protobuf::Value;

// add(row, builder) returns what is wrong with that row's array, or "" or, for a missing value,
// nothing.
absl::StatusOr<Column> Collect(
    size_t rows, const std::string& name,
    absl::FunctionRef<std::optional<std::string>(size_t, ArrayBuilder&)> add) {
  ArrayBuilder builder;
  std::vector<int32_t> codes;
  int32_t count = 0;
  for (size_t row = 0; row < rows; ++row) {
    const std::optional<std::string> fault = add(row, builder);
    if (fault && !fault->empty()) {
      return Error(reason::kMalformedValue, "row {}, column {}: this is no array of numbers: {}",
                   row + 1, Quote(name), *fault);
    }
    codes.push_back(fault ? count++ : kMissingCode);
  }
  return std::move(builder).Build(std::move(codes));
}

bool Flatten(const Value& value, const ArrayShape& shape, size_t depth,
             std::vector<float>& values) {
  if (depth == shape.rank) {
    values.push_back(std::abs(value.number_value()) <= std::numeric_limits<float>::max()
                         ? static_cast<float>(value.number_value())
                         : HUGE_VALF);
    return value.has_number_value();
  }
  const auto& list = value.list_value().values();
  return value.has_list_value() && static_cast<size_t>(list.size()) == shape.sides[depth] &&
         std::ranges::all_of(
             list, [&](const Value& inner) { return Flatten(inner, shape, depth + 1, values); });
}

}  // namespace

absl::StatusOr<Column> ReadPackedArrays(const v1::Column& column) {
  return Collect(column.arrays_size(), column.name(),
                 [&](size_t row, ArrayBuilder& builder) -> std::optional<std::string> {
                   const v1::Array& array = column.arrays(static_cast<int>(row));
                   if (array.shape().empty() && array.values().empty()) return std::nullopt;
                   ArrayShape shape{static_cast<uint32_t>(std::max(array.shape_size(), 1)),
                                    {static_cast<uint32_t>(array.values_size()), 1, 1}};
                   std::copy_n(array.shape().begin(),
                               std::min<size_t>(array.shape_size(), kMaxArrayRank),
                               shape.sides.begin());
                   return builder.Add(
                       shape, {array.values().data(), static_cast<size_t>(array.values_size())});
                 });
}

absl::StatusOr<Column> ReadListCells(std::span<const Value* const> cells, const std::string& name) {
  std::vector<float> values;
  return Collect(
      cells.size(), name, [&](size_t row, ArrayBuilder& builder) -> std::optional<std::string> {
        const Value& cell = *cells[row];
        if (cell.has_null_value()) return std::nullopt;
        ArrayShape shape;
        for (const Value* first = &cell; first->has_list_value() && shape.rank < kMaxArrayRank;
             first = &first->list_value().values(0)) {
          shape.sides[shape.rank++] = first->list_value().values_size();
          if (first->list_value().values().empty()) break;
        }
        values.clear();
        if (shape.rank > 0 && Flatten(cell, shape, 0, values)) return builder.Add(shape, values);
        return "it must be equally long lists of numbers, at most three deep";
      });
}

}  // namespace fitd
