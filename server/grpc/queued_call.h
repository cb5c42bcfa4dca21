// Unary methods that are served from a CallQueue.
#pragma once

#include <google/protobuf/arena.h>
#include <grpcpp/support/async_unary_call.h>
#include <grpcpp/support/byte_buffer.h>

#include "server/grpc/call_queue.h"
#include "server/grpc/rpc.h"
#include "server/scoring.h"

namespace fitd {

template <typename Service, typename Request, typename Response>
struct QueuedMethod {
  Operation operation;
  // The generated function that asks for the method's next call, with its messages as bytes.
  void (Service::*ask)(grpc::ServerContext*, grpc::ByteBuffer*,
                       grpc::ServerAsyncResponseWriter<grpc::ByteBuffer>*, grpc::CompletionQueue*,
                       grpc::ServerCompletionQueue*, void*);
  // Requests that are not quick move to the pool. Both take the request's size in bytes.
  bool (*is_quick)(Backend&, const Request&, size_t);
  absl::Status (*handle)(Call&, const Request&, size_t, Response&);
  // The model that it asks, if any.
  const std::string& (Request::*subject)() const = nullptr;
};

// The messages are parsed and written here and not by gRPC, so that a request that is large or
// has no right token costs the queue's thread nothing, and a small one's messages live on the
// stack, in memory that the call before left in the cache.
template <typename Service, typename Request, typename Response>
class QueuedCall final : public CallQueue::Resident {
 public:
  QueuedCall(CallQueue& queue, Service& service,
             const QueuedMethod<Service, Request, Response>& method)
      : Resident(queue), service_(service), method_(method) {
    context_.AsyncNotifyWhenDone(&done_);
    (service.*method.ask)(&context_, &request_, &writer_, queue.get(), queue.get(), &arrived_);
  }

 private:
  enum class Place { kQueue, kLeavingQueue, kPool };

  void Begin() {
    new QueuedCall(queue_, service_, method_);
    Backend& backend = queue_.backend();
    status_ = call_.emplace(backend, method_.operation, HeadersOf(context_, backend)).Admit();
    if (!status_.ok()) return Send();
    request_.Length() <= kMaxQuickBytes ? queue_.Defer(*this) : MoveToPool();
  }

  void MoveToPool() {
    place_ = Place::kPool;
    WorkPool::Task task = call_->TaskFor(std::move(subject_), request_.Length());
    task.run = [this](const absl::Status& turn) {
      status_ = turn;
      if (turn.ok()) Work();
      Send();
    };
    const absl::Status taken = queue_.backend().pool.Submit(std::move(task));
    if (taken.ok()) return;
    status_ = taken;
    Send();
  }

  // gRPC says that a call is done, and that its response is sent, in either order.
  void EndStep() {
    if (std::exchange(has_one_end_, true)) delete this;
  }

  void Work() override {
    status_ = call_->Run([this] { return Respond(); });
  }

  absl::Status Respond() {
    alignas(std::max_align_t) char first_block[8192];
    google::protobuf::Arena arena(first_block, sizeof(first_block));
    Request& request = *google::protobuf::Arena::CreateMessage<Request>(&arena);
    const size_t bytes = request_.Length();
    FITD_RETURN_IF_ERROR(Parse(request_, request));
    if (place_ == Place::kPool) {
      request_.Clear();
    } else if (!method_.is_quick(queue_.backend(), request, bytes)) {
      place_ = Place::kLeavingQueue;
      if (method_.subject != nullptr) subject_ = (request.*method_.subject)();
      return absl::OkStatus();
    }
    Response& response = *google::protobuf::Arena::CreateMessage<Response>(&arena);
    FITD_RETURN_IF_ERROR(method_.handle(*call_, request, bytes, response));
    return Serialize(response, response_);
  }

  void Send() override {
    if (place_ == Place::kLeavingQueue) return MoveToPool();
    writer_.Finish(response_, Finish(*call_, context_, status_), &sent_);
  }

  Service& service_;
  const QueuedMethod<Service, Request, Response>& method_;
  CallQueue::Step arrived_{[this](bool ok) { ok ? Begin() : delete this; }};
  CallQueue::Step sent_{[this](bool) { EndStep(); }};
  CallQueue::Step done_{[this](bool) {
    if (context_.IsCancelled()) call_->Cancel();
    EndStep();
  }};
  grpc::ByteBuffer request_;
  grpc::ByteBuffer response_;
  grpc::ServerContext context_;
  grpc::ServerAsyncResponseWriter<grpc::ByteBuffer> writer_{&context_};
  std::optional<Call> call_;
  Place place_ = Place::kQueue;
  std::string subject_;  // Unknown for a request that is too large to parse here.
  absl::Status status_;
  bool has_one_end_ = false;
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
