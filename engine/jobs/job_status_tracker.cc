#include "engine/jobs/job_status_tracker.h"

namespace fitd {
namespace {

std::string WaitingStage(const absl::Status& cause) {
  return cause.ok() ? "" : fmt::format("waiting: {}", MessageOf(cause));
}

}  // namespace

uint64_t JobStatusTracker::revision() const {
  const std::lock_guard lock(mutex_);
  return revision_;
}

void JobStatusTracker::Wait(uint64_t revision, Clock::time_point deadline) const {
  std::unique_lock lock(mutex_);
  changed_.wait_until(lock, deadline, [&] { return revision_ != revision; });
}

void JobStatusTracker::AnnounceChange() {
  const std::lock_guard lock(mutex_);
  ++revision_;
  changed_.notify_all();
}

void JobStatusTracker::Enter(const std::string& lease, const std::string& job) {
  const std::lock_guard lock(mutex_);
  running_[lease] = {job};
}

void JobStatusTracker::Leave(const std::string& lease) {
  const std::lock_guard lock(mutex_);
  running_.erase(lease);
}

bool JobStatusTracker::is_busy() const {
  const std::lock_guard lock(mutex_);
  return !running_.empty();
}

void JobStatusTracker::PostProgress(const std::string& lease, const v1::Job& report) {
  {
    const std::lock_guard lock(mutex_);
    Entry& entry = running_.at(lease);
    entry.progress = report.progress();
    entry.stage = report.stage();
    entry.report = report;
  }
  AnnounceChange();
}

void JobStatusTracker::PostWait(const std::string& lease, const absl::Status& cause) {
  const std::lock_guard lock(mutex_);
  running_.at(lease).stage = WaitingStage(cause);
}

void JobStatusTracker::PostQueueWait(const absl::Status& cause) {
  const std::lock_guard lock(mutex_);
  queue_stage_ = WaitingStage(cause);
}

void JobStatusTracker::FillProgress(v1::Job& job) const {
  const std::lock_guard lock(mutex_);
  if (job.state() == v1::JOB_STATE_QUEUED) job.set_stage(queue_stage_);
  for (const auto& [lease, entry] : running_) {
    if (job.state() != v1::JOB_STATE_RUNNING || entry.job != job.id() || entry.stop) continue;
    job.set_progress(entry.progress);
    job.set_stage(entry.stage);
    *job.mutable_trials() = entry.report.trials();
    if (entry.report.has_search()) *job.mutable_search() = entry.report.search();
  }
}

void JobStatusTracker::AskToStop(const std::string& id) {
  const std::lock_guard lock(mutex_);
  for (auto& [lease, entry] : running_) entry.stop |= lease == id || entry.job == id;
}

bool JobStatusTracker::ShouldStop(const std::string& lease) const {
  const std::lock_guard lock(mutex_);
  return closed_ || running_.at(lease).stop;
}

void JobStatusTracker::Close() {
  {
    const std::lock_guard lock(mutex_);
    closed_ = true;
  }
  AnnounceChange();
}

bool JobStatusTracker::closed() const {
  const std::lock_guard lock(mutex_);
  return closed_;
}

}  // namespace fitd
