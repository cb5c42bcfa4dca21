#include "server/call.h"

#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include "engine/base/wording.h"
#include "engine/store/digest.h"
#include "engine/store/reasons.h"
#include "server/logging.h"

namespace fitd {
namespace {

constexpr Reason kWorkerOnly{absl::StatusCode::kFailedPrecondition, "WORKER_ONLY"};
constexpr size_t kMaxRequestIdBytes = 128;
constexpr size_t kMaxSubjectBytes = 201;  // A name, "@" and an alias.
constexpr int kMaxRefusalsLoggedPerSecond = 100;

bool IsPlainWord(std::string_view text, size_t max_bytes) {
  return text.size() <= max_bytes && std::ranges::all_of(text, absl::ascii_isgraph);
}

struct TraceContext {
  std::string_view trace_id;
  std::string_view parent_id;
};

// The ids of a header of W3C Trace Context, or none if it is not valid. A later version than 00 may
// add fields.
TraceContext ParseTraceparent(std::string_view header) {
  static const RE2& form = *new RE2(
      "00-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}|"
      "(0[1-9a-f]|[1-9a-e][0-9a-f]|f[0-9a-e])-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}(-.*)?");
  if (header.empty() || !RE2::FullMatch({header.begin(), header.size()}, form)) return {};
  const TraceContext ids{header.substr(3, 32), header.substr(36, 16)};
  const auto is_zero = [](std::string_view id) {
    return id.find_first_not_of('0') == std::string_view::npos;
  };
  return is_zero(ids.trace_id) || is_zero(ids.parent_id) ? TraceContext() : ids;
}

// So that a caller in a loop cannot fill the disk with the log. The metrics count them all.
bool MayLogRefusal() {
  static std::atomic<int64_t> second = 0;
  static std::atomic<int> logged = 0;
  const int64_t now = Deadline::Clock::now().time_since_epoch() / std::chrono::seconds(1);
  if (second.exchange(now) != now) logged = 0;
  return ++logged <= kMaxRefusalsLoggedPerSecond;
}

}  // namespace

Call::Call(Backend& backend, Operation operation, const CallHeaders& headers)
    : backend_(backend), operation_(operation), headers_(headers) {
  ++backend_.calls_in_flight;
  if (IsPlainWord(headers.request_id, kMaxRequestIdBytes)) request_id_ = headers.request_id;
}

absl::Status Call::Admit() {
  const OperationRule& rule = operation_.rule();
  if (rule.role == Role::kAnyone) return absl::OkStatus();
  FITD_ASSIGN_OR_RETURN(caller_, backend_.tokens.Identify(headers_.authorization));
  if (backend_.is_worker && !rule.is_monitoring()) {
    return Error(kWorkerOnly, "this fitd only runs jobs; call one whose --role is serve or all");
  }
  is_admitted_ = caller_->role >= rule.role;
  if (is_admitted_) return absl::OkStatus();
  return Error(reason::kNotAllowed, "{} needs the role {}, but the token of {} has the role {}",
               rule.name, NameOf(rule.role), Quote(caller_->name), NameOf(caller_->role));
}

absl::Status Call::Run(absl::FunctionRef<absl::Status()> handler) {
  return UnlessOutOfRoom([&] {
    if (!is_admitted_) FITD_RETURN_IF_ERROR(Admit());
    FITD_RETURN_IF_ERROR(deadline().Check());
    return handler();
  });
}

std::string Call::caller_key() const {
  const std::string name = actor();
  return name.empty() ? headers_.peer_host() : name;
}

WorkPool::Task Call::TaskFor(std::string subject, size_t bytes) const {
  return {caller_key(), std::move(subject), bytes, deadline()};
}

absl::Status Call::Finish(const absl::Status& status) {
  const std::chrono::nanoseconds time = Deadline::Clock::now() - start_;
  OperationCounters& counters = backend_.counters[operation_.index()];
  counters.latencies.Add(time);
  counters.by_code[static_cast<size_t>(status.code())].fetch_add(1, std::memory_order_relaxed);
  Log(status, time);
  if (!absl::IsNotFound(status) || !caller_ || prefix().empty()) return status;
  // What follows suggests other names, which may lie outside the prefix.
  const std::string_view message = MessageOf(status);
  return MakeError({status.code(), ReasonOf(status)}, message.substr(0, message.find("; ")));
}

void Call::Log(const absl::Status& status, std::chrono::nanoseconds time) {
  const bool own_fault = absl::IsInternal(status) || absl::IsDataLoss(status) ||
                         ReasonOf(status) == reason::kDiskFull.name ||
                         ReasonOf(status) == reason::kMisconfigured.name;
  const LogLevel level = own_fault                   ? LogLevel::kError
                         : !status.ok()              ? LogLevel::kWarning
                         : operation_.rule().audited ? LogLevel::kInfo
                                                     : LogLevel::kDebug;
  if (!IsLogged(level) || (!status.ok() && !MayLogRefusal())) return;
  if (request_id_.empty()) request_id_ = RandomId();
  const TraceContext trace = ParseTraceparent(headers_.traceparent);
  // These quote cells, which must not outlast their dataset in the log.
  const bool quotes_data = absl::IsInvalidArgument(status) || absl::IsResourceExhausted(status);
  fitd::Log(level,
            status.ok()   ? "done"
            : quotes_data ? WithoutValues(MessageOf(status))
                          : std::string(MessageOf(status)),
            {{"request_id", request_id_},
             {"trace_id", trace.trace_id},
             {"parent_span_id", trace.parent_id},
             {"operation", operation_.rule().name},
             {"actor", actor()},
             {"subject", IsPlainWord(subject_, kMaxSubjectBytes) ? subject_ : Quote(subject_)},
             {"result", result_},
             {"model_id", model_id_},
             {"code", absl::StatusCodeToString(status.code())},
             {"reason", ReasonOf(status)},
             {"seconds", std::chrono::duration<double>(time).count()}});
}

absl::Status Call::Authorize(const std::string& name) {
  if (subject_.empty()) subject_ = name;
  if (name.starts_with(prefix())) return absl::OkStatus();
  return Error(reason::kNotAllowed,
               "the token of {} covers only names that start with {}, and {} does not",
               Quote(caller_->name), Quote(prefix()), Quote(name));
}

absl::Status Call::Authorize(const v1::Data& data) {
  if (data.dataset().empty()) return absl::OkStatus();
  if (caller_->role < Role::kTrain) {
    return Error(reason::kNotAllowed,
                 "reading a dataset needs the role train; send the rows instead");
  }
  // Only its uploader has been told the random name of a temporary one.
  return IsTemporaryDataset(data.dataset()) ? absl::OkStatus() : Authorize(data.dataset());
}

absl::Status Call::AuthorizeAll() const {
  if (prefix().empty()) return absl::OkStatus();
  return Error(reason::kNotAllowed, "{} covers every model, so it needs a token without a prefix",
               operation_.rule().name);
}

bool Call::MaySee(const v1::Job& job) const {
  const std::string& subject = job.model().empty() ? job.dataset() : job.model();
  return subject.starts_with(prefix()) || (subject.empty() && job.actor() == caller_->name);
}

std::string Call::actor() const {
  return caller_ && !caller_->name.empty() ? caller_->name : std::string(headers_.certificate_name);
}

}  // namespace fitd
