// Child processes for tests.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/scratch_folder.h"

namespace fitd {

std::string ReadFile(const std::string& path);

// Waits for `condition`, and returns false if it still fails after much longer than it should need.
bool Eventually(const std::function<bool()>& condition);

// Whether a process exists and is no zombie.
bool IsRunning(pid_t process);

struct Launch {
  std::vector<std::string> command;
  std::vector<std::string> environment;  // NAME=VALUE; nothing else is inherited but sanitizers'.
  std::string input = "/dev/null";
  std::string output;  // Captured if empty.
};

struct Ended {
  int status;  // As a shell reports it: 128 + the signal, for a process that one ended.
  std::string out;
  std::string err;
};

// A program that is killed with this object, or if the test program dies.
class Process {
 public:
  explicit Process(Launch launch);
  ~Process();

  pid_t id() const { return id_; }
  std::string out() const { return ReadFile(folder_.path() + "/out"); }
  std::string err() const { return ReadFile(folder_.path() + "/err"); }
  std::vector<pid_t> Children() const;
  std::vector<pid_t> ChildrenNamed(const std::string& name) const;
  std::vector<pid_t> Jobs() const { return ChildrenNamed("fitd-job"); }
  bool Catches(int signal) const;

  bool HasEnded();
  void Signal(int signal);
  // Stops it until it gets SIGCONT.
  void Freeze();
  Ended Wait();

 private:
  ScratchFolder folder_;
  pid_t id_;
  std::optional<int> status_;
};

}  // namespace fitd
