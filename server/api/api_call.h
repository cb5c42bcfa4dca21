// One call of fitd.v1, whether it came by gRPC or by HTTP.
#pragma once

#include "server/call.h"

namespace fitd {

// Its handler runs on a thread that may block. A front end says how its messages travel.
class ApiCall : public Call {
 public:
  using Call::Call;
  virtual ~ApiCall() = default;

  // A call that may last must do this first; a second time does nothing.
  absl::Status AcquirePermit();
  // These need the permit.
  ConcurrencyLimiter::Permit& permit() { return *permit_; }
  // False once the caller has sent all its messages.
  absl::StatusOr<bool> Read(google::protobuf::Message& request) {
    return permit_->Idly([&] { return ReadMessage(request); });
  }
  absl::Status Write(const google::protobuf::Message& response) {
    return permit_->Idly([&] { return WriteMessage(response); });
  }

  // Gives `take` each message that carries a chunk of one file, starting with `message`, which has
  // been read. Refuses a stream that ends before the last chunk, or goes on after it.
  template <typename Request, typename Take>
  absl::Status ReadChunks(Request& message, Take take) {
    for (bool has_more = true; has_more;) {
      FITD_RETURN_IF_ERROR(take(message));
      const bool was_last = message.chunk().last();
      FITD_ASSIGN_OR_RETURN(has_more, Read(message));
      if (!was_last) continue;
      if (!has_more) return absl::OkStatus();
      return Error(reason::kBrokenUpload,
                   "the stream continues after the chunk that is marked as last");
    }
    return BrokenUpload();
  }

  // Adds to an upload, unless that would take it past `limit_mb`. With 0 there is no limit.
  absl::Status AppendUpload(TempBlob& temp_blob, std::string_view bytes, size_t limit_mb);
  // The same for bytes that are not kept as they are.
  absl::Status CountUpload(size_t bytes, size_t limit_mb);
  size_t uploaded_bytes() const { return uploaded_bytes_; }

  static absl::Status CallerGone();
  static absl::Status BrokenUpload();

 protected:
  // Another thread calls these two, so a derived class's destructor must call ReleasePermit().
  // Makes a blocked read or write fail.
  virtual void Interrupt() = 0;
  // Many times a second. It may notice that the caller has left, and then calls Cancel().
  virtual void Poll() {}
  void ReleasePermit() { permit_.reset(); }

  virtual absl::StatusOr<bool> ReadMessage(google::protobuf::Message& request) = 0;
  virtual absl::Status WriteMessage(const google::protobuf::Message& response) = 0;

 private:
  std::optional<ConcurrencyLimiter::Permit> permit_;
  size_t uploaded_bytes_ = 0;
};

}  // namespace fitd
