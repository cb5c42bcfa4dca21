#include "engine/jobs/ranks/launcher.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "engine/store/reasons.h"

namespace fitd {
namespace {

// Its reading end and its writing end.
absl::StatusOr<std::pair<File, File>> NewPipe() {
  constexpr char kName[] = "the launcher's pipe";
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return SystemError("create", kName);
  return std::pair(File(ends[0], kName), File(ends[1], kName));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Launcher>> Launcher::Start(const MpiSettings& settings, size_t count,
                                                          size_t first) {
  if (count > settings.hosts.size()) {
    return Error(reason::kInvalidRequest,
                 "`machines` is {}, but fitd was started with {} in --mpi-hosts", count,
                 settings.hosts.size());
  }
  std::error_code unknown;
  const std::string program =
      std::filesystem::read_symlink("/proc/self/exe", unknown).replace_filename("fitd-rank");
  if (access(program.c_str(), X_OK) != 0) {
    return Error(
        reason::kMisconfigured,
        "several machines need the program fitd-rank beside fitd; it is built where MPI is "
        "installed");
  }
  std::vector<std::string> hosts;
  for (size_t i = 0; i < count; ++i)
    hosts.push_back(settings.hosts[(first + i) % settings.hosts.size()]);
  const std::string command =
      "exec " +
      absl::StrReplaceAll(settings.launcher, {{"{count}", std::to_string(count)},
                                              {"{hosts}", absl::StrJoin(hosts, ",")}}) +
      R"( "$0")";

  FITD_ASSIGN_OR_RETURN(auto input, NewPipe());
  FITD_ASSIGN_OR_RETURN(auto output, NewPipe());
  std::signal(SIGPIPE, SIG_IGN);
  const pid_t process = fork();
  if (process < 0) return SystemError("start", "the MPI launcher");
  if (process == 0) {
    // On this signal a launcher ends its ranks. A job's process has it blocked.
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    dup2(input.first.descriptor(), STDIN_FILENO);
    dup2(output.second.descriptor(), STDOUT_FILENO);
    dup2(output.second.descriptor(), STDERR_FILENO);
    closefrom(STDERR_FILENO + 1);
    execl("/bin/sh", "sh", "-c", command.c_str(), program.c_str(), nullptr);
    _exit(1);
  }
  return std::make_unique<Launcher>(process, std::move(input.second), std::move(output.first));
}

Launcher::~Launcher() {
  // The ranks end with their input.
  input_.reset();
  for (const int signal : {SIGTERM, SIGKILL}) {
    if (AwaitEnd(3000)) return;
    kill(process_, signal);
  }
  waitpid(process_, nullptr, 0);
}

bool Launcher::AwaitEnd(int milliseconds) const {
  for (int waited = 0; waitpid(process_, nullptr, WNOHANG) == 0; waited += 5) {
    if (waited >= milliseconds) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

void Launcher::WriteLine(const std::string& line) const {
  if (input_) input_->Write(line + '\n').IgnoreError();
}

std::optional<std::string> Launcher::ReadLine(int seconds) {
  size_t end = 0;
  while ((end = pending_.find('\n')) == std::string::npos) {
    std::array<char, 4096> buffer;
    pollfd watched{output_.descriptor(), POLLIN};
    if (poll(&watched, 1, 1000 * seconds) <= 0) return std::nullopt;
    const ssize_t size = read(output_.descriptor(), buffer.data(), buffer.size());
    if (size <= 0) return std::nullopt;
    pending_.append(buffer.data(), size);
  }
  std::string line = pending_.substr(0, end);
  pending_.erase(0, end + 1);
  return line;
}

}  // namespace fitd
