#include "engine/interop/ubjson.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

namespace fitd {
namespace {

// The parser recurses, and XGBoost's files nest about ten deep.
constexpr size_t kMaxUbjsonDepth = 64;

// Writes each value as the parser meets it. A tree of them would take sixteen bytes for each byte
// of an array, and a few bytes can announce any number of nulls.
class JsonTranscriber final : public nlohmann::json::json_sax_t {
 public:
  explicit JsonTranscriber(size_t most_bytes) : most_bytes_(most_bytes) {}

  std::string& json() { return json_; }

  bool null() override { return Write("null"); }
  bool boolean(bool value) override { return Write(value); }
  bool number_integer(int64_t value) override { return Write(value); }
  bool number_unsigned(uint64_t value) override { return Write(value); }
  bool number_float(double value, const std::string& /*text*/) override {
    if (std::isnan(value)) return null();
    const bool is_float = std::abs(value) <= FLT_MAX && static_cast<float>(value) == value;
    return is_float ? Write(static_cast<float>(value))
                    : Write(std::clamp(value, -DBL_MAX, DBL_MAX));
  }
  bool string(std::string& text) override { return Write(nlohmann::json(text).dump()); }
  bool binary(binary_t& /*bytes*/) override { return false; }
  bool key(std::string& name) override {
    const bool fits = string(name);
    json_ += ':';
    follows_value_ = false;
    return fits;
  }
  bool start_object(size_t /*size*/) override { return Open('{'); }
  bool end_object() override { return Close('}'); }
  bool start_array(size_t /*size*/) override { return Open('['); }
  bool end_array() override { return Close(']'); }
  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    return false;
  }

 private:
  template <typename Value>
  bool Write(const Value& value) {
    if (std::exchange(follows_value_, true)) json_ += ',';
    json_ += fmt::format("{}", value);
    return json_.size() <= most_bytes_;
  }
  bool Open(char bracket) {
    const bool fits = Write(bracket);
    follows_value_ = false;
    return fits && ++depth_ <= kMaxUbjsonDepth;
  }
  bool Close(char bracket) {
    json_ += bracket;
    follows_value_ = true;
    --depth_;
    return true;
  }

  size_t most_bytes_;
  std::string json_;
  size_t depth_ = 0;
  bool follows_value_ = false;
};

}  // namespace

bool IsUbjson(std::string_view bytes) {
  // The type of the first key's length, or a count or type for the whole object.
  return bytes.size() > 1 && bytes[0] == '{' &&
         std::string_view("iUIlL#$").find(bytes[1]) != std::string_view::npos;
}

absl::StatusOr<std::string> UbjsonToJson(std::string_view bytes, size_t most_bytes) {
  // No value that takes a byte is longer than this as text.
  constexpr size_t kMostGrowth = 8;
  JsonTranscriber transcriber(std::min(most_bytes, kMostGrowth * bytes.size()));
  try {
    if (nlohmann::json::sax_parse(bytes.begin(), bytes.end(), &transcriber,
                                  nlohmann::json::input_format_t::ubjson)) {
      return std::move(transcriber.json());
    }
  } catch (const nlohmann::json::exception&) {
    return Error(reason::kDamagedFile,
                 "the model file is damaged: it holds a string that is not valid UTF-8");
  }
  if (transcriber.json().size() > most_bytes) {
    return Error(reason::kLimitExceeded, "as JSON, the model would exceed the limit of {} MB",
                 most_bytes >> 20);
  }
  return Error(reason::kDamagedFile,
               "the model file is damaged or truncated: it is not valid UBJSON");
}

}  // namespace fitd
