#include "server/grpc/call_queue.h"

namespace fitd {
namespace {

constexpr int kMaxStepsAtOnce = 64;
// A response waits no longer for the work of those that came with it.
constexpr auto kMaxHoldingTime = std::chrono::microseconds(200);

}  // namespace

CallQueue::~CallQueue() {
  // A call that still lives may yet use the queue.
  while (residents_ > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  queue_->Shutdown();
  if (!thread_.joinable()) Run();
}

void CallQueue::Start() {
  thread_ = std::jthread([this] { Run(); });
}

void CallQueue::Run() {
  void* tag = nullptr;
  bool ok = false;
  const auto has_another = [&] {
    return queue_->AsyncNext(&tag, &ok, gpr_inf_past(GPR_CLOCK_MONOTONIC)) ==
           grpc::CompletionQueue::GOT_EVENT;
  };
  while (queue_->Next(&tag, &ok)) {
    int steps = 0;
    do {
      // A copy, since a call's last step deletes the call.
      const auto proceed = static_cast<Step*>(tag)->proceed;
      proceed(ok);
    } while (!deferred_.empty() && ++steps < kMaxStepsAtOnce && has_another());
    FinishDeferred();
  }
}

void CallQueue::FinishDeferred() {
  using Clock = std::chrono::steady_clock;
  // Sending may defer more, which joins the end.
  for (size_t worked = 0, sent = 0; sent < deferred_.size();) {
    const auto until = Clock::now() + kMaxHoldingTime;
    do {
      deferred_[worked++]->Work();
    } while (worked < deferred_.size() && Clock::now() < until);
    while (sent < worked) deferred_[sent++]->Send();
  }
  deferred_.clear();
}

}  // namespace fitd
