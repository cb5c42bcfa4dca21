#include <re2/re2.h>

#include <pugixml.hpp>
#include <sstream>

#include "engine/base/parallel.h"
#include "engine/base/spill.h"
#include "engine/store/reasons.h"
#include "engine/store/s3_client.h"

namespace fitd {
namespace {

constexpr size_t kMaxParts = 10'000;

class S3Objects final : public ObjectStore {
 public:
  S3Objects(const std::string& bucket, const std::string& prefix, const S3Options& options)
      : location_("s3://" + bucket + "/" + prefix),
        prefix_(prefix),
        part_bytes_(options.part_bytes),
        names_per_page_(options.names_per_page),
        client_(bucket, options) {}

  std::string location() const override { return location_; }

  absl::Status Put(const std::string& name, std::string_view bytes) override {
    const std::string key = prefix_ + name;
    if (bytes.size() <= part_bytes_) return client_.Send({"PUT", key, {}, bytes}).status();
    pugi::xml_document document;
    FITD_ASSIGN_OR_RETURN(
        const pugi::xml_node started,
        Ask({"POST", key, {{"uploads", ""}}}, "InitiateMultipartUploadResult", document));
    const std::string upload = started.child_value("UploadId");
    absl::Status status = PutParts(key, upload, bytes);
    if (!status.ok()) client_.Send({"DELETE", key, {{"uploadId", upload}}}).IgnoreError();
    return status;
  }

  absl::StatusOr<bool> Get(const std::string& name, const File& file) override {
    FITD_ASSIGN_OR_RETURN(const S3Reply reply,
                          client_.Send({"GET", prefix_ + name, {}, {}, &file}));
    return reply.found;
  }

  absl::StatusOr<ObjectBytes> GetRange(const std::string& name, size_t offset,
                                       size_t size) override {
    constexpr size_t kPieceBytes = size_t{8} << 20;
    const std::shared_ptr<char[]> bytes = MakeSpillArray<char>(size);
    for (size_t at = 0; at < size; at += kPieceBytes) {
      const size_t wanted = std::min(kPieceBytes, size - at);
      FITD_ASSIGN_OR_RETURN(const S3Reply reply,
                            client_.Send({.method = "GET",
                                          .key = prefix_ + name,
                                          .range = fmt::format("bytes={}-{}", offset + at,
                                                               offset + at + wanted - 1)}));
      if (reply.body.size() != wanted)
        return Error(reason::kDamagedFile, "the object {} is missing or too short", name);
      std::ranges::copy(reply.body, bytes.get() + at);
    }
    return ObjectBytes{{bytes.get(), size}, bytes};
  }

  absl::Status Delete(const std::string& name) override {
    return client_.Send({"DELETE", prefix_ + name}).status();
  }

  absl::StatusOr<std::vector<std::string>> List(const std::string& folder) override {
    S3Request request{"GET",
                      "",
                      {{"list-type", "2"},
                       {"max-keys", std::to_string(names_per_page_)},
                       {"prefix", prefix_ + folder}}};
    std::vector<std::string> names;
    for (;;) {
      pugi::xml_document document;
      FITD_ASSIGN_OR_RETURN(const pugi::xml_node page, Ask(request, "ListBucketResult", document));
      for (const pugi::xml_node& entry : page.children("Contents")) {
        const std::string key = entry.child_value("Key");
        if (key.starts_with(prefix_)) names.push_back(key.substr(prefix_.size()));
      }
      const std::string token = page.child_value("NextContinuationToken");
      if (!page.child("IsTruncated").text().as_bool() || token.empty()) return names;
      request.query["continuation-token"] = token;
    }
  }

 private:
  // The result lives in `document`.
  absl::StatusOr<pugi::xml_node> Ask(const S3Request& request, const char* root,
                                     pugi::xml_document& document) {
    FITD_ASSIGN_OR_RETURN(const S3Reply reply, client_.Send(request));
    if (document.load_buffer(reply.body.data(), reply.body.size()) && document.child(root)) {
      return document.child(root);
    }
    return Error(reason::kBlobsAway, "{} did not respond with a {}", location_, root);
  }

  absl::Status PutParts(const std::string& key, const std::string& upload, std::string_view bytes) {
    const size_t part_bytes = std::max(part_bytes_, BlockCount(bytes.size(), kMaxParts));
    pugi::xml_document list;
    pugi::xml_node parts = list.append_child("CompleteMultipartUpload");
    parts.append_attribute("xmlns") = "http://s3.amazonaws.com/doc/2006-03-01/";
    for (size_t part = 0; part * part_bytes < bytes.size(); ++part) {
      const std::string number = std::to_string(part + 1);
      FITD_ASSIGN_OR_RETURN(const S3Reply reply,
                            client_.Send({"PUT",
                                          key,
                                          {{"partNumber", number}, {"uploadId", upload}},
                                          bytes.substr(part * part_bytes, part_bytes)}));
      pugi::xml_node entry = parts.append_child("Part");
      entry.append_child("ETag").text() = reply.etag.c_str();
      entry.append_child("PartNumber").text() = number.c_str();
    }
    std::ostringstream body;
    list.save(body, "", pugi::format_raw);
    pugi::xml_document document;
    return Ask({"POST", key, {{"uploadId", upload}}, body.view()}, "CompleteMultipartUploadResult",
               document)
        .status();
  }

  const std::string location_;
  const std::string prefix_;  // Empty, or ending in "/".
  const size_t part_bytes_;
  const int names_per_page_;
  S3Client client_;
};

}  // namespace

// No message repeats a setting that is refused, since a secret may have been put in the wrong one.
absl::StatusOr<std::unique_ptr<ObjectStore>> OpenS3Objects(const std::string& url,
                                                           const S3Options& options) {
  std::string bucket;
  std::string prefix;
  if (!RE2::FullMatch(url, R"(s3://([\w.-]+)((?:/[\w=-][\w.=-]*)*)/?)", &bucket, &prefix)) {
    return Error(reason::kMisconfigured,
                 "--blobs is not of the form s3://BUCKET/PREFIX, in letters, digits and _ . = -");
  }
  for (const auto& [flag, endpoint] : {std::pair("--s3-endpoint", options.endpoint),
                                       {"--sts-endpoint", options.credentials.sts_endpoint}}) {
    if (!RE2::FullMatch(endpoint, R"(|https?://[\w.:\[\]-]+(/[\w./-]*)?)"))
      return Error(reason::kMisconfigured, "{} is not of the form https://HOST:PORT", flag);
  }
  if (!RE2::FullMatch(options.region, R"([\w-]+)")) {
    return Error(reason::kMisconfigured, "--s3-region is not a name such as us-east-1");
  }
  return std::make_unique<S3Objects>(bucket, prefix.empty() ? "" : prefix.substr(1) + "/", options);
}

}  // namespace fitd
