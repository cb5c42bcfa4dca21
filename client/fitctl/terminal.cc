#include "client/fitctl/terminal.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <utf8proc.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <set>

namespace fitd::fitctl {
namespace {

constexpr char kEraseLine[] = "\r\x1b[K";
constexpr int32_t kInvalidByte = -1;

// The progress line that is on the terminal now, if any.
std::string shown_progress;
std::string interrupt_note;

struct Character {
  int32_t code;
  std::string_view bytes;
};

Character TakeCharacter(std::string_view& text) {
  int32_t code = 0;
  const auto size = utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()),
                                     static_cast<utf8proc_ssize_t>(text.size()), &code);
  const Character taken{size > 0 ? code : kInvalidByte, text.substr(0, size > 0 ? size : 1)};
  text.remove_prefix(taken.bytes.size());
  return taken;
}

// Control characters, and the marks that reorder the text after them.
bool SteersTerminal(int32_t code) {
  return utf8proc_category(code) == UTF8PROC_CATEGORY_CC || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

size_t Width(std::string_view printable) {
  size_t width = 0;
  while (!printable.empty()) width += utf8proc_charwidth(TakeCharacter(printable).code);
  return width;
}

void ClearProgress() {
  if (!shown_progress.empty()) std::fputs(kEraseLine, stderr);
  shown_progress.clear();
}

[[noreturn]] void FailToWrite() {
  fmt::print(stderr, "fitctl: cannot write the output: {}\n", std::strerror(errno));
  std::_Exit(EXIT_FAILURE);
}

[[noreturn]] void FailWith(int status, std::string_view message,
                           const std::vector<std::string>& advice) {
  Note(fmt::format("fitctl: {}", message));
  for (const std::string& line : advice) Note(line);
  Exit(status);
}

}  // namespace

bool IsUtf8(std::string_view text) {
  while (!text.empty()) {
    if (TakeCharacter(text).code == kInvalidByte) return false;
  }
  return true;
}

std::string Printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const auto [code, bytes] = TakeCharacter(text);
    if (code != kInvalidByte && !SteersTerminal(code)) {
      shown += bytes;
    } else if (code == '\n' || code == '\t') {
      shown += code == '\n' ? "\\n" : "\\t";
    } else if (bytes.size() == 1) {
      shown += fmt::format("\\x{:02x}", static_cast<uint8_t>(bytes[0]));
    } else {
      shown += fmt::format("\\u{:04x}", code);
    }
  }
  return shown;
}

bool OutputIsTerminal() { return isatty(STDOUT_FILENO) != 0; }

void Write(std::string_view bytes) {
  if (!shown_progress.empty() && OutputIsTerminal()) ClearProgress();
  // Flushed, so that results and notes keep their order and a pipe gets answers as they come.
  if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size() ||
      std::fflush(stdout) != 0) {
    FailToWrite();
  }
}

void Say(std::string_view line) {
  ClearProgress();
  Write(Printable(line) + '\n');
}

void Note(std::string_view line) {
  ClearProgress();
  std::fputs((Printable(line) + '\n').c_str(), stderr);
}

void Warn(const std::string& message) {
  static std::set<std::string> given;
  if (given.insert(message).second) Note("warning: " + message);
}

void ShowProgress(std::string_view activity, std::optional<double> fraction) {
  constexpr int kBarWidth = 20;
  winsize window{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) != 0) return;  // Not a terminal.
  std::string line;
  if (fraction) {
    const double done = std::clamp(*fraction, 0.0, 1.0);
    line = fmt::format("[{:<{}}] {:3.0f}% ", std::string(std::lround(done * kBarWidth), '='),
                       kBarWidth, std::floor(100 * done));
  }
  line += Printable(activity);
  // A line that wrapped could not be erased.
  const size_t columns = window.ws_col > 0 ? window.ws_col : 80;
  std::string_view rest = line;
  for (size_t width = 2; !rest.empty() && width < columns;) {
    width += utf8proc_charwidth(TakeCharacter(rest).code);
  }
  line.resize(line.size() - rest.size());
  if (line != shown_progress) std::fputs((kEraseLine + line).c_str(), stderr);
  shown_progress = line;
}

void NoteOnInterrupt(const std::vector<std::string>& lines) {
  interrupt_note = "\n";
  for (const std::string& line : lines) interrupt_note += Printable(line) + '\n';
  std::signal(SIGINT, [](int signal) {
    [[maybe_unused]] const ssize_t written =
        write(STDERR_FILENO, interrupt_note.data(), interrupt_note.size());
    // Dying of the signal tells a shell to stop its script too.
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  });
}

void Exit(int status) {
  ClearProgress();
  // Some file systems report a full disk only now.
  if (std::fclose(stdout) != 0 && status == EXIT_SUCCESS) FailToWrite();
  std::_Exit(status);
}

void Fail(std::string_view message, const std::vector<std::string>& advice) {
  FailWith(EXIT_FAILURE, message, advice);
}

void FailUsage(std::string_view message, const std::vector<std::string>& advice) {
  FailWith(2, message, advice);
}

TextTable::TextTable(std::vector<std::string> headings) {
  for (std::string& heading : headings) {
    right_aligned_.push_back(heading.starts_with('>'));
    if (right_aligned_.back() || heading.starts_with('<')) heading.erase(0, 1);
  }
  AddRow(std::move(headings));
}

void TextTable::AddRow(std::vector<std::string> cells) {
  cells.resize(right_aligned_.size());
  for (std::string& cell : cells) cell = Printable(cell);
  rows_.push_back(std::move(cells));
}

void TextTable::Print() const {
  // One very long cell sticks out, rather than pushing the whole column aside.
  constexpr size_t kWidestColumn = 48;
  std::vector<std::string> lines(rows_.size());
  for (size_t column = 0; column < right_aligned_.size(); ++column) {
    size_t width = 0;
    for (size_t row = 1; row < rows_.size(); ++row) {
      width = std::max(width, Width(rows_[row][column]));
    }
    if (width == 0) continue;
    width = std::min(kWidestColumn, std::max(width, Width(rows_[0][column])));
    for (size_t row = 0; row < rows_.size(); ++row) {
      const std::string& cell = rows_[row][column];
      const std::string padding(width - std::min(width, Width(cell)), ' ');
      lines[row] += "  " + (right_aligned_[column] ? padding + cell : cell + padding);
    }
  }
  for (std::string& line : lines) {
    line.erase(line.find_last_not_of(' ') + 1);
    if (!line.empty()) Say(line);
  }
}

std::string Figure(double number) {
  if (number == 0) return "0";
  const bool whole_digits = std::abs(number) >= 999.95 && std::abs(number) < 1e15;
  return whole_digits ? fmt::format("{:.0f}", number) : fmt::format("{:#.4g}", number);
}

std::string Grouped(size_t count) {
  return count < 1000 ? std::to_string(count)
                      : fmt::format("{},{:03}", Grouped(count / 1000), count % 1000);
}

std::string Count(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", Grouped(count), noun, count == 1 ? "" : "s");
}

std::string ByteSize(double bytes) {
  if (bytes < 1e3) return fmt::format("{:.0f} B", bytes);
  if (bytes < 1e6) return fmt::format("{:.1f} kB", bytes / 1e3);
  if (bytes < 1e9) return fmt::format("{:.1f} MB", bytes / 1e6);
  return fmt::format("{:.1f} GB", bytes / 1e9);
}

}  // namespace fitd::fitctl
