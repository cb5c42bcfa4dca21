#include "engine/jobs/job_process.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <google/protobuf/io/coded_stream.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <sys/socket.h>
#include <array>
#include <csignal>
#include <cstring>
#include <optional>

#include "engine/jobs/memory_limit.h"

namespace fitd {
namespace {

// Memory is checked this often. A process can touch about 100 MB of new pages in that time.
constexpr int kWatchMilliseconds = 20;
constexpr int kLoaderFailed = 127;

// Gives the child `files` as the descriptors from kSpecDescriptor on, and none of the others.
absl::StatusOr<pid_t> Spawn(const std::array<int, 3>& files) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const absl::Cleanup destroy = [&] { posix_spawn_file_actions_destroy(&actions); };
  // By way of higher numbers, so that none is overwritten before it has been moved.
  const int spare = std::max(kTaskDescriptor, *std::max_element(files.begin(), files.end())) + 1;
  for (int i = 0; i < std::ssize(files); ++i) {
    posix_spawn_file_actions_adddup2(&actions, files[i], spare + i);
  }
  for (int i = 0; i < std::ssize(files); ++i) {
    posix_spawn_file_actions_adddup2(&actions, spare + i, kSpecDescriptor + i);
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, kTaskDescriptor + 1);

  std::string program = "fitd";
  std::string flag = kRunJobFlag;
  const std::array<char*, 3> arguments = {program.data(), flag.data(), nullptr};
  pid_t process = 0;
  // This path stays the running program even after an upgrade has replaced its file.
  errno = posix_spawn(&process, "/proc/self/exe", &actions, nullptr, arguments.data(), environ);
  // That is how a descriptor past the limit is refused.
  if (errno == EBADF) errno = EMFILE;
  if (errno != 0) return SystemError("start", "the job's process");
  return process;
}

// Removes the first report from `pending`, if all of it has arrived.
std::optional<v1::Job> TakeReport(std::string& pending) {
  google::protobuf::io::CodedInputStream in(reinterpret_cast<const uint8_t*>(pending.data()),
                                            static_cast<int>(pending.size()));
  uint32_t size = 0;
  if (!in.ReadVarint32(&size) || pending.size() - in.CurrentPosition() < size) return std::nullopt;
  v1::Job report;
  report.ParseFromArray(pending.data() + in.CurrentPosition(), static_cast<int>(size));
  pending.erase(0, in.CurrentPosition() + size);
  return report;
}

}  // namespace

absl::StatusOr<std::unique_ptr<JobProcess>> JobProcess::Start() {
  File spec(memfd_create("fitd-job", MFD_CLOEXEC), "the job's spec");
  if (spec.descriptor() < 0) return SystemError("create", spec.path());
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return SystemError("create", "the job's pipe");
  File reports(ends[0], "the job's pipe");
  const File childs_end(ends[1], reports.path());
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return SystemError("create", "the job's socket");
  File trades(ends[0], "the job's socket");
  const File childs_socket(ends[1], trades.path());
  FITD_ASSIGN_OR_RETURN(const pid_t process, Spawn({spec.descriptor(), childs_end.descriptor(),
                                                    childs_socket.descriptor()}));
  return std::make_unique<JobProcess>(process, std::move(spec), std::move(reports),
                                      std::move(trades));
}

JobProcess::JobProcess(pid_t process, File spec, File reports, File trades)
    : process_(process),
      spec_(std::move(spec)),
      reports_(std::move(reports)),
      trades_(std::move(trades)) {}

JobProcess::~JobProcess() {
  if (process_ == 0) return;
  kill(process_, SIGKILL);
  waitpid(process_, nullptr, 0);
}

bool JobProcess::IsAlive() {
  if (process_ != 0 && waitpid(process_, nullptr, WNOHANG) == process_) process_ = 0;
  return process_ != 0;
}

absl::Status JobProcess::Begin(JobSpec order) {
  order.parent_process = getpid();
  limits_ = order.limits;
  FITD_RETURN_IF_ERROR(spec_.Write(order.Encode()));
  // If the process has ended, Await() finds out why.
  send(trades_.descriptor(), "", 1, MSG_NOSIGNAL);
  return absl::OkStatus();
}

absl::StatusOr<v1::Job> JobProcess::Await(absl::FunctionRef<bool(const v1::Job*)> go_on) {
  std::string pending;
  std::array<char, 1 << 16> buffer;
  std::optional<v1::Job> progress;
  const auto deadline = std::chrono::steady_clock::now() + limits_.time;
  while (go_on(progress ? &*progress : nullptr)) {
    progress.reset();
    if (AnonymousBytesOf(process_) > limits_.memory_bytes)
      return MemoryLimitError(limits_.memory_bytes);
    if (std::chrono::steady_clock::now() > deadline) {
      return Error(reason::kLimitExceeded,
                   "the job exceeded its time limit of {} s; ask for less work, or raise fitd's "
                   "--job-seconds",
                   limits_.time.count());
    }
    pollfd watched{reports_.descriptor(), POLLIN};
    if (poll(&watched, 1, kWatchMilliseconds) <= 0) continue;
    const ssize_t size = read(reports_.descriptor(), buffer.data(), buffer.size());
    if (size == 0) return ExplainDeath();
    if (size > 0) pending.append(buffer.data(), size);
    while (std::optional<v1::Job> report = TakeReport(pending)) {
      if (report->result_case() != v1::Job::RESULT_NOT_SET) return *std::move(report);
      progress = std::move(report);
    }
  }
  return Error(reason::kCallCancelled, "the job was stopped");
}

absl::Status JobProcess::ExplainDeath() {
  int status = 0;
  waitpid(std::exchange(process_, 0), &status, 0);
  if (WIFEXITED(status) && WEXITSTATUS(status) == kLoaderFailed)
    return Error(reason::kOutOfResources, "the job's process could not load its libraries");
  if (!WIFSIGNALED(status)) {
    return Error(reason::kJobCrashed, "the job's process exited with {}; fitd's log may say why",
                 WEXITSTATUS(status));
  }
  return Error(reason::kJobCrashed, "the job's process was ended by signal {} ({}); {}",
               WTERMSIG(status), strsignal(WTERMSIG(status)),
               WTERMSIG(status) == SIGKILL ? "the machine may have run out of memory"
                                           : "fitd's log may say why");
}

absl::StatusOr<std::unique_ptr<JobProcess>> SpareProcess::Take() {
  const std::lock_guard lock(mutex_);
  std::unique_ptr<JobProcess> spare = std::move(process_);
  if (spare && spare->IsAlive()) return spare;
  return JobProcess::Start();
}

void SpareProcess::Refill() {
  const std::lock_guard lock(mutex_);
  if (!process_) process_ = JobProcess::Start().value_or(nullptr);
}

}  // namespace fitd
