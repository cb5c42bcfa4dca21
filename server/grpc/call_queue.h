// Unary methods that are served straight from a completion queue. A quick request is read, answered
// and sent by one thread, which costs half the processor time of a thread for each call.
#pragma once

#include <google/protobuf/arena.h>
#include <grpcpp/completion_queue.h>
#include <grpcpp/support/async_unary_call.h>

#include <thread>

#include "server/grpc/rpc.h"

namespace fitd {

template <typename Service, typename Request, typename Response>
struct QueuedMethod {
  Operation operation;
  // The generated function that asks for the method's next call.
  void (Service::*ask)(grpc::ServerContext*, Request*, grpc::ServerAsyncResponseWriter<Response>*,
                       grpc::CompletionQueue*, grpc::ServerCompletionQueue*, void*);
  // Requests that are not quick move to the pool.
  bool (*is_quick)(Backend&, const Request&);
  absl::Status (*handle)(Call&, const Request&, Response&);
};

// A completion queue with its thread.
class CallQueue {
 public:
  CallQueue(Backend& backend, std::unique_ptr<grpc::ServerCompletionQueue> queue)
      : backend_(backend), queue_(std::move(queue)) {}

  // Requires that the server has shut down.
  ~CallQueue() {
    // A call that still lives may yet use the queue.
    while (live_calls_ > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    queue_->Shutdown();
    if (!thread_.joinable()) Run();
  }

  // Call once the server has started. `method` must outlive the queue.
  template <typename Service, typename Base, typename Request, typename Response>
  void Offer(Service& service, const QueuedMethod<Base, Request, Response>& method) {
    for (int i = 0; i < kCallsAskedFor; ++i)
      new QueuedCall<Base, Request, Response>(*this, service, method);
  }

  void Start() {
    thread_ = std::jthread([this] { Run(); });
  }

 private:
  // Enough for the requests that one read of a socket brings.
  static constexpr int kCallsAskedFor = 16;

  class Tag {
   public:
    virtual ~Tag() = default;
    virtual void Proceed(bool ok) = 0;
  };

  // Owns itself, from asking for a call until the answer has gone.
  template <typename Service, typename Request, typename Response>
  class QueuedCall final : public Tag {
   public:
    QueuedCall(CallQueue& owner, Service& service,
               const QueuedMethod<Service, Request, Response>& method)
        : owner_(owner), service_(service), method_(method) {
      ++owner_.live_calls_;
      (service.*method.ask)(&context_, &request_, &writer_, owner.queue_.get(), owner.queue_.get(),
                            static_cast<Tag*>(this));
    }

    void Proceed(bool ok) override {
      if (!ok || call_) {
        std::atomic<int>& live_calls = owner_.live_calls_;
        delete this;
        --live_calls;
        return;
      }
      new QueuedCall(owner_, service_, method_);
      Backend& backend = owner_.backend_;
      absl::Status status =
          call_.emplace(backend, method_.operation, HeadersOf(context_, backend)).Admit();
      if (status.ok() && method_.is_quick(backend, request_)) return Handle();
      if (status.ok()) status = backend.pool.Submit(request_.ByteSizeLong(), [this] { Handle(); });
      if (!status.ok()) Reply(status);
    }

   private:
    void Handle() {
      Reply(call_->Run([this] { return method_.handle(*call_, request_, response_); }));
    }
    void Reply(const absl::Status& status) {
      writer_.Finish(response_, Finish(*call_, context_, status), static_cast<Tag*>(this));
    }

    CallQueue& owner_;
    Service& service_;
    const QueuedMethod<Service, Request, Response>& method_;
    alignas(std::max_align_t) char first_block_[4096];
    google::protobuf::Arena arena_{first_block_, sizeof(first_block_)};
    Request& request_ = *google::protobuf::Arena::CreateMessage<Request>(&arena_);
    Response& response_ = *google::protobuf::Arena::CreateMessage<Response>(&arena_);
    grpc::ServerContext context_;
    grpc::ServerAsyncResponseWriter<Response> writer_{&context_};
    std::optional<Call> call_;
  };

  void Run() {
    void* tag = nullptr;
    for (bool ok = false; queue_->Next(&tag, &ok);) static_cast<Tag*>(tag)->Proceed(ok);
  }

  Backend& backend_;
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::atomic<int> live_calls_ = 0;
  std::jthread thread_;
};

}  // namespace fitd
