#include "engine/jobs/ranks/rank_main.h"

#include <absl/strings/escaping.h>
#include <unistd.h>

#include <atomic>
#include <iostream>

#include "engine/base/ticker.h"
#include "engine/jobs/memory_limit.h"
#include "engine/jobs/ranks/rank_tasks.h"
#include "engine/wire/messages.h"
#include "fitd/v1/job.pb.h"

namespace fitd {
namespace {

// In one write, so that it does not mix with another rank's line.
void Say(std::string_view word, std::string_view rest = "") {
  std::cout << fmt::format("{}{}\n", word, rest) << std::flush;
}

[[noreturn]] void FailAsRank(size_t rank, const absl::Status& status) {
  const v1::Error error = ToMessage(InContext(fmt::format("machine {}", rank + 1), status));
  Say(kErrorWord, absl::Base64Escape(error.SerializeAsString()));
  _exit(1);
}

class CountedCollectives final : public Collectives {
 public:
  explicit CountedCollectives(Collectives& inner) : inner_(inner) {}

  size_t rank() const override { return inner_.rank(); }
  size_t size() const override { return inner_.size(); }
  void AllReduce(std::span<uint64_t> values) override {
    bytes_ += values.size_bytes();
    inner_.AllReduce(values);
  }
  std::string AllGather(std::string_view own) override {
    std::string all = inner_.AllGather(own);
    bytes_ += all.size();
    return all;
  }

  uint64_t bytes() const { return bytes_; }

 private:
  Collectives& inner_;
  uint64_t bytes_ = 0;
};

class Rank {
 public:
  explicit Rank(Collectives& collectives) : collectives_(collectives) {}

  absl::Status Run(const RankCommand& command) {
    if (!arrays_) FITD_RETURN_IF_ERROR(SetUp(command));
    FITD_ASSIGN_OR_RETURN(const ArchiveReader task, arrays_->Start(command.task));
    FITD_ASSIGN_OR_RETURN(const uint64_t all_rows, task.GetScalar<uint64_t>("row_count"));
    const char* folder = std::getenv("TMPDIR");
    // /tmp is often in memory.
    SpillToDisk(folder == nullptr ? "/var/tmp" : folder,
                SpillBudgetOf(command.memory_bytes, all_rows / collectives_.size()));
    const auto progress = [&](double done) {
      if (collectives_.rank() == 0) Say(kProgressWord, std::to_string(done));
    };
    ArchiveWriter result;
    FITD_ASSIGN_OR_RETURN(const size_t rows,
                          RunRankTask(task, *arrays_, collectives_, progress, result));
    result.Put("usage", Ranks{&collectives_}.Gather(std::vector<uint64_t>{
                            rows, std::max<uint64_t>(peak_bytes_, AnonymousBytesOf(getpid())),
                            arrays_->bytes_read(), collectives_.bytes()}));
    if (collectives_.rank() != 0) return absl::OkStatus();
    // A launcher may break longer lines.
    constexpr size_t kBytesPerLine = 1500;
    const std::string bytes = result.Bytes();
    for (size_t at = 0; at < bytes.size(); at += kBytesPerLine)
      Say(kResultWord, absl::Base64Escape(bytes.substr(at, kBytesPerLine)));
    Say(kDoneWord);
    return absl::OkStatus();
  }

 private:
  absl::Status SetUp(const RankCommand& command) {
    SetThreadCount(command.threads);
    FITD_ASSIGN_OR_RETURN(auto objects,
                          OpenObjectStore(command.objects.location, command.objects.s3));
    arrays_.emplace(std::move(objects));
    watcher_ = Every(std::chrono::milliseconds(50),
                     [this, rank = collectives_.rank(), limit = command.memory_bytes] {
                       peak_bytes_ = std::max<uint64_t>(peak_bytes_, AnonymousBytesOf(getpid()));
                       if (peak_bytes_ > limit) FailAsRank(rank, MemoryLimitError(limit));
                     });
    return absl::OkStatus();
  }

  CountedCollectives collectives_;
  std::optional<TaskReader> arrays_;
  std::atomic<uint64_t> peak_bytes_ = 0;
  std::jthread watcher_;
};

}  // namespace

void ServeAsRank(Collectives& collectives) {
  for (Rank rank(collectives);;) {
    std::string line;
    if (collectives.rank() == 0) std::getline(std::cin, line);
    line = collectives.AllGather(line);
    if (line.empty()) return;
    const absl::Status status = UnlessOutOfRoom([&] {
      FITD_ASSIGN_OR_RETURN(const RankCommand command, RankCommand::Decode(line));
      return rank.Run(command);
    });
    if (!status.ok()) FailAsRank(collectives.rank(), status);
  }
}

}  // namespace fitd
