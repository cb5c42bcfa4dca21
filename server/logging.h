#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <variant>

namespace fitd {

// Sends the log to standard error. `format` is "json", "text", or "auto" for text on a terminal.
void StartLogging(const std::string& level, const std::string& format);

enum class LogLevel { kDebug, kInfo, kWarning, kError };

struct LogField {
  std::string_view name;
  std::variant<std::string_view, double> value;  // Empty text leaves the field out.
};

bool IsLogged(LogLevel level);
void Log(LogLevel level, std::string_view message, std::initializer_list<LogField> fields);

}  // namespace fitd
