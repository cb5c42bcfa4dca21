#include "client/fitctl/text/terminal.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <set>

#include "client/fitctl/text/unicode.h"

namespace fitd::fitctl {
namespace {

constexpr char kEraseLine[] = "\r\x1b[K";

// The progress line that is on the terminal now, if any.
std::string shown_progress;
std::string interrupt_note;
bool has_written_output = false;

void ClearProgress() {
  if (!shown_progress.empty()) std::fputs(kEraseLine, stderr);
  shown_progress.clear();
}

[[noreturn]] void FailToWrite() {
  fmt::print(stderr, "fitctl: cannot write the output: {}\n", std::strerror(errno));
  std::_Exit(EXIT_FAILURE);
}

}  // namespace

bool OutputIsTerminal() { return isatty(STDOUT_FILENO) != 0; }

bool HasWrittenOutput() { return has_written_output; }

void Write(std::string_view bytes) {
  has_written_output = true;
  if (!shown_progress.empty() && OutputIsTerminal()) ClearProgress();
  // Flushed, so that results and notes keep their order and a pipe gets predictions as they come.
  if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size() ||
      std::fflush(stdout) != 0) {
    FailToWrite();
  }
}

void Say(std::string_view line) {
  ClearProgress();
  Write(Printable(line) + '\n');
}

void Print(const TextTable& table) {
  for (const std::string& line : table.Lines()) Say(line);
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
  // A line that wrapped could not be erased.
  const size_t columns = window.ws_col > 0 ? window.ws_col : 80;
  line = Shortened(line.append(activity), columns - 1);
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

void Fail(std::string_view message, const std::vector<std::string>& advice, int status) {
  Note(fmt::format("fitctl: {}", message));
  for (const std::string& line : advice) Note(line);
  Exit(status);
}

void FailUsage(std::string_view message, const std::vector<std::string>& advice) {
  Fail(message, advice, 2);
}

}  // namespace fitd::fitctl
