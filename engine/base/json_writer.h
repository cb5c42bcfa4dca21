#pragma once

// RapidJSON 1.1 learns that its stack must grow by adding to a null pointer, which UBSan reports.
#ifdef __clang__
#pragma clang attribute push(__attribute__((no_sanitize("pointer-overflow"))), apply_to = function)
#include <rapidjson/internal/stack.h>
#pragma clang attribute pop
#endif
#include <rapidjson/writer.h>

#include <cmath>
#include <string>
#include <string_view>

namespace fitd {

// RapidJSON's writer, appending to a string. Texts must be UTF-8.
class JsonWriter {
 public:
  explicit JsonWriter(std::string& text) : sink_{text}, writer_(sink_) {}

  auto* operator->() { return &writer_; }

  // For another value after a complete one.
  JsonWriter& Restart() {
    writer_.Reset(sink_);
    return *this;
  }

  // A string, or a member's name.
  JsonWriter& Text(std::string_view text) {
    writer_.String(text.empty() ? "" : text.begin(), static_cast<rapidjson::SizeType>(text.size()));
    return *this;
  }

  // With the digits that read back the same, and without a point if it is whole. NaN is null.
  JsonWriter& Number(double number) {
    constexpr double kLargestExact = 0x1p53;
    if (!std::isfinite(number)) {
      writer_.Null();
    } else if (std::abs(number) <= kLargestExact && number == std::trunc(number)) {
      writer_.Int64(static_cast<int64_t>(number));
    } else {
      writer_.Double(number);
    }
    return *this;
  }

 private:
  struct Sink {
    using Ch = char;
    void Put(char c) { text.push_back(c); }
    void Flush() {}
    std::string& text;
  };

  Sink sink_;
  rapidjson::Writer<Sink> writer_;
};

}  // namespace fitd
