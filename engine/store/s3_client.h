// Signed requests to one bucket, tried again where S3's documentation says that may help.
#pragma once

#include <map>
#include <mutex>

#include "engine/store/object_store.h"
#include "engine/store/s3_credentials.h"

namespace fitd {

struct S3Request {
  const char* method;
  std::string key;  // Empty for the bucket.
  // Sorted and always written with "=", as the signature needs and libcurl 7 does not ensure.
  std::map<std::string, std::string> query;
  std::string_view body;
  const File* download = nullptr;  // Gets the reply's body, if the request succeeds.
  std::string range;               // The header Range, if only a part is wanted.
};

struct S3Reply {
  bool found = true;  // False if the key does not exist.
  std::string body;
  std::string etag;
};

// Thread-safe.
class S3Client {
 public:
  S3Client(const std::string& bucket, S3Options options);

  absl::StatusOr<S3Reply> Send(const S3Request& request);

 private:
  // libcurl's, which keeps its connection open.
  using Handle = std::unique_ptr<void, void (*)(void*)>;

  absl::StatusOr<S3Reply> SendOnce(const S3Request& request, std::vector<std::string> headers,
                                   void* curl);
  std::string UrlOf(const S3Request& request) const;

  const S3Options options_;
  const std::string bucket_url_;
  S3Credentials credentials_{options_};
  std::mutex mutex_;
  std::vector<Handle> idle_;
};

}  // namespace fitd
