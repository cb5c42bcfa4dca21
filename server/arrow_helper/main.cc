// fitd-arrow reads and writes Parquet and Arrow IPC for fitd and fitctl. See proto/arrow_pipe.h.
#include <malloc.h>
#include <sys/resource.h>

#include <fstream>
#include <iostream>

#include "server/arrow_helper/reading.h"
#include "server/arrow_helper/writing.h"

namespace fitd::arrow_pipe {
namespace {

// A file may claim any size. Whatever it does here, the server goes on, and keeps none of its rows.
void LimitResources() {
  const rlimit no_dump{0, 0};
  setrlimit(RLIMIT_CORE, &no_dump);
  std::ofstream("/proc/self/oom_score_adj") << 1000;
#ifndef FITD_SANITIZED
  const rlimit memory{kMemoryLimitBytes, kMemoryLimitBytes};
  setrlimit(RLIMIT_DATA, &memory);
#endif
}

template <typename Work>
arrow::Status Catching(Work work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    return arrow::Status::OutOfMemory("out of memory");
  } catch (const std::exception& error) {
    return arrow::Status::Invalid(error.what());
  }
}

int Run(std::string_view mode) {
  Channel channel(STDIN_FILENO);
  if (mode != "read") {
    const arrow::Status status = Catching([&] { return WriteFile(channel, mode == "parquet"); });
    if (!status.ok() && channel.ok()) std::cerr << kProgram << ": " << status.ToString() << '\n';
    return status.ok() ? 0 : 1;
  }
  LimitResources();
  // Each batch then reuses the pages of the one before.
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
  const arrow::Status status = Catching([&] { return ReadFile(channel); });
  // Parquet's reader passes on only the text of some errors.
  const bool is_too_large = status.IsOutOfMemory() || status.IsCapacityError() ||
                            status.message().find("Out of memory") != std::string::npos;
  channel.Send(status.ok() ? kEnd : is_too_large ? kTooLarge : kDamaged);
  channel.SendText(status.message());
  return 0;
}

}  // namespace
}  // namespace fitd::arrow_pipe

int main(int argc, char** argv) {
  namespace helper = fitd::arrow_pipe;
  if (argc == 3 && std::string_view(argv[1]) == helper::kVersion) return helper::Run(argv[2]);
  std::cerr << helper::kProgram << " is started by fitd and fitctl of the same release\n";
  return helper::kWrongUse;
}
