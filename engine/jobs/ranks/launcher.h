#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>

#include "engine/base/file.h"

namespace fitd {

// What the operator has said about MPI.
struct MpiSettings {
  // A shell command, to which the program's path is added.
  std::string launcher = "mpirun -n {count} -host {hosts} -bind-to none";
  std::vector<std::string> hosts;  // Empty if no job may use several machines.
};

// A running MPI launcher. It ends with this object, and with the thread that started it.
class Launcher {
 public:
  // Starts fitd-rank on `count` hosts, from the one at `first` on and round again.
  static absl::StatusOr<std::unique_ptr<Launcher>> Start(const MpiSettings& settings, size_t count,
                                                         size_t first);

  Launcher(pid_t process, File input, File output)
      : process_(process), input_(std::move(input)), output_(std::move(output)) {}
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;
  ~Launcher();

  // If it has died, ReadLine() tells.
  void WriteLine(const std::string& line) const;
  // Empty once it has ended, or has been silent for `seconds`.
  std::optional<std::string> ReadLine(int seconds);

 private:
  // Whether it ended within that time.
  bool AwaitEnd(int milliseconds) const;

  pid_t process_;
  std::optional<File> input_;
  File output_;
  std::string pending_;
};

}  // namespace fitd
