// Unary methods that are served from a CallQueue.
#pragma once

#include <google/protobuf/arena.h>
#include <grpcpp/support/async_unary_call.h>

#include "server/grpc/call_queue.h"
#include "server/grpc/rpc.h"

namespace fitd {

template <typename Service, typename Request, typename Response>
struct QueuedMethod {
  Operation operation;
  // The generated function that asks for the method's next call.
  void (Service::*ask)(grpc::ServerContext*, Request*, grpc::ServerAsyncResponseWriter<Response>*,
                       grpc::CompletionQueue*, grpc::ServerCompletionQueue*, void*);
  // Requests that are not quick move to the pool. Both take the request's size in bytes.
  bool (*is_quick)(Backend&, const Request&, size_t);
  absl::Status (*handle)(Call&, const Request&, size_t, Response&);
};

template <typename Service, typename Request, typename Response>
class QueuedCall final : public CallQueue::Resident {
 public:
  QueuedCall(CallQueue& queue, Service& service,
             const QueuedMethod<Service, Request, Response>& method)
      : Resident(queue), service_(service), method_(method) {
    (service.*method.ask)(&context_, &request_, &writer_, queue.get(), queue.get(), &arrived_);
  }

 private:
  void Begin() {
    new QueuedCall(queue_, service_, method_);
    Backend& backend = queue_.backend();
    status_ = call_.emplace(backend, method_.operation, HeadersOf(context_, backend)).Admit();
    if (!status_.ok()) return Send();
    request_bytes_ = request_.ByteSizeLong();
    if (method_.is_quick(backend, request_, request_bytes_)) return queue_.Defer(*this);
    const absl::Status taken = backend.pool.Submit(request_bytes_, [this] {
      Work();
      Send();
    });
    if (taken.ok()) return;
    status_ = taken;
    Send();
  }

  void Work() override {
    status_ =
        call_->Run([this] { return method_.handle(*call_, request_, request_bytes_, response_); });
  }

  void Send() override { writer_.Finish(response_, Finish(*call_, context_, status_), &sent_); }

  Service& service_;
  const QueuedMethod<Service, Request, Response>& method_;
  CallQueue::Step arrived_{[this](bool ok) { ok ? Begin() : delete this; }};
  CallQueue::Step sent_{[this](bool) { delete this; }};
  alignas(std::max_align_t) char first_block_[4096];
  google::protobuf::Arena arena_{first_block_, sizeof(first_block_)};
  Request& request_ = *google::protobuf::Arena::CreateMessage<Request>(&arena_);
  Response& response_ = *google::protobuf::Arena::CreateMessage<Response>(&arena_);
  grpc::ServerContext context_;
  grpc::ServerAsyncResponseWriter<Response> writer_{&context_};
  std::optional<Call> call_;
  size_t request_bytes_ = 0;
  absl::Status status_;
};

// Call once the server has started. `method` must outlive the queue.
template <typename Service, typename Base, typename Request, typename Response>
void Offer(CallQueue& queue, Service& service,
           const QueuedMethod<Base, Request, Response>& method) {
  // Enough for the requests that one read of a socket brings.
  constexpr int kCallsAskedFor = 16;
  for (int i = 0; i < kCallsAskedFor; ++i)
    new QueuedCall<Base, Request, Response>(queue, service, method);
}

}  // namespace fitd
