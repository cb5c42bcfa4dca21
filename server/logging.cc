#include "server/logging.h"

#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <span>

#include "engine/base/json_writer.h"

namespace fitd {
namespace {

// spdlog has no fields of its own, and formats on the thread that logs.
thread_local std::span<const LogField> fields_of_line;

// Writes what follows a line's time and level: its message and its fields.
class Body final : public spdlog::custom_flag_formatter {
 public:
  explicit Body(bool json) : json_(json) {}

  void format(const spdlog::details::log_msg& line, const std::tm&,
              spdlog::memory_buf_t& out) override {
    const std::string_view message(line.payload.data(), line.payload.size());
    std::string text;
    if (json_) {
      JsonWriter(text).Text(message);
    } else {
      text = message;
    }
    for (const auto& [name, value] : fields_of_line) {
      const auto* words = std::get_if<std::string_view>(&value);
      if (words != nullptr && words->empty()) continue;
      text += json_ ? fmt::format(R"(,"{}":)", name) : fmt::format(" {}=", name);
      if (words != nullptr) {
        JsonWriter(text).Text(*words);
      } else {
        text += fmt::format("{:.6f}", std::get<double>(value));
      }
    }
    out.append(text);
  }

  std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<Body>(json_);
  }

 private:
  bool json_;
};

spdlog::level::level_enum ToSpdlog(LogLevel level) {
  constexpr spdlog::level::level_enum kLevels[] = {spdlog::level::debug, spdlog::level::info,
                                                   spdlog::level::warn, spdlog::level::err};
  return kLevels[static_cast<size_t>(level)];
}

}  // namespace

void StartLogging(const std::string& level, const std::string& format) {
  const bool json = format == "auto" ? isatty(STDERR_FILENO) == 0 : format == "json";
  auto formatter = std::make_unique<spdlog::pattern_formatter>(spdlog::pattern_time_type::utc);
  formatter->add_flag<Body>('*', json).set_pattern(
      json ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":%*})"
           : "%Y-%m-%dT%H:%M:%S.%eZ %^%l%$ %*");
  spdlog::set_default_logger(spdlog::stderr_color_mt("fitd"));
  spdlog::set_formatter(std::move(formatter));
  spdlog::set_level(spdlog::level::from_str(level));
}

bool IsLogged(LogLevel level) { return spdlog::should_log(ToSpdlog(level)); }

void Log(LogLevel level, std::string_view message, std::initializer_list<LogField> fields) {
  fields_of_line = fields;
  spdlog::log(ToSpdlog(level), "{}", message);
  fields_of_line = {};
}

}  // namespace fitd
