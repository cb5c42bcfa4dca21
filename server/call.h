// One request, whichever front end it came by: who may make it, and its line in the log and in the
// metrics.
#pragma once

#include <absl/functional/function_ref.h>

#include "engine/base/deadline.h"
#include "server/backend.h"

namespace fitd {

// What a front end knows before it looks at a request's body. The texts outlive the call.
struct CallHeaders {
  std::string_view authorization;
  std::string_view request_id;
  std::string_view traceparent;
  std::string_view certificate_name;
  Deadline deadline;
  std::function<std::string()> peer_host;
};

class Call {
 public:
  Call(Backend& backend, Operation operation, const CallHeaders& headers);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() { --backend_.calls_in_flight; }

  // Authorizes a request: checks whether the token, as the file stands now, has the operation's
  // role.
  absl::Status Admit();

  // Runs `handler` if the caller is admitted and the deadline has not passed.
  absl::Status Run(absl::FunctionRef<absl::Status()> handler);

  // Stops the call's work soon, since its caller has left. Any thread may call it.
  void Cancel() { is_cancelled_ = true; }

  // Tells callers apart, so that they can take turns: the actor, or else the host.
  std::string caller_key() const;
  // A task of this call for a pool, without its work.
  WorkPool::Task TaskFor(std::string subject, size_t bytes) const;
  // Returns what `work` does, a Status or StatusOr, having run it on the pool in the caller's turn.
  template <typename Work>
  auto InTurn(Work work) {
    std::invoke_result_t<Work> result;
    const absl::Status begun = backend_.pool.Await(TaskFor(subject_, 0), [&] {
      FITD_RETURN_IF_ERROR(deadline().Check());
      result = work();
      return absl::OkStatus();
    });
    return begun.ok() ? std::move(result) : begun;
  }
  // Counts memory that the call will hold until it ends.
  absl::Status Reserve(size_t bytes) { return memory_.Grow(bytes); }

  // Counts and logs the call, and returns the status that its caller may see.
  absl::Status Finish(const absl::Status& status);

  // Refuses a model or dataset outside the caller's prefix.
  absl::Status Authorize(const std::string& name);
  // The same for any dataset that `data` names. Reading one takes the role "train".
  absl::Status Authorize(const v1::Data& data);
  // Refuses a caller that has a prefix.
  absl::Status AuthorizeAll() const;
  bool MaySee(const v1::Job& job) const;

  Backend& backend() const { return backend_; }
  Registry& registry() const { return backend_.registry; }
  Role role() const { return caller_->role; }
  Deadline deadline() const { return {headers_.deadline.time, &is_cancelled_}; }
  const std::string& prefix() const { return caller_->prefix; }
  // Who is recorded as having made a change.
  std::string actor() const;
  // The caller's own; or, once Finish() has logged the call, the one in the log; or empty.
  const std::string& request_id() const { return request_id_; }

  // Names in the log what the call made, such as a job.
  void set_result(std::string result) { result_ = std::move(result); }
  // Names in the log the version that the call used or made.
  void set_model_id(const std::string& id) { model_id_ = id; }

 private:
  void Log(const absl::Status& status, std::chrono::nanoseconds time);

  Backend& backend_;
  const Operation operation_;
  const CallHeaders headers_;
  const Deadline::Clock::time_point start_ = Deadline::Clock::now();
  std::shared_ptr<const Caller> caller_;
  bool is_admitted_ = false;
  std::string request_id_;
  std::string subject_;
  std::string result_;
  std::string model_id_;
  std::atomic<bool> is_cancelled_ = false;
  MemoryBudget::Share memory_{backend_.memory};
};

}  // namespace fitd
