#include "tests/support/process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

namespace fitd {
namespace {

std::vector<char*> Pointers(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

// The text after "name:" in the kernel's account of a process; empty if the process is gone.
std::string StatusField(pid_t process, const std::string& name) {
  std::istringstream status(ReadFile("/proc/" + std::to_string(process) + "/status"));
  std::string word;
  while (status >> word && word != name + ":") {
  }
  return status >> word ? word : "";
}

}  // namespace

std::string ReadFile(const std::string& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

bool Eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

bool IsRunning(pid_t process) {
  const std::string state = StatusField(process, "State");
  return !state.empty() && state != "Z" && state != "X";
}

Process::Process(Launch launch) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (std::string_view(*entry).find("SAN_OPTIONS=") != std::string_view::npos) {
      launch.environment.emplace_back(*entry);
    }
  }
  const std::vector<char*> command = Pointers(launch.command);
  const std::vector<char*> environment = Pointers(launch.environment);
  const std::string out = launch.output.empty() ? folder_.path() + "/out" : launch.output;
  const std::string err = folder_.path() + "/err";
  id_ = fork();
  if (id_ < 0) std::abort();
  if (id_ > 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // A shell makes its background programs ignore Ctrl-C.
  std::signal(SIGINT, SIG_DFL);
  constexpr int kWrite = O_WRONLY | O_CREAT | O_NOCTTY | O_CLOEXEC;
  dup2(open(launch.input.c_str(), O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(open(out.c_str(), kWrite, 0600), STDOUT_FILENO);
  dup2(open(err.c_str(), kWrite, 0600), STDERR_FILENO);
  execvpe(command[0], command.data(), environment.data());
  _exit(127);
}

Process::~Process() {
  Signal(SIGKILL);
  if (!status_) waitpid(id_, nullptr, 0);
}

std::vector<pid_t> Process::Children() const {
  std::vector<pid_t> children;
  for (const auto& thread :
       std::filesystem::directory_iterator("/proc/" + std::to_string(id_) + "/task")) {
    std::istringstream listed(ReadFile(thread.path() / "children"));
    for (pid_t child = 0; listed >> child;) children.push_back(child);
  }
  return children;
}

std::vector<pid_t> Process::ChildrenNamed(const std::string& name) const {
  std::vector<pid_t> children = Children();
  std::erase_if(children, [&](pid_t child) { return StatusField(child, "Name") != name; });
  return children;
}

bool Process::Catches(int signal) const {
  return (std::stoull("0" + StatusField(id_, "SigCgt"), nullptr, 16) >> (signal - 1) & 1) != 0;
}

bool Process::HasEnded() {
  int status = 0;
  if (!status_ && waitpid(id_, &status, WNOHANG) == id_) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return status_.has_value();
}

void Process::Signal(int signal) {
  if (!HasEnded()) kill(id_, signal);
}

void Process::Freeze() {
  Signal(SIGSTOP);
  siginfo_t stopped{};
  waitid(P_PID, id_, &stopped, WSTOPPED);
}

Ended Process::Wait() {
  Eventually([this] { return HasEnded(); });
  return {status_.value_or(-1), out(), err()};
}

}  // namespace fitd
