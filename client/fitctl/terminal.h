// All that fitctl writes: results to standard output, and the rest to standard error.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fitd::fitctl {

bool IsUtf8(std::string_view text);
// `text` with its control characters and invalid bytes spelled out, so that a terminal shows them
// instead of obeying them.
std::string Printable(std::string_view text);
bool OutputIsTerminal();

// Bytes for standard output, as they are. A failed write ends the program.
void Write(std::string_view bytes);
// A line for standard output, made printable.
void Say(std::string_view line = "");
// A line for standard error, made printable.
void Note(std::string_view line);
// A warning for standard error, unless it was already given.
void Warn(const std::string& message);

// Draws a line on standard error if that is a terminal, until anything else is written.
void ShowProgress(std::string_view activity, std::optional<double> fraction);
// From now on, Ctrl-C prints these lines before it ends the program.
void NoteOnInterrupt(const std::vector<std::string>& lines);

// These end the program at once, which spares it the wait for gRPC's threads.
[[noreturn]] void Exit(int status);
[[noreturn]] void Fail(std::string_view message, const std::vector<std::string>& advice = {});
[[noreturn]] void FailUsage(std::string_view message, const std::vector<std::string>& advice = {});

// Aligned columns for people.
class TextTable {
 public:
  // A heading that starts with ">" aligns its column to the right; "<" is the default. A column
  // whose cells are all empty is left out.
  explicit TextTable(std::vector<std::string> headings);

  void AddRow(std::vector<std::string> cells);
  void Print() const;

 private:
  std::vector<bool> right_aligned_;
  std::vector<std::vector<std::string>> rows_;  // The headings come first.
};

// Four significant digits, or all those before the point.
std::string Figure(double number);
// "12,345".
std::string Grouped(size_t count);
// "1 row", "12,345 rows".
std::string Count(size_t count, std::string_view noun);
// "13.2 kB".
std::string ByteSize(double bytes);

}  // namespace fitd::fitctl
