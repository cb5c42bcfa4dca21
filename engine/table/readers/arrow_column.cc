// The format strings and layouts are those of Arrow's C data interface and columnar format.
#include "engine/table/readers/arrow_column.h"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <vector>

namespace fitd {
namespace {

using CellAppender = std::function<void(int64_t slot, std::string& text)>;

constexpr std::string_view kIntegerFormats = "cCsSiIlL";

bool IsOneOf(std::string_view format, std::string_view letters) {
  return format.size() == 1 && letters.find(format[0]) != std::string_view::npos;
}

bool IsListFormat(std::string_view format) {
  return format == "+l" || format == "+L" || format.starts_with("+w:");
}

// The numbers after the colon, as in d:12,2.
std::vector<int> ParametersOf(std::string_view format) {
  std::vector<int> numbers;
  for (const char* at = format.begin() + format.find(':'); at < format.end();)
    at = std::from_chars(at + 1, format.end(), numbers.emplace_back()).ptr;
  return numbers;
}

// Buffers need not be aligned.
template <typename T>
T ItemAt(const void* buffer, int64_t slot) {
  T item;
  std::memcpy(&item, static_cast<const char*>(buffer) + slot * sizeof(T), sizeof(T));
  return item;
}

bool BitAt(const void* buffer, int64_t slot) {
  return (ItemAt<uint8_t>(buffer, slot / 8) >> slot % 8 & 1) != 0;
}

// Calls use(T()) with the type of a format that is an integer's, a float's or a double's.
template <typename Use>
auto WithNumberType(char format, Use use) {
  // clang-format off
  switch (format) {
    case 'c': return use(int8_t());  // NOLINT(bugprone-branch-clone): the types differ.
    case 'C': return use(uint8_t());
    case 's': return use(int16_t());
    case 'S': return use(uint16_t());
    case 'i': return use(int32_t());
    case 'I': return use(uint32_t());
    case 'l': return use(int64_t());
    case 'L': return use(uint64_t());
    case 'f': return use(float());
    default: return use(double());
  }
  // clang-format on
}

float HalfAt(const void* buffer, int64_t slot) {
  const auto bits = ItemAt<uint16_t>(buffer, slot);
  const int exponent = bits >> 10 & 31;
  const auto fraction = static_cast<float>(bits & 1023);
  const float size = exponent == 0   ? std::ldexp(fraction, -24)
                     : exponent < 31 ? std::ldexp(fraction + 1024, exponent - 25)
                     : fraction == 0 ? INFINITY
                                     : NAN;
  return bits >> 15 != 0 ? -size : size;
}

template <typename T>
void AppendShortest(T number, std::string& text) {
  char digits[32];
  if (std::isnan(number)) return;
  // An id or a category of 100000 must not become "1e+05" in a column that has a missing value.
  const bool is_whole = std::is_same_v<T, double> && std::trunc(number) == number &&
                        std::abs(static_cast<double>(number)) < 1e16;
  const std::to_chars_result end =
      is_whole ? std::to_chars(digits, std::end(digits), static_cast<double>(number),
                               std::chars_format::fixed)
               : std::to_chars(digits, std::end(digits), number);
  text.append(digits, end.ptr);
}

// A little-endian integer in two's complement, with its point moved.
void AppendDecimal(const void* buffer, int64_t slot, int bits, int scale, std::string& text) {
  std::vector<uint32_t> limbs(bits / 32);
  for (size_t i = 0; i < limbs.size(); ++i)
    limbs[i] = ItemAt<uint32_t>(buffer, slot * std::ssize(limbs) + static_cast<int64_t>(i));
  if (limbs.back() >> 31 != 0) {
    text += '-';
    bool carries = true;
    for (uint32_t& limb : limbs) {
      limb = ~limb + (carries ? 1 : 0);
      carries = carries && limb == 0;
    }
  }
  std::string reversed;
  while (std::ssize(reversed) <= std::max(scale, 0) ||
         std::ranges::any_of(limbs, [](uint32_t limb) { return limb != 0; })) {
    uint64_t rest = 0;
    for (size_t i = limbs.size(); i-- > 0; rest %= 10)
      limbs[i] = (rest = rest << 32 | limbs[i]) / 10;
    reversed += static_cast<char>('0' + rest);
  }
  if (scale > 0) reversed.insert(scale, 1, '.');
  text.append(reversed.rbegin(), reversed.rend()).append(std::max(-scale, 0), '0');
}

// Dates, timestamps, times and durations. A timestamp counts from 1970 in UTC, whatever zone it is
// shown in.
class Ticks {
 public:
  Ticks(std::string_view format, const void* buffer)
      : format_(format),
        buffer_(buffer),
        digits_(3 *
                static_cast<int>(format[2] == 'D' ? 0 : std::string_view("smun").find(format[2]))),
        per_second_(std::llround(std::pow(10, digits_))),
        is_narrow_(format == "tdD" || format == "tts" || format == "ttm") {}

  // Nanoseconds have more digits than a double.
  double Seconds(int64_t slot) const {
    const int64_t whole = At(slot) / per_second_;
    return static_cast<double>(whole) +
           static_cast<double>(At(slot) % per_second_) / static_cast<double>(per_second_);
  }

  void Append(int64_t slot, std::string& text) const {
    constexpr int64_t kMostSeconds = 900'000'000'000;  // The calendar ends at the year 32767.
    const int64_t ticks = At(slot);
    const int64_t fraction = (ticks % per_second_ + per_second_) % per_second_;
    const std::chrono::sys_seconds time(
        std::chrono::seconds(ticks / per_second_ - (ticks < 0 && fraction > 0 ? 1 : 0)));
    if (format_[1] == 'D' || std::abs(Seconds(slot)) > kMostSeconds)
      return AppendShortest(Seconds(slot), text);
    const auto day = std::chrono::floor<std::chrono::days>(time);
    const std::chrono::year_month_day date(day);
    const auto second = static_cast<int>((time - day).count());
    const auto print = [&](const char* pattern, auto... values) {
      char own[32];
      text.append(own, std::snprintf(own, sizeof(own), pattern, values...));
    };
    if (format_[1] != 't')
      print("%04d-%02u-%02u", int{date.year()}, unsigned{date.month()}, unsigned{date.day()});
    if (format_[1] == 'd') return;
    print(format_[1] == 't' ? "%02d:%02d:%02d" : " %02d:%02d:%02d", second / 3600, second / 60 % 60,
          second % 60);
    if (fraction > 0) print(".%0*d", digits_, static_cast<int>(fraction));
    if (format_.size() > 4) text += 'Z';
  }

 private:
  int64_t At(int64_t slot) const {
    if (!is_narrow_) return ItemAt<int64_t>(buffer_, slot);
    return int64_t{ItemAt<int32_t>(buffer_, slot)} * (format_[2] == 'D' ? 86400 : 1);
  }

  std::string_view format_;
  const void* buffer_;
  int digits_;
  int64_t per_second_;
  bool is_narrow_;
};

// Where the bytes or items of a slot start. The next slot's start is their end.
std::function<int64_t(int64_t)> StartsOf(std::string_view format, const ArrowArray& array) {
  if (format.find(':') != std::string_view::npos)
    return [size = ParametersOf(format)[0]](int64_t slot) { return slot * size; };
  return [is_large = format.back() < 'a', offsets = array.buffers[1]](int64_t slot) {
    return is_large ? ItemAt<int64_t>(offsets, slot) : ItemAt<int32_t>(offsets, slot);
  };
}

CellAppender ListAppender(const ArrowSchema& schema, const ArrowArray& array) {
  return [start = StartsOf(schema.format, array),
          items = ArrowColumn(*schema.children[0], *array.children[0])](int64_t slot,
                                                                        std::string& text) {
    text += '[';
    for (int64_t item = start(slot); item < start(slot + 1); ++item) {
      if (text.back() != '[') text += ',';
      const size_t before = text.size();
      items.AppendText(item, text);
      if (text.size() == before) text += "null";
    }
    text += ']';
  };
}

CellAppender BytesAppender(std::string_view format, const ArrowArray& array) {
  const auto bytes = [&array](int64_t buffer) {
    return static_cast<const char*>(array.buffers[buffer]);
  };
  if (format[0] == 'v') {
    // A view has a length, and then up to 12 bytes or else a prefix, a buffer's number and an
    // offset.
    return [=](int64_t slot, std::string& text) {
      const auto [size, prefix, buffer, offset] = ItemAt<std::array<int32_t, 4>>(bytes(1), slot);
      text.append(size <= 12 ? bytes(1) + 16 * slot + 4 : bytes(2 + buffer) + offset, size);
    };
  }
  return [=, start = StartsOf(format, array)](int64_t slot, std::string& text) {
    const int64_t size = start(slot + 1) - start(slot);
    if (format[0] != 'w') return void(size > 0 ? text.append(bytes(2) + start(slot), size) : text);
    // In hexadecimal, and a UUID with its hyphens.
    for (int64_t i = 0; i < size; ++i) {
      const auto byte = ItemAt<uint8_t>(bytes(1), start(slot) + i);
      if (size == 16 && i >= 4 && i <= 10 && i % 2 == 0) text += '-';
      for (const int digit : {byte >> 4, byte & 15}) text += "0123456789abcdef"[digit];
    }
  };
}

CellAppender AppenderOf(const ArrowSchema& schema, const ArrowArray& array) {
  const std::string_view format = schema.format;
  if (format == "n") return nullptr;
  if (IsListFormat(format)) return ListAppender(schema, array);
  const void* values = array.buffers[1];
  if (schema.dictionary != nullptr) {
    return WithNumberType(format[0], [&]<typename T>(T) -> CellAppender {
      return [values, entries = ArrowColumn(*schema.dictionary, *array.dictionary)](
                 int64_t slot, std::string& text) {
        entries.AppendText(static_cast<int64_t>(ItemAt<T>(values, slot)), text);
      };
    });
  }
  if (KindOf(schema) == arrow_pipe::kString) return BytesAppender(format, array);
  if (format == "b")
    return [=](int64_t slot, std::string& text) { text += BitAt(values, slot) ? "true" : "false"; };
  if (format == "e")
    return [=](int64_t slot, std::string& text) { AppendShortest(HalfAt(values, slot), text); };
  if (format[0] == 't')
    return [ticks = Ticks(format, values)](int64_t slot, std::string& text) {
      ticks.Append(slot, text);
    };
  if (format[0] == 'd') {
    return [values, sizes = ParametersOf(format)](int64_t slot, std::string& text) {
      AppendDecimal(values, slot, sizes.size() > 2 ? sizes[2] : 128, sizes[1], text);
    };
  }
  return WithNumberType(format[0], [&]<typename T>(T) -> CellAppender {
    return [=](int64_t slot, std::string& text) { AppendShortest(ItemAt<T>(values, slot), text); };
  });
}

}  // namespace

arrow_pipe::Kind KindOf(const ArrowSchema& schema) {
  using namespace arrow_pipe;  // NOLINT(google-build-using-namespace): for the kinds.
  const std::string_view format = schema.format == nullptr ? "" : schema.format;
  if (schema.dictionary != nullptr)
    return IsOneOf(format, kIntegerFormats) && KindOf(*schema.dictionary) < kList ? kDictionary
                                                                                  : kUnsupported;
  if (IsListFormat(format)) {
    const Kind items = schema.n_children == 1 ? KindOf(*schema.children[0]) : kUnsupported;
    return items == kNumber || items == kList ? kList : kUnsupported;
  }
  if (format == "b") return kBoolean;
  if (IsOneOf(format, kIntegerFormats) || IsOneOf(format, "nefg")) return kNumber;
  if (format.starts_with("d:")) {
    const std::vector<int> sizes = ParametersOf(format);
    const int bits = sizes.size() > 2 ? sizes[2] : 128;
    return sizes.size() >= 2 && std::abs(sizes[1]) <= 200 && bits >= 32 && bits % 32 == 0
               ? kNumber
               : kUnsupported;
  }
  const bool has_unit = format.size() >= 3 && IsOneOf(format.substr(2, 1), "smun");
  if (format == "tdD" || format == "tdm" || (has_unit && format.starts_with("ts"))) return kInstant;
  if (has_unit && (format.starts_with("tt") || format.starts_with("tD"))) return kClock;
  return IsOneOf(format, "uUzZ") || format == "vu" || format == "vz" || format.starts_with("w:")
             ? kString
             : kUnsupported;
}

ArrowColumn::ArrowColumn(const ArrowSchema& schema, const ArrowArray& array)
    : schema_(schema), array_(array), append_(AppenderOf(schema, array)) {}

bool ArrowColumn::IsComplete(const ArrowSchema& schema, const ArrowArray& array) {
  const std::string_view format = schema.format;
  if (array.length < 0 || array.offset < 0) return false;
  if (format == "n") return true;
  const int64_t buffers = format.starts_with("+w:")                     ? 1
                          : IsOneOf(format, "uUzZ") || format[0] == 'v' ? 3
                                                                        : 2;
  if (array.n_buffers < buffers || array.buffers == nullptr) return false;
  if (buffers > 1 && array.length > 0 && array.buffers[1] == nullptr) return false;
  if (IsListFormat(format))
    return array.n_children == 1 && IsComplete(*schema.children[0], *array.children[0]);
  return schema.dictionary == nullptr ||
         (array.dictionary != nullptr && IsComplete(*schema.dictionary, *array.dictionary));
}

bool ArrowColumn::IsNull(int64_t row) const {
  return !append_ || (array_.null_count != 0 && array_.buffers[0] != nullptr &&
                      !BitAt(array_.buffers[0], array_.offset + row));
}

void ArrowColumn::ReadNumbers(int64_t first, std::span<double> out) const {
  const std::string_view format = schema_.format;
  const auto fill = [&](auto number_at) {
    for (int64_t i = 0; i < std::ssize(out); ++i)
      out[i] = static_cast<double>(number_at(array_.offset + first + i));
    for (int64_t i = 0; i < std::ssize(out) && array_.null_count != 0; ++i) {
      if (IsNull(first + i)) out[i] = NAN;
    }
  };
  if (format == "n") return fill([](int64_t) { return NAN; });
  const void* values = array_.buffers[1];
  if (format == "b") return fill([&](int64_t slot) { return BitAt(values, slot); });
  if (format == "e") return fill([&](int64_t slot) { return HalfAt(values, slot); });
  if (format[0] == 't')
    return fill([ticks = Ticks(format, values)](int64_t slot) { return ticks.Seconds(slot); });
  if (format[0] != 'd')
    return WithNumberType(format[0], [&]<typename T>(T) {
      fill([&](int64_t slot) { return ItemAt<T>(values, slot); });
    });
  // By way of its digits, a decimal becomes the nearest double.
  std::string digits;
  fill([&](int64_t slot) {
    digits.clear();
    append_(slot, digits);
    double number = NAN;
    std::from_chars(digits.data(), digits.data() + digits.size(), number);
    return number;
  });
}

}  // namespace fitd
