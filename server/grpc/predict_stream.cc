#include "server/grpc/predict_stream.h"

#include <grpcpp/alarm.h>

#include <deque>
#include <future>

#include "server/grpc/rpc.h"
#include "server/scoring.h"

namespace fitd {
namespace {

constexpr size_t kMaxRequestsReadAhead = 32;

// One call. It reads the quick requests that have arrived, answers them all on the queue's thread,
// and writes the responses to the socket at once. A slow request gets a thread, and the stream to
// itself: a thread of the pool could be held for ever by a caller that does not read.
class QueuedStream final : public CallQueue::Resident {
 public:
  QueuedStream(CallQueue& queue, StreamMethod& service) : Resident(queue), service_(service) {
    context_.AsyncNotifyWhenDone(&done_);
    service.RequestPredictStream(&context_, &stream_, queue.get(), queue.get(), &arrived_);
  }

 private:
  struct Received {
    v1::PredictStreamRequest request;
    size_t bytes = 0;
    bool is_quick = false;
  };

  void Begin() {
    new QueuedStream(queue_, service_);
    Rpc& rpc =
        rpc_.emplace(queue_.backend(), &context_, Operation("PredictStream"), Rpc::Polling::kOff);
    session_.emplace(rpc, [this](v1::PredictStreamResponse response) {
      if (is_on_own_thread_) return WriteAndWait(response);
      predictions_.push_back(std::move(response));
      return absl::OkStatus();
    });
    if (absl::Status acquired = rpc.Run([&] { return rpc.AcquirePermit(); }); !acquired.ok())
      ending_ = std::move(acquired);
    Advance();
  }

  // Starts whatever can be started. Every step ends with it.
  void Advance() {
    if (is_on_own_thread_ || is_writing_) return;
    if (is_finished_) {
      if (!is_reading_ && is_done_) delete this;
      return;
    }
    if (!ending_ && requests_.empty() && has_input_ended_)
      ending_ = session_->is_inside_file() ? Rpc::BrokenUpload() : absl::OkStatus();
    if (!predictions_.empty()) return WritePrediction();
    if (ending_) {
      is_writing_ = is_finished_ = true;
      return stream_.Finish(Finish(*rpc_, context_, *ending_), &written_);
    }
    rpc_->permit().set_idle(requests_.empty());
    if (!requests_.empty() && !is_deferred_) {
      if (!requests_.front().is_quick) return StartOwnThread();
      is_deferred_ = true;
      queue_.Defer(*this);
    }
    if (is_reading_ || has_input_ended_ || requests_.size() >= kMaxRequestsReadAhead ||
        (!requests_.empty() && !requests_.back().is_quick)) {
      return;
    }
    is_reading_ = true;
    stream_.Read(&incoming_, &read_);
  }

  void OnRead(bool ok) {
    is_reading_ = false;
    has_input_ended_ = !ok;
    if (ok) {
      const size_t bytes = incoming_.ByteSizeLong();
      const bool is_quick = IsQuick(queue_.backend(), incoming_, bytes);
      requests_.push_back({std::move(incoming_), bytes, is_quick});
    }
    Advance();
  }

  void Work() override {
    constexpr auto kMaxTurn = std::chrono::milliseconds(1);
    const auto until = std::chrono::steady_clock::now() + kMaxTurn;
    do {
      Take(requests_.front());
      requests_.pop_front();
    } while (!ending_ && !requests_.empty() && requests_.front().is_quick &&
             std::chrono::steady_clock::now() < until);
  }

  void Send() override {
    is_deferred_ = false;
    Advance();
  }

  void Take(const Received& received) {
    const v1::PredictStreamRequest& request = received.request;
    absl::Status status =
        rpc_->Run([&] { return session_->Take(request, received.bytes, received.is_quick); });
    // After a file's last chunk, only the end of the stream is still to come.
    if (status.ok() && !queue_.backend().ready && request.has_data() &&
        request.data().dataset().empty()) {
      status = Error(reason::kShuttingDown, "fitd is stopping; open a new stream");
    }
    if (!status.ok()) ending_ = std::move(status);
  }

  void WritePrediction() {
    grpc::WriteOptions options;
    // The first write also carries the headers, and would never end if it were held back.
    if (predictions_.size() > 1 && has_written_) options.set_buffer_hint();
    is_writing_ = has_written_ = true;
    rpc_->permit().set_idle(true);
    stream_.Write(predictions_.front(), options, &written_);
    predictions_.pop_front();
  }

  void OnWritten(bool ok) {
    is_writing_ = false;
    if (!ok) {
      predictions_.clear();
      ending_ = Rpc::CallerGone();
    }
    Advance();
  }

  void StartOwnThread() {
    is_on_own_thread_ = true;
    thread_ = std::jthread([this, received = std::move(requests_.front())] {
      Take(received);
      alarm_.Set(queue_.get(), gpr_inf_past(GPR_CLOCK_MONOTONIC), &thread_ended_);
    });
    requests_.pop_front();
  }

  absl::Status WriteAndWait(const v1::PredictStreamResponse& response) {
    return rpc_->permit().Idly([&] {
      has_written_ = true;
      std::future<bool> has_succeeded = (write_result_ = {}).get_future();
      stream_.Write(response, &written_for_thread_);
      return has_succeeded.get() ? absl::OkStatus() : Rpc::CallerGone();
    });
  }

  StreamMethod& service_;
  CallQueue::Step arrived_{[this](bool ok) { ok ? Begin() : delete this; }};
  CallQueue::Step read_{[this](bool ok) { OnRead(ok); }};
  CallQueue::Step written_{[this](bool ok) { OnWritten(ok); }};
  CallQueue::Step written_for_thread_{
      [this](bool ok) { std::promise(std::move(write_result_)).set_value(ok); }};
  CallQueue::Step done_{[this](bool) {
    is_done_ = true;
    if (context_.IsCancelled()) rpc_->Cancel();
    if (is_finished_) Advance();
  }};
  CallQueue::Step thread_ended_{[this](bool) {
    thread_.join();
    is_on_own_thread_ = false;
    Advance();
  }};

  grpc::ServerContext context_;
  grpc::ServerAsyncReaderWriter<v1::PredictStreamResponse, v1::PredictStreamRequest> stream_{
      &context_};
  std::optional<Rpc> rpc_;
  std::optional<PredictSession> session_;
  v1::PredictStreamRequest incoming_;
  std::deque<Received> requests_;
  std::deque<v1::PredictStreamResponse> predictions_;
  std::optional<absl::Status> ending_;
  bool is_reading_ = false;
  bool has_input_ended_ = false;
  bool is_deferred_ = false;
  bool is_writing_ = false;
  bool has_written_ = false;
  bool is_finished_ = false;
  bool is_done_ = false;

  bool is_on_own_thread_ = false;
  std::promise<bool> write_result_;
  grpc::Alarm alarm_;
  std::jthread thread_;
};

}  // namespace

void OfferPredictStream(CallQueue& queue, StreamMethod& service) {
  new QueuedStream(queue, service);
}

}  // namespace fitd
