// A completion queue with its thread. A quick request is read, answered and sent by that one
// thread, which costs half the processor time of a thread for each call.
#pragma once

#include <grpcpp/completion_queue.h>

#include <thread>

#include "server/backend.h"

namespace fitd {

class CallQueue {
 public:
  // What an operation that was started on the queue goes on with. Its address is gRPC's tag.
  struct Step {
    std::function<void(bool ok)> proceed;
  };

  // A call that owns itself, from asking gRPC for it until its last step.
  class Resident {
   public:
    explicit Resident(CallQueue& queue) : queue_(queue) { ++queue.residents_; }
    Resident(const Resident&) = delete;
    Resident& operator=(const Resident&) = delete;
    virtual ~Resident() { --queue_.residents_; }

    // Both follow Defer(), with no step of the queue in between.
    virtual void Work() = 0;
    virtual void Send() = 0;

   protected:
    CallQueue& queue_;
  };

  CallQueue(Backend& backend, std::unique_ptr<grpc::ServerCompletionQueue> queue)
      : backend_(backend), queue_(std::move(queue)) {}
  // Requires that the server has shut down.
  ~CallQueue();

  void Start();

  // Has quick work done together with that of the requests that have arrived by now; it waits for
  // no others. gRPC's code and a model's push each other out of the processor's caches, so taking
  // turns for each request would double the model's time. Only for the queue's own thread.
  void Defer(Resident& call) { deferred_.push_back(&call); }

  Backend& backend() const { return backend_; }
  grpc::ServerCompletionQueue* get() const { return queue_.get(); }

 private:
  void Run();
  void FinishDeferred();

  Backend& backend_;
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::atomic<int> residents_ = 0;
  std::vector<Resident*> deferred_;
  std::jthread thread_;
};

}  // namespace fitd
