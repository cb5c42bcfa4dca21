#include "server/http/http_call.h"

#include <re2/re2.h>

#include "engine/base/mapped_memory.h"
#include "server/http/request_fields.h"

namespace fitd {
namespace {

using google::protobuf::Message;

// Most clients read nothing until they have sent all, so predictions wait while a file arrives.
// Then they wait this much longer, since a fault that is found before the head is sent gets its
// status. They take no more room meanwhile than an upload may.
constexpr auto kHoldTime = std::chrono::seconds(10);
constexpr size_t kPieceBytes = size_t{1} << 20;
// A smaller body fits one packet anyway.
constexpr size_t kLeastPackedBytes = 1400;

// Of a request that has one.
v1::FileChunk* ChunkOf(Message& request) {
  const google::protobuf::FieldDescriptor* field =
      request.GetDescriptor()->FindFieldByName("chunk");
  return field == nullptr ? nullptr
                          : static_cast<v1::FileChunk*>(
                                request.GetReflection()->MutableMessage(&request, field));
}

// The first type that the header names and does not rule out, or else the default.
std::string_view ContentTypeFor(Encoding encoding, std::string accept) {
  static const RE2& refused = *new RE2(R"([^,]*;\s*q=0(\.0*)?\s*(,|$))");
  RE2::GlobalReplace(&accept, refused, "");
  return std::ranges::min(ContentTypesOf(encoding), {},
                          [&](std::string_view type) { return accept.find(type); });
}

}  // namespace

HttpCall::HttpCall(Backend& backend, const RouteMatch& match, HttpRequest& request,
                   HttpStream& stream, std::function<std::string()> peer_host)
    : ApiCall(backend, match.route.operation,
              {.authorization = request.authorization,
               .request_id = request.request_id,
               .traceparent = request.traceparent,
               .certificate_name = request.certificate_name,
               .peer_host = std::move(peer_host)}),
      match_(match),
      request_(request),
      stream_(stream) {}

absl::Status HttpCall::Handle(HttpResponse& response) {
  const ApiBinding& api = match_.route.api;
  const std::unique_ptr<Message> asked(api.request().New());
  const std::unique_ptr<Message> answer(api.response().New());
  FITD_RETURN_IF_ERROR(ReadFields(match_, request_, *asked));
  if (api.takes_file) {
    if (IsGzipped(request_).value_or(false)) gunzip_.emplace();
    const google::protobuf::FieldDescriptor* data = asked->GetDescriptor()->FindFieldByName("data");
    if (data == nullptr || !asked->GetReflection()->HasField(*asked, data)) {
      ChunkOf(*asked);
    } else if (!stream_.has_read_body()) {
      return Error(reason::kInvalidRequest, "the query names a dataset, so there must be no body");
    }
  }
  const bool packs = AcceptsGzip(request_) && api.encoding != Encoding::kEvents;
  if (api.encoding == Encoding::kJson) {
    FITD_RETURN_IF_ERROR(api.handle(*this, *asked, *answer));
    FITD_ASSIGN_OR_RETURN(response.body, ResponseJson(*answer));
    if (!packs || response.body.size() < kLeastPackedBytes) return absl::OkStatus();
    response.body = Gzip().Pack(response.body, /*last=*/true);
    response.headers = {{"Content-Encoding", "gzip"}, {"Vary", "Accept-Encoding"}};
    return absl::OkStatus();
  }

  head_.content_type = ContentTypeFor(api.encoding, request_.accept);
  encoder_ = BodyEncoder::For(api.encoding, head_.content_type);
  if (head_.content_type == "text/csv") head_.content_type += "; charset=utf-8";
  if (packs) gzip_.emplace();
  if (api.encoding == Encoding::kRows) held_.emplace();
  FITD_RETURN_IF_ERROR(api.handle(*this, *asked, *answer));
  return is_sending_ ? absl::OkStatus() : permit().Idly([&] { return StartSending(); });
}

bool HttpCall::EndStream(const absl::Status& status) {
  if (!is_sending_) return false;
  if (const std::optional<std::string> end = encoder_->End(status);
      end && SendPiece(*end, /*last=*/true).ok())
    stream_.WriteEnd();
  return true;
}

// Empty only at the end.
absl::StatusOr<std::string> HttpCall::ReadContent() {
  // Deflate shrinks at most a thousandfold, so this bounds what one message holds.
  constexpr size_t kPackedBytesAtOnce = size_t{16} << 10;
  if (!gunzip_) return stream_.ReadBody();
  std::string content;
  for (bool is_end = false; content.size() < kPieceBytes && !is_end;) {
    if (packed_.empty()) {
      FITD_ASSIGN_OR_RETURN(packed_, stream_.ReadBody());
      is_end = packed_.empty();
    }
    FITD_RETURN_IF_ERROR(gunzip_->Unpack(std::string_view(packed_).substr(0, kPackedBytesAtOnce),
                                         is_end, [&](std::string_view piece) {
                                           content += piece;
                                           return absl::OkStatus();
                                         }));
    packed_.erase(0, kPackedBytesAtOnce);
  }
  return content;
}

absl::StatusOr<bool> HttpCall::ReadMessage(Message& request) {
  if (has_read_all_) return false;
  FITD_ASSIGN_OR_RETURN(std::string content, ReadContent());
  has_read_all_ = content.empty();
  request.Clear();
  Message* owner = &request;
  if (v1::FileChunk* chunk = ChunkOf(request)) {
    chunk->set_last(has_read_all_);
    owner = chunk;
  }
  owner->GetReflection()->SetString(owner, owner->GetDescriptor()->FindFieldByName("content"),
                                    std::move(content));
  return true;
}

absl::Status HttpCall::WriteMessage(const Message& response) {
  FITD_ASSIGN_OR_RETURN(const std::string bytes, encoder_->Encode(response, head_));
  if (held_) {
    if (!hold_until_ && stream_.has_read_body()) hold_until_ = Deadline::Clock::now() + kHoldTime;
    held_bytes_ += bytes.size();
    const size_t limit_mb = backend().options.max_upload_mb;
    const bool has_room = limit_mb == 0 || held_bytes_ <= limit_mb << 20;
    if (has_room && (!hold_until_ || Deadline::Clock::now() < *hold_until_))
      return held_->Append(bytes);
  }
  if (!is_sending_) FITD_RETURN_IF_ERROR(StartSending());
  return SendPiece(bytes);
}

absl::Status HttpCall::StartSending() {
  FITD_ASSIGN_OR_RETURN(std::string_view rest, held_ ? held_->Finish() : std::string_view());
  if (gzip_)
    head_.headers.insert(head_.headers.end(),
                         {{"Content-Encoding", "gzip"}, {"Vary", "Accept-Encoding"}});
  if (!request_id().empty()) head_.headers.emplace_back("X-Request-Id", request_id());
  is_sending_ = true;
  if (!stream_.WriteHead(head_)) return CallerGone();
  for (; !rest.empty(); rest.remove_prefix(std::min(rest.size(), kPieceBytes))) {
    FITD_RETURN_IF_ERROR(SendPiece(rest.substr(0, kPieceBytes)));
    Evict(rest.substr(0, kPieceBytes));
  }
  held_.reset();
  return absl::OkStatus();
}

absl::Status HttpCall::SendPiece(std::string_view bytes, bool last) {
  const std::string packed = gzip_ ? gzip_->Pack(bytes, last) : "";
  if (gzip_) bytes = packed;
  return bytes.empty() || stream_.WritePiece(bytes) ? absl::OkStatus() : CallerGone();
}

}  // namespace fitd
