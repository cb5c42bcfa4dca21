#include "client/connection.h"

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>
#include <google/protobuf/descriptor.h>
#include <grpcpp/channel.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include <optional>

#include "client/credentials.h"
#include "client/make_error.h"
#include "fitd/v1/status.pb.h"

namespace fitd::client {
namespace {

using google::protobuf::Message;
using GenericStub = grpc::TemplatedGenericStub<Message, Message>;

constexpr int kMaxResponseBytes = 128 << 20;
constexpr std::string_view kTlsScheme = "tls://";

std::string MethodTaking(const google::protobuf::Descriptor& request_type) {
  const google::protobuf::ServiceDescriptor& service = *request_type.file()->service(0);
  int index = 0;
  while (service.method(index)->input_type() != &request_type) ++index;
  return absl::StrCat("/", service.full_name(), "/", service.method(index)->name());
}

std::string ReasonIn(const std::string& details) {
  v1::RpcStatus status;
  v1::RpcErrorInfo info;
  const bool found = status.ParseFromString(details) && status.details_size() > 0 &&
                     info.ParseFromString(status.details(0).value());
  return found ? info.reason() : "";
}

absl::Status TimedOut(const std::string& address) {
  return MakeError(absl::StatusCode::kDeadlineExceeded, kTimedOut,
                   absl::StrCat("fitd at ", address, " did not answer in time"));
}

absl::Status FromGrpc(const grpc::Status& status, const std::string& address) {
  if (status.ok()) return absl::OkStatus();
  const auto code = static_cast<absl::StatusCode>(status.error_code());
  const std::string reason = ReasonIn(status.error_details());
  if (reason.empty() && code == absl::StatusCode::kDeadlineExceeded) return TimedOut(address);
  if (reason.empty() && code == absl::StatusCode::kUnavailable) {
    return MakeError(
        code, kUnreachable,
        absl::StrCat("no fitd answers at ", address, " (", status.error_message(), ")"));
  }
  return MakeError(code, reason, status.error_message());
}

void Drain(grpc::CompletionQueue& queue) {
  queue.Shutdown();
  void* tag = nullptr;
  bool ok = false;
  while (queue.Next(&tag, &ok)) {
  }
}

}  // namespace

Connection::Connection(std::string address, const Credentials& credentials)
    : address_(std::move(address)) {
  const bool always_tls = address_.starts_with(kTlsScheme);
  const std::string target = address_.substr(always_tls ? kTlsScheme.size() : 0);
  const auto transport = TransportFor(credentials, always_tls);
  const auto authorization = AuthorizationFor(credentials);
  status_ = transport.status();
  status_.Update(authorization.status());
  if (!status_.ok()) return;
  authorization_ = *authorization;

  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxResponseBytes);
  // gRPC's own pauses grow to two minutes, long after a restarted server is back.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  // Despite its name, this is how long one attempt to connect may take.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 5000);
  // By default a name is resolved at most every 30 s, which outlasts a rolling update.
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 500);
  // Else a new client would inherit the failures and pauses of others in this process.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // A name with several addresses is a set of replicas, any of which can answer any call.
  arguments.SetLoadBalancingPolicyName("round_robin");
  // gRPC obeys http_proxy even for this machine, which no proxy can reach.
  if (target.starts_with("127.") || target.starts_with("localhost:") ||
      target.starts_with("ipv4:127.") || target.starts_with("[::1]")) {
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  }
  channel_ = grpc::CreateCustomChannel(target, *transport, arguments);
}

void Connection::Identify(grpc::ClientContext& context) const {
  if (!authorization_.empty()) context.AddMetadata("authorization", authorization_);
}

bool Connection::connected() const {
  return channel_ && channel_->GetState(/*try_to_connect=*/false) == GRPC_CHANNEL_READY;
}

void Connection::AwaitConnected(absl::Time deadline) const {
  if (!channel_) return;
  // After a name has failed to resolve, as that of a service without pods does, gRPC's pauses grow
  // to two minutes, and no argument bounds them.
  while (!channel_->WaitForConnected(
             absl::ToChronoTime(std::min(deadline, absl::Now() + absl::Seconds(1)))) &&
         absl::Now() < deadline) {
    grpc::experimental::ChannelResetConnectionBackoff(channel_.get());
  }
}

absl::Status Connection::Call(const Message& request, Message& response,
                              absl::Time deadline) const {
  if (!status_.ok()) return status_;
  grpc::CompletionQueue queue;
  grpc::ClientContext context;
  Identify(context);
  context.set_deadline(absl::ToChronoTime(deadline));
  const std::string method = MethodTaking(*request.GetDescriptor());
  const auto call = GenericStub(channel_).PrepareUnaryCall(&context, method, request, &queue);
  call->StartCall();
  grpc::Status status;
  call->Finish(&response, &status, &status);
  void* tag = nullptr;
  bool ok = false;
  queue.Next(&tag, &ok);
  Drain(queue);
  return FromGrpc(status, address_);
}

// An operation's tag is the address of the member that it concerns.
struct Stream::State {
  Event Next(absl::Time deadline, Message& response);

  std::string address;
  std::string method;
  absl::Duration timeout;
  grpc::CompletionQueue queue;
  grpc::ClientContext context;
  std::unique_ptr<grpc::ClientAsyncReaderWriter<Message, grpc::ByteBuffer>> call;
  bool writable = false;
  bool wrote_last = false;
  grpc::ByteBuffer incoming;
  grpc::Status outcome;
  std::optional<absl::Status> status;
};

Stream::Event Stream::State::Next(absl::Time deadline, Message& response) {
  while (!status) {
    void* tag = nullptr;
    bool ok = false;
    if (queue.AsyncNext(&tag, &ok, absl::ToChronoTime(deadline)) !=
        grpc::CompletionQueue::GOT_EVENT) {
      return Event::kNone;
    }
    if (tag == &writable) {
      // After a failed write the read fails too, and then the server's status says why.
      writable = ok && !wrote_last;
      if (writable) return Event::kWritten;
    } else if (tag == &outcome) {
      status = FromGrpc(outcome, address);
    } else if (!ok) {
      call->Finish(&outcome, &outcome);
    } else if (grpc::SerializationTraits<Message>::Deserialize(&incoming, &response).ok()) {
      call->Read(&incoming, &incoming);
      return Event::kResponse;
    } else {
      status = absl::InternalError(
          absl::StrCat("the response from ", address, " is not a fitd response"));
    }
  }
  return Event::kEnded;
}

Stream::Stream(const Connection& connection, const google::protobuf::Descriptor& request_type,
               absl::Duration timeout)
    : state_(std::make_unique<State>()) {
  State& state = *state_;
  state.address = connection.address_;
  state.method = MethodTaking(request_type);
  state.timeout = timeout;
  if (!connection.status_.ok()) {
    state.status = connection.status_;
    return;
  }
  connection.Identify(state.context);
  state.call = grpc::TemplatedGenericStub<Message, grpc::ByteBuffer>(connection.channel_)
                   .PrepareCall(&state.context, state.method, &state.queue);
  state.call->StartCall(&state.writable);
  state.call->Read(&state.incoming, &state.incoming);
}

Stream::~Stream() {
  state_->context.TryCancel();
  Drain(state_->queue);
}

bool Stream::writable() const { return state_->writable && !state_->status; }

void Stream::Write(const Message& request, bool last) {
  state_->writable = false;
  state_->wrote_last = last;
  grpc::WriteOptions options;
  if (last) options.set_last_message();
  state_->call->Write(request, options, &state_->writable);
}

Stream::Event Stream::Wait(Message& response) {
  const Event event = state_->Next(absl::Now() + state_->timeout, response);
  if (event != Event::kNone) return event;
  state_->context.TryCancel();
  state_->status = TimedOut(state_->address);
  return Event::kEnded;
}

Stream::Event Stream::Poll(Message& response) { return state_->Next(absl::UnixEpoch(), response); }

const absl::Status& Stream::status() const { return *state_->status; }

}  // namespace fitd::client
