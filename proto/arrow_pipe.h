// How fitd and fitctl talk to fitd-arrow, the program that reads and writes Parquet and Arrow IPC.
// Apache Arrow brings its own protobuf, OpenSSL and C++ library, so it cannot share their process.
//
// Both sides exchange 64-bit integers, texts (a size and bytes) and arrays over one socket. A
// column of a batch is an array of doubles with NaN for a missing value, or else the ends of its
// strings and then their text.
//
// Reading: the helper starts each message with a Tag, and has no other access to the file.
//   caller   the file's size
//   helper   kSchema, rows, columns, and for each its name, its Kind and Arrow's name for its type
//   caller   how many columns it wants, and for each its position and whether as numbers
//   helper   kBatch, rows and the wanted columns, any number of times; and then kEnd
// Before any of its messages it may send kWantsBytes, an offset and a size, and waits for those
// bytes. In place of any it may send kDamaged and a text, or kTooLarge.
//
// Writing: the helper writes the file to its standard output, and exits with 0 if that went well.
//   caller   columns, and for each its name and whether it has numbers
//   caller   kBatch, rows and the columns, any number of times; and then kEnd
#pragma once

#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace fitd::arrow_pipe {

inline constexpr char kProgram[] = "fitd-arrow";
inline constexpr char kVersion[] = "1";  // Of all this; the helper refuses any other.
inline constexpr char kHowToInstall[] =
    "install micromamba or Apache Arrow's packages, run scripts/install-dependencies and build "
    "again, or use the image's target \"arrow\"";
inline constexpr size_t kMemoryLimitBytes = size_t{1} << 30;
inline constexpr int kWrongUse = 2;  // An exit status.

enum Tag : uint8_t { kWantsBytes = 1, kSchema, kBatch, kEnd, kDamaged, kTooLarge };

// Any column can be read as strings, and the first four kinds also as numbers.
enum Kind : uint8_t {
  kNumber,
  kBoolean,
  kInstant,  // As a number, in seconds since 1970 in UTC.
  kClock,    // A time of day or a duration; as a number, in seconds.
  kString,
  kDictionary,
  kList,  // Of numbers, or of such lists; as a string, in JSON.
  kUnsupported
};

// One end of the socket. After a failure nothing more is sent, and all that is received is zero.
class Channel {
 public:
  // `while_waiting` is called several times a second while the other side is silent, and may throw.
  explicit Channel(int socket, void (*while_waiting)() = nullptr)
      : socket_(socket), while_waiting_(while_waiting) {}

  bool ok() const { return ok_; }

  template <typename T>
  void SendArray(std::span<const T> values) {
    const char* bytes = reinterpret_cast<const char*>(values.data());
    Transfer(values.size_bytes(), POLLOUT, [&](size_t done, size_t left) {
      return send(socket_, bytes + done, left, MSG_DONTWAIT | MSG_NOSIGNAL);
    });
  }
  void Send(uint64_t value) { SendArray<uint64_t>({&value, 1}); }
  void SendText(std::string_view text) {
    Send(text.size());
    SendArray<char>(text);
  }

  template <typename T>
  void ReceiveArray(std::span<T> values) {
    char* bytes = reinterpret_cast<char*>(values.data());
    Transfer(values.size_bytes(), POLLIN, [&](size_t done, size_t left) {
      return recv(socket_, bytes + done, left, MSG_DONTWAIT);
    });
    if (!ok_) std::fill(values.begin(), values.end(), T());
  }
  // A value above `most` is a failure.
  uint64_t Receive(uint64_t most = UINT64_MAX) {
    uint64_t value = 0;
    ReceiveArray<uint64_t>({&value, 1});
    ok_ &= value <= most;
    return ok_ ? value : 0;
  }
  template <typename String = std::string>
  String ReceiveText() {
    String text(Receive(kMemoryLimitBytes), '\0');
    ReceiveArray<char>(text);
    return text;
  }

 private:
  template <typename Step>
  void Transfer(size_t size, int16_t event, Step step) {
    for (size_t done = 0; ok_ && done < size;) {
      const ssize_t count = step(done, size - done);
      if (count > 0) {
        done += count;
        continue;
      }
      ok_ = count < 0 && (errno == EAGAIN || errno == EINTR);
      pollfd ready{socket_, event};
      if (ok_ && poll(&ready, 1, 100) == 0 && while_waiting_ != nullptr) while_waiting_();
    }
  }

  int socket_;
  void (*while_waiting_)();
  bool ok_ = true;
};

// A running helper, which ends with this object.
class Helper {
 public:
  // `mode` is "read", "parquet" or "arrow", and the last two write to the descriptor `output`. The
  // program is looked for beside the running one, and then on the PATH.
  explicit Helper(std::string mode, int output = STDERR_FILENO) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
      start_error_ = errno;
      return;
    }
    socket_ = ends[0];
    std::error_code unknown;
    std::string program =
        std::filesystem::read_symlink("/proc/self/exe", unknown).replace_filename(kProgram);
    if (access(program.c_str(), X_OK) != 0) program = kProgram;
    std::string version = kVersion;
    const std::array<char*, 4> arguments = {program.data(), version.data(), mode.data(), nullptr};
    // Arrow's own allocators reserve more than the memory limit. The caller's secrets stay here.
    std::string allocator = "ARROW_DEFAULT_MEMORY_POOL=system";
    const std::array<char*, 2> environment = {allocator.data(), nullptr};

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    start_error_ = posix_spawnp(&process_, program.c_str(), &actions, nullptr, arguments.data(),
                                environment.data());
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (start_error_ != 0) process_ = 0;
  }
  Helper(const Helper&) = delete;
  Helper& operator=(const Helper&) = delete;
  ~Helper() {
    if (process_ != 0) kill(process_, SIGKILL);
    Wait();
  }

  // An errno, which is ENOENT if the program is not installed; or 0.
  int start_error() const { return start_error_; }
  int socket() const { return socket_; }

  // Hangs up, and returns its exit status, or -1 if a signal ended it.
  int Wait() {
    if (socket_ >= 0) close(std::exchange(socket_, -1));
    int status = 0;
    if (process_ == 0 || TEMP_FAILURE_RETRY(waitpid(process_, &status, 0)) < 0) return -1;
    process_ = 0;
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

 private:
  pid_t process_ = 0;
  int socket_ = -1;
  int start_error_ = 0;
};

}  // namespace fitd::arrow_pipe
