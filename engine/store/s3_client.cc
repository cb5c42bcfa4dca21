#include "engine/store/s3_client.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <openssl/evp.h>
#include <unistd.h>

#include <array>
#include <pugixml.hpp>
#include <random>
#include <thread>

#include "engine/base/mapped_memory.h"
#include "engine/store/curl_request.h"
#include "engine/store/digest.h"

namespace fitd {
namespace {

constexpr int kAttempts = 5;
constexpr auto kFirstPause = std::chrono::milliseconds(100);
// After attempts that hung for this long, the caller is told rather than kept waiting.
constexpr auto kPatience = std::chrono::seconds(15);
constexpr size_t kMaxReplyBytes = size_t{16} << 20;

bool IsMethod(const S3Request& request, std::string_view method) {
  return request.method == method;
}
bool HasBody(const S3Request& request) {
  return IsMethod(request, "PUT") || IsMethod(request, "POST");
}

// Unless told, a bucket is a part of the host only at Amazon, and there only if it has no dot,
// which would not match the certificate.
std::string BucketUrl(const std::string& bucket, const S3Options& options) {
  const bool is_amazon = options.endpoint.empty();
  std::string url =
      is_amazon ? fmt::format("https://s3.{}.amazonaws.com", options.region) : options.endpoint;
  url.erase(url.find_last_not_of('/') + 1);
  const bool is_in_host = options.addressing == "auto"
                              ? is_amazon && bucket.find('.') == std::string::npos
                              : options.addressing == "virtual";
  return is_in_host ? url.insert(url.find("//") + 2, bucket + ".") : url + "/" + bucket;
}

// The server checks the body against both digests. Buckets with object locks demand the MD5.
std::vector<std::string> HeadersFor(const S3Request& request) {
  std::vector<std::string> headers = {"x-amz-content-sha256: " + Sha256(request.body)};
  if (!request.range.empty()) headers.push_back("Range: " + request.range);
  if (!HasBody(request)) return headers;
  headers.emplace_back("Content-Type: application/octet-stream");
  std::array<unsigned char, 16> md5{};
  if (IsMethod(request, "PUT") && EVP_Digest(request.body.begin(), request.body.size(), md5.data(),
                                             nullptr, EVP_md5(), nullptr) == 1) {
    headers.push_back("Content-MD5: " + absl::Base64Escape(std::string(md5.begin(), md5.end())));
  }
  return headers;
}

struct Receiver {
  static size_t Take(char* bytes, size_t, size_t size, void* self) {
    Receiver& receiver = *static_cast<Receiver*>(self);
    if (receiver.download != nullptr && receiver.HttpStatus() == 200) {
      receiver.failure = receiver.download->Write({bytes, size});
    } else if (receiver.body.append(bytes, size).size() > kMaxReplyBytes) {
      receiver.failure =
          Error(reason::kMisconfigured, "the storage's response is too long to come from S3");
    }
    return receiver.failure.ok() ? size : 0;
  }

  long HttpStatus() const {
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
  }

  CURL* curl;
  const File* download;
  std::string body;
  absl::Status failure;
};

// Only the code is repeated, since the rest of an error may quote the request's credentials.
absl::StatusOr<S3Reply> Interpret(long status, S3Reply reply, const std::string& url) {
  pugi::xml_document document;
  document.load_buffer(reply.body.data(), reply.body.size());
  const std::string_view code = document.child("Error").child_value("Code");
  // Completing an upload can fail after its status of 200 has been sent.
  if (status / 100 == 2 && code.empty()) return reply;
  if (code == "NoSuchKey") return S3Reply{.found = false};
  const bool may_pass = status >= 500 || status == 429 || status == 200 ||
                        code == "RequestTimeout" || code == "BadDigest" || code == "NoSuchUpload" ||
                        code == "OperationAborted";
  if (may_pass) {
    return Error(reason::kBlobsAway, "the storage at {} is unavailable: HTTP {} {:.64}", url,
                 status, code);
  }
  const std::string_view advice =
      code == "NoSuchBucket"           ? "create the bucket, or check --blobs"
      : code == "RequestTimeTooSkewed" ? "set this machine's clock"
      : status / 100 == 3 || code == "AuthorizationHeaderMalformed" ? "check --s3-region"
      : status == 403 || code == "ExpiredToken"
          ? "check the AWS credentials, and that they may list, get, put and delete"
          : "check --s3-endpoint";
  return Error(reason::kMisconfigured, "the storage at {} refuses with HTTP {} {:.64}; {}", url,
               status, code, advice);
}

}  // namespace

S3Client::S3Client(const std::string& bucket, S3Options options)
    : options_(std::move(options)), bucket_url_(BucketUrl(bucket, options_)) {
  curl_global_init(CURL_GLOBAL_DEFAULT);
}

absl::StatusOr<S3Reply> S3Client::Send(const S3Request& request) {
  std::unique_lock lock(mutex_);
  if (idle_.empty()) idle_.emplace_back(curl_easy_init(), curl_easy_cleanup);
  Handle handle = std::move(idle_.back());
  idle_.pop_back();
  lock.unlock();

  const std::vector<std::string> headers = HeadersFor(request);
  absl::StatusOr<S3Reply> reply = SendOnce(request, headers, handle.get());
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  for (int attempt = 1; attempt < kAttempts && absl::IsUnavailable(reply.status()) &&
                        std::chrono::steady_clock::now() < deadline;
       ++attempt) {
    // Jitter keeps all who failed together from returning together.
    std::random_device random;
    std::this_thread::sleep_for(kFirstPause * (1 << (attempt - 1)) *
                                std::uniform_real_distribution(0.5, 1.0)(random));
    reply = SendOnce(request, headers, handle.get());
  }
  Evict(request.body);
  lock.lock();
  idle_.push_back(std::move(handle));
  return reply;
}

std::string S3Client::UrlOf(const S3Request& request) const {
  std::string url =
      bucket_url_ + "/" + absl::StrReplaceAll(PercentEncode(request.key), {{"%2F", "/"}});
  char separator = '?';
  for (const auto& [name, value] : request.query) {
    url += std::exchange(separator, '&') + name + "=" + PercentEncode(value);
  }
  return url;
}

absl::StatusOr<S3Reply> S3Client::SendOnce(const S3Request& request,
                                           std::vector<std::string> headers, void* curl) {
  FITD_ASSIGN_OR_RETURN(const S3Keys keys, credentials_.Current());
  if (!keys.session_token.empty()) headers.push_back("x-amz-security-token: " + keys.session_token);
  if (const File* file = request.download;
      file != nullptr &&
      (ftruncate(file->descriptor(), 0) != 0 || lseek(file->descriptor(), 0, SEEK_SET) != 0)) {
    return SystemError("empty", file->path());
  }
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> list(nullptr, curl_slist_free_all);
  for (const std::string& header : headers)
    list.reset(curl_slist_append(list.release(), header.c_str()));
  Receiver receiver{curl, request.download};

  PrepareRequest(curl, UrlOf(request), options_.ca_file);
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method);
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, list.get());
  curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, fmt::format("aws:amz:{}:s3", options_.region).c_str());
  curl_easy_setopt(curl, CURLOPT_USERNAME, keys.access_key.c_str());
  curl_easy_setopt(curl, CURLOPT_PASSWORD, keys.secret_key.c_str());
  if (HasBody(request)) {
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.empty() ? "" : request.body.begin());
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE,
                     static_cast<curl_off_t>(request.body.size()));
  }
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, Receiver::Take);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &receiver);
  curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, 512L << 10);
  curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, 512L << 10);
  // Less than a byte a second. S3 sends spaces while it completes an upload.
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, IsMethod(request, "POST") ? 120L : 20L);

  const CURLcode code = curl_easy_perform(curl);
  FITD_RETURN_IF_ERROR(receiver.failure);
  if (code != CURLE_OK) return TransferError(code, "the storage at " + bucket_url_);
  curl_header* etag = nullptr;
  const bool has_etag = curl_easy_header(curl, "ETag", 0, CURLH_HEADER, -1, &etag) == CURLHE_OK;
  return Interpret(receiver.HttpStatus(),
                   {true, std::move(receiver.body), has_etag ? etag->value : ""}, bucket_url_);
}

}  // namespace fitd
