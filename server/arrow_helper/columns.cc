#include "server/arrow_helper/columns.h"

#include <arrow/compute/cast.h>
#include <arrow/extension_type.h>
#include <arrow/type_traits.h>
#include <arrow/util/string.h>

#include <charconv>
#include <cmath>

namespace fitd::arrow_pipe {
namespace {

using Array = std::shared_ptr<arrow::Array>;
using Type = arrow::Type;

arrow::Result<Array> CastTo(const Array& array, const std::shared_ptr<arrow::DataType>& type) {
  arrow::compute::CastOptions options;
  options.allow_float_truncate = true;  // Whole numbers past 2^53 are rounded, as in a text file.
  return arrow::compute::Cast(*array, type, options);
}

// Without the wrappers that do not change what its values are.
arrow::Result<Array> Unwrapped(const Array& array) {
  if (array->type_id() == Type::EXTENSION)
    return Unwrapped(static_cast<const arrow::ExtensionArray&>(*array).storage());
  if (array->type_id() != Type::DICTIONARY) return array;
  const auto& coded = static_cast<const arrow::DictionaryArray&>(*array);
  const Type::type values = coded.dictionary()->type_id();
  return CastTo(array,
                values == Type::STRING_VIEW ? arrow::large_utf8() : coded.dictionary()->type());
}

double TicksPerSecond(const arrow::DataType& type) {
  if (type.id() == Type::DATE64) return 1000;
  const arrow::TimeUnit::type unit =
      type.id() == Type::TIMESTAMP  ? static_cast<const arrow::TimestampType&>(type).unit()
      : type.id() == Type::DURATION ? static_cast<const arrow::DurationType&>(type).unit()
                                    : static_cast<const arrow::TimeType&>(type).unit();
  return std::pow(1000, static_cast<int>(unit));
}

template <typename Value>
std::vector<double> MapValues(const arrow::Array& array, Value value_at) {
  std::vector<double> numbers(array.length());
  const bool has_nulls = array.null_count() > 0;
  for (int64_t i = 0; i < array.length(); ++i)
    numbers[i] = has_nulls && array.IsNull(i) ? NAN : value_at(i);
  return numbers;
}

// A timestamp counts from 1970 in UTC, whatever zone it is shown in.
std::vector<double> ToSeconds(const arrow::Array& array) {
  const arrow::ArrayData& data = *array.data();
  if (array.type_id() == Type::DATE32)
    return MapValues(array, [&](int64_t i) { return 86400.0 * data.GetValues<int32_t>(1)[i]; });
  const auto per_second = static_cast<int64_t>(TicksPerSecond(*array.type()));
  return MapValues(array, [&](int64_t i) {
    const int64_t ticks = array.type_id() == Type::TIME32 ? data.GetValues<int32_t>(1)[i]
                                                          : data.GetValues<int64_t>(1)[i];
    const int64_t seconds = ticks / per_second;  // Nanoseconds have more digits than a double.
    return static_cast<double>(seconds) +
           static_cast<double>(ticks % per_second) / static_cast<double>(per_second);
  });
}

arrow::Result<std::vector<double>> ToNumbers(const Array& array) {
  if (const Kind kind = KindOf(*array->type()); kind == kInstant || kind == kClock)
    return ToSeconds(*array);
  // By way of its digits, a decimal becomes the nearest double.
  ARROW_ASSIGN_OR_RAISE(const Array exact,
                        arrow::is_decimal(array->type_id()) ? CastTo(array, arrow::utf8()) : array);
  ARROW_ASSIGN_OR_RAISE(const Array doubles, CastTo(exact, arrow::float64()));
  const double* values = doubles->data()->GetValues<double>(1);
  return MapValues(*doubles, [values](int64_t i) { return values[i]; });
}

void AppendNumber(double number, std::string& text) {
  char digits[32];
  text.append(digits, std::to_chars(digits, std::end(digits), number).ptr);
}

template <typename Append>
PlainColumn MapCells(const arrow::Array& array, Append append) {
  PlainColumn column;
  column.ends.reserve(array.length());
  const bool has_nulls = array.null_count() > 0;
  for (int64_t i = 0; i < array.length(); ++i) {
    if (!has_nulls || array.IsValid(i)) append(i, column.text);
    column.ends.push_back(column.text.size());
  }
  return column;
}

arrow::Result<PlainColumn> ListsAsJson(const Array& array) {
  const auto& type = static_cast<const arrow::BaseListType&>(*array->type());
  ARROW_ASSIGN_OR_RAISE(const Array cast,
                        CastTo(array, arrow::large_list(type.value_field()->WithNullable(true))));
  const auto& lists = static_cast<const arrow::LargeListArray&>(*cast);
  const int64_t first = lists.length() == 0 ? 0 : lists.value_offset(0);
  const int64_t end = lists.length() == 0 ? 0 : lists.value_offset(lists.length());
  ARROW_ASSIGN_OR_RAISE(
      const PlainColumn items,
      ToPlainColumn(lists.values()->Slice(first, end - first), /*as_numbers=*/false));
  return MapCells(lists, [&](int64_t row, std::string& text) {
    text += '[';
    for (int64_t i = lists.value_offset(row) - first; i < lists.value_offset(row + 1) - first;
         ++i) {
      const uint64_t begin = i == 0 ? 0 : items.ends[i - 1];
      if (text.back() != '[') text += ',';
      text += begin == items.ends[i]
                  ? "null"
                  : std::string_view(items.text).substr(begin, items.ends[i] - begin);
    }
    text += ']';
  });
}

// Such as a UUID, which is written with its hyphens.
PlainColumn BytesAsHex(const arrow::FixedSizeBinaryArray& array) {
  return MapCells(array, [&](int64_t row, std::string& text) {
    std::string hex = arrow::internal::AsciiToLower(arrow::HexEncode(array.GetView(row)));
    for (const size_t at : {20, 16, 12, 8}) {
      if (array.byte_width() == 16) hex.insert(at, "-");
    }
    text += hex;
  });
}

std::string_view WithoutZeroFraction(std::string_view time) {
  const size_t last = time.find_last_not_of('0');
  return last != std::string_view::npos && time[last] == '.' ? time.substr(0, last) : time;
}

arrow::Result<PlainColumn> ToStrings(const Array& array) {
  const Type::type id = array->type_id();
  if (arrow::is_list(id)) return ListsAsJson(array);
  if (id == Type::FIXED_SIZE_BINARY)
    return BytesAsHex(static_cast<const arrow::FixedSizeBinaryArray&>(*array));
  if (id == Type::DOUBLE || id == Type::DURATION) {
    ARROW_ASSIGN_OR_RAISE(const std::vector<double> numbers, ToNumbers(array));
    return MapCells(*array, [&](int64_t row, std::string& text) {
      if (!std::isnan(numbers[row])) AppendNumber(numbers[row], text);
    });
  }
  // In UTC, which needs no database of zones.
  const auto* instants = id == Type::TIMESTAMP
                             ? static_cast<const arrow::TimestampType*>(array->type().get())
                             : nullptr;
  const bool is_zoned = instants != nullptr && !instants->timezone().empty();
  ARROW_ASSIGN_OR_RAISE(const Array plain,
                        is_zoned ? array->View(arrow::timestamp(instants->unit())) : array);
  ARROW_ASSIGN_OR_RAISE(const Array cast, CastTo(plain, arrow::large_utf8()));
  const auto& strings = static_cast<const arrow::LargeStringArray&>(*cast);
  const bool is_floating = arrow::is_floating(id);
  const bool is_temporal = arrow::is_temporal(id);
  return MapCells(strings, [&](int64_t row, std::string& text) {
    const std::string_view cell = strings.GetView(row);
    if (is_floating && cell == "nan") return;
    text += is_temporal ? WithoutZeroFraction(cell) : cell;
    if (is_zoned) text += 'Z';
  });
}

}  // namespace

Kind KindOf(const arrow::DataType& type) {
  const Type::type id = type.id();
  if (id == Type::EXTENSION)
    return KindOf(*static_cast<const arrow::ExtensionType&>(type).storage_type());
  if (id == Type::DICTIONARY) {
    const Kind values = KindOf(*static_cast<const arrow::DictionaryType&>(type).value_type());
    return values < kList ? kDictionary : kUnsupported;
  }
  if (id == Type::LIST || id == Type::LARGE_LIST || id == Type::FIXED_SIZE_LIST) {
    const Kind items = KindOf(*static_cast<const arrow::BaseListType&>(type).value_type());
    return items == kNumber || items == kList ? kList : kUnsupported;
  }
  if (id == Type::BOOL) return kBoolean;
  if (arrow::is_numeric(id) || arrow::is_decimal(id) || id == Type::NA) return kNumber;
  if (id == Type::TIMESTAMP || id == Type::DATE32 || id == Type::DATE64) return kInstant;
  if (id == Type::TIME32 || id == Type::TIME64 || id == Type::DURATION) return kClock;
  return arrow::is_base_binary_like(id) || arrow::is_binary_view_like(id) ||
                 id == Type::FIXED_SIZE_BINARY
             ? kString
             : kUnsupported;
}

void PlainColumn::SendTo(Channel& channel) const {
  if (ends.empty()) return channel.SendArray<double>(numbers);
  channel.SendArray<uint64_t>(ends);
  channel.SendText(text);
}

arrow::Result<PlainColumn> ToPlainColumn(std::shared_ptr<arrow::Array> array, bool as_numbers) {
  ARROW_ASSIGN_OR_RAISE(array, Unwrapped(array));
  if (!as_numbers) return ToStrings(array);
  ARROW_ASSIGN_OR_RAISE(std::vector<double> numbers, ToNumbers(array));
  return PlainColumn{std::move(numbers)};
}

}  // namespace fitd::arrow_pipe
