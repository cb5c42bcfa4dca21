#include "server/inference/tensors.h"

#include <bit>
#include <cmath>
#include <cstring>

#include "engine/base/wording.h"
#include "engine/table/spelling.h"

namespace fitd {
namespace {

static_assert(std::endian::native == std::endian::little, "raw tensors are copied as they are");

constexpr int64_t kMaxElements = int64_t{1} << 26;

template <typename... Args>
absl::Status Malformed(const InputTensor& tensor, fmt::format_string<Args...> format,
                       Args&&... args) {
  return Error(reason::kInvalidRequest, "the tensor {} {}", Quote(tensor.name()),
               fmt::format(format, std::forward<Args>(args)...));
}

// IEEE 754 binary16: a sign, five bits of exponent with a bias of 15, and ten of fraction.
double FromHalf(uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  const double size = exponent == 31  ? (fraction == 0 ? HUGE_VAL : NAN)
                      : exponent == 0 ? std::ldexp(fraction, -24)
                                      : std::ldexp(1024 + fraction, exponent - 25);
  return bits >> 15 != 0 ? -size : size;
}

// Gathers one tensor's elements.
struct Reader {
  template <typename Value>
  void Add(Value value) {
    if constexpr (std::is_integral_v<Value> &&
                  (std::is_same_v<Value, bool> || sizeof(Value) == 8)) {
      if (as_categories) return column.add_strings(fmt::format("{}", value));
    }
    column.add_numbers(static_cast<double>(value));
  }

  template <typename Stored, typename Typed, typename Convert = std::identity>
  absl::Status ReadNumbers(const Typed& typed, Convert convert = {}) {
    if (raw == nullptr) {
      for (const auto value : typed) Add(value);
      return absl::OkStatus();
    }
    if (raw->size() != count * sizeof(Stored)) {
      return Malformed(tensor, "has {}, but its shape and datatype need {}",
                       Count(raw->size(), "byte"), count * sizeof(Stored));
    }
    for (size_t i = 0; i < count; ++i) {
      Stored value;
      std::memcpy(&value, raw->data() + i * sizeof(value), sizeof(value));
      Add(convert(value));
    }
    return absl::OkStatus();
  }

  absl::Status ReadTexts() {
    for (const std::string& text : tensor.contents().bytes_contents()) column.add_strings(text);
    for (std::string_view rest = raw != nullptr ? *raw : std::string_view(); !rest.empty();) {
      uint32_t size = 0;
      std::memcpy(&size, rest.begin(), std::min(sizeof(size), rest.size()));
      if (sizeof(size) + size > rest.size() || std::cmp_equal(column.strings_size(), count)) {
        return Malformed(tensor, "does not hold {}, each after its length in four bytes",
                         Count(count, "text"));
      }
      column.add_strings(std::string(rest.substr(sizeof(size), size)));
      rest.remove_prefix(sizeof(size) + size);
    }
    const auto bad =
        std::find_if_not(column.strings().begin(), column.strings().end(), IsValidText);
    if (bad == column.strings().end()) return absl::OkStatus();
    return Malformed(tensor, "has invalid UTF-8 in element {}", bad - column.strings().begin() + 1);
  }

  absl::Status Read() {
    const std::string& type = tensor.datatype();
    const inference::InferTensorContents& typed = tensor.contents();
    const std::array<double, 0> only_raw;
    if (type == "FP64") return ReadNumbers<double>(typed.fp64_contents());
    if (type == "BYTES") return ReadTexts();
    if (type == "FP32") return ReadNumbers<float>(typed.fp32_contents());
    if (type == "INT64") return ReadNumbers<int64_t>(typed.int64_contents());
    if (type == "INT32") return ReadNumbers<int32_t>(typed.int_contents());
    if (type == "INT16") return ReadNumbers<int16_t>(typed.int_contents());
    if (type == "INT8") return ReadNumbers<int8_t>(typed.int_contents());
    if (type == "UINT64") return ReadNumbers<uint64_t>(typed.uint64_contents());
    if (type == "UINT32") return ReadNumbers<uint32_t>(typed.uint_contents());
    if (type == "UINT16") return ReadNumbers<uint16_t>(typed.uint_contents());
    if (type == "UINT8") return ReadNumbers<uint8_t>(typed.uint_contents());
    if (type == "BOOL")
      return ReadNumbers<uint8_t>(typed.bool_contents(), [](uint8_t byte) { return byte != 0; });
    if (type == "FP16") return ReadNumbers<uint16_t>(only_raw, FromHalf);
    if (type == "BF16") {
      return ReadNumbers<uint16_t>(only_raw,
                                   [](uint32_t bits) { return std::bit_cast<float>(bits << 16); });
    }
    return Malformed(tensor, "has the unknown datatype {}; use FP64 for numbers and BYTES for text",
                     Quote(type));
  }

  const InputTensor& tensor;
  const std::string* raw;
  size_t count;
  bool as_categories;
  v1::Column column;
};

}  // namespace

absl::StatusOr<size_t> CountElements(const InputTensor& tensor) {
  if (tensor.shape().empty())
    return Malformed(tensor, "needs a shape that starts with the number of rows");
  int64_t count = 1;
  for (const int64_t side : tensor.shape()) {
    if (side < 1) return Malformed(tensor, "has a dimension of {}; each must be at least 1", side);
    if (side > kMaxElements / count) {
      return Error(reason::kLimitExceeded, "the tensor {} exceeds the limit of {} elements",
                   Quote(tensor.name()), kMaxElements);
    }
    count *= side;
  }
  return count;
}

absl::Status CheckDatatype(const InputTensor& tensor) {
  return Reader{tensor, nullptr, 0, false}.Read();
}

absl::StatusOr<v1::Column> ReadElements(const InputTensor& tensor, const std::string* raw,
                                        bool as_categories) {
  FITD_ASSIGN_OR_RETURN(const size_t count, CountElements(tensor));
  Reader reader{tensor, raw, count, as_categories};
  FITD_RETURN_IF_ERROR(reader.Read());
  const size_t found = reader.column.numbers_size() + reader.column.strings_size();
  if (found == count) return std::move(reader.column);
  return Malformed(tensor, "has {} of type {}, but its shape needs {}", Count(found, "element"),
                   tensor.datatype(), count);
}

void AppendRaw(std::span<const double> numbers, std::string& raw) {
  raw.append(reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes());
}

void AppendRaw(std::string_view text, std::string& raw) {
  const auto size = static_cast<uint32_t>(text.size());
  raw.append(reinterpret_cast<const char*>(&size), sizeof(size)).append(text);
}

}  // namespace fitd
