#include "engine/jobs/job_board.h"

namespace fitd {

uint64_t JobBoard::revision() const {
  const std::lock_guard lock(mutex_);
  return revision_;
}

void JobBoard::Wait(uint64_t revision, Clock::time_point deadline) const {
  std::unique_lock lock(mutex_);
  changed_.wait_until(lock, deadline, [&] { return revision_ != revision; });
}

void JobBoard::AnnounceChange() {
  const std::lock_guard lock(mutex_);
  ++revision_;
  changed_.notify_all();
}

void JobBoard::Enter(const std::string& id) {
  const std::lock_guard lock(mutex_);
  running_[id] = {};
}

void JobBoard::Leave(const std::string& id) {
  const std::lock_guard lock(mutex_);
  running_.erase(id);
}

void JobBoard::PostProgress(const std::string& id, const v1::Job& report) {
  {
    const std::lock_guard lock(mutex_);
    Entry& entry = running_.at(id);
    entry.progress = report.progress();
    entry.stage = report.stage();
  }
  AnnounceChange();
}

void JobBoard::FillProgress(v1::Job& job) const {
  const std::lock_guard lock(mutex_);
  const auto entry = running_.find(job.id());
  if (job.state() != v1::JOB_STATE_RUNNING || entry == running_.end()) return;
  job.set_progress(entry->second.progress);
  job.set_stage(entry->second.stage);
}

void JobBoard::AskToStop(const std::string& id) {
  const std::lock_guard lock(mutex_);
  if (const auto entry = running_.find(id); entry != running_.end()) entry->second.stop = true;
}

bool JobBoard::ShouldStop(const std::string& id) const {
  const std::lock_guard lock(mutex_);
  return closed_ || running_.at(id).stop;
}

void JobBoard::Close() {
  {
    const std::lock_guard lock(mutex_);
    closed_ = true;
  }
  AnnounceChange();
}

bool JobBoard::closed() const {
  const std::lock_guard lock(mutex_);
  return closed_;
}

}  // namespace fitd
