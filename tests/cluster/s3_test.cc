#include <arpa/inet.h>
#include <fcntl.h>

#include <thread>

#include "engine/store/object_store.h"
#include "engine/store/reasons.h"
#include "tests/support/services.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

absl::StatusOr<std::string> Download(ObjectStore& objects, const std::string& name) {
  const ScratchFolder folder;
  FITD_ASSIGN_OR_RETURN(const File file, File::Open(folder.path() + "/f", O_RDWR | O_CREAT));
  FITD_ASSIGN_OR_RETURN(const bool found, objects.Get(name, file));
  return found ? ReadFile(file.path()) : "absent";
}

TEST(S3, StoresInPartsListsInPagesAndDeletes) {
  S3Options options = S3().options();
  options.part_bytes = size_t{5} << 20;
  options.names_per_page = 2;
  FITD_ASSERT_OK_AND_ASSIGN(const auto objects, OpenS3Objects(S3().NewPlace(), options));
  std::string large;
  for (int i = 0; large.size() < 2 * options.part_bytes + 1; ++i) large += std::to_string(i);
  FITD_ASSERT_OK(objects->Put("in/large", large));
  EXPECT_TRUE(*Download(*objects, "in/large") == large);
  for (const char* name : {"in/a", "in/b", "in/c", "in/d", "out/e"})
    FITD_ASSERT_OK(objects->Put(name, ""));
  EXPECT_EQ(*Download(*objects, "in/a"), "");
  for (int twice = 0; twice < 2; ++twice) FITD_ASSERT_OK(objects->Delete("in/b"));
  EXPECT_EQ(*Download(*objects, "in/b"), "absent");
  EXPECT_THAT(objects->List("in/").value(),
              testing::ElementsAre("in/a", "in/c", "in/d", "in/large"));
}

TEST(S3, NamesWhatIsMisconfigured) {
  S3Options options = S3().options();
  EXPECT_TRUE(Refused(Download(**OpenS3Objects("s3://no-such-bucket", options), "a"),
                      reason::kMisconfigured, {"create the bucket"}));
  options.secret_key = "wrong";
  EXPECT_TRUE(Refused(Download(**OpenS3Objects(S3().NewPlace(), options), "a"),
                      reason::kMisconfigured, {"SignatureDoesNotMatch", "AWS_SECRET_ACCESS_KEY"}));
}

// For the faults that S3's documentation names, and that no real server gives on request. It
// answers each request with the next of its replies.
class ScriptedStorage {
 public:
  explicit ScriptedStorage(std::vector<std::string> replies) {
    const int port = FreePort();
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(
        bind(listener_.descriptor(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)),
        0);
    listen(listener_.descriptor(), 8);
    setenv("no_proxy", "127.0.0.1", 1);
    objects = *OpenS3Objects(
        "s3://bucket", {fmt::format("http://127.0.0.1:{}", port), "r", "a", "b", "token", "", 4});
    thread_ = std::jthread([this, replies] {
      for (const std::string& reply : replies) Answer(reply);
    });
  }
  ~ScriptedStorage() { shutdown(listener_.descriptor(), SHUT_RDWR); }

  static std::string Reply(int status, const std::string& body) {
    return fmt::format(
        "HTTP/1.1 {} X\r\nConnection: close\r\nETag: \"e\"\r\nContent-Length: {}\r\n\r\n{}", status,
        body.size(), body);
  }

  std::vector<std::string> Requests() {
    shutdown(listener_.descriptor(), SHUT_RDWR);
    thread_.join();
    return requests_;
  }

  std::unique_ptr<ObjectStore> objects;

 private:
  void Answer(const std::string& reply) {
    const File connection(accept(listener_.descriptor(), nullptr, nullptr), "a socket");
    std::string& request = requests_.emplace_back();
    char byte = 0;
    while (!request.ends_with("\r\n\r\n") && recv(connection.descriptor(), &byte, 1, 0) == 1)
      request += byte;
    connection.Write(reply).IgnoreError();
    shutdown(connection.descriptor(), SHUT_WR);
    while (recv(connection.descriptor(), &byte, 1, 0) == 1) request += byte;
  }

  const File listener_{socket(AF_INET, SOCK_STREAM, 0), "a socket"};
  std::vector<std::string> requests_;
  std::jthread thread_;
};

constexpr auto kReply = ScriptedStorage::Reply;
constexpr char kStarted[] =
    "<InitiateMultipartUploadResult><UploadId>a/b</UploadId></InitiateMultipartUploadResult>";

TEST(S3, RetriesASlowDownAndStartsABrokenDownloadAfresh) {
  const std::string whole = kReply(200, "all of it");
  ScriptedStorage storage({kReply(503, "<Error><Code>SlowDown</Code></Error>"),
                           whole.substr(0, whole.size() - 3), whole});
  EXPECT_EQ(Download(*storage.objects, "a").value(), "all of it");
}

TEST(S3, RetriesACompletionThatFailsInsideItsSuccess) {
  ScriptedStorage storage({kReply(200, kStarted), kReply(200, ""), kReply(200, ""),
                           kReply(200, "  <Error><Code>InternalError</Code></Error>"),
                           kReply(200, "  <CompleteMultipartUploadResult/>")});
  FITD_ASSERT_OK(storage.objects->Put("a", "abcdefg"));
  const std::vector<std::string> requests = storage.Requests();
  // The digests are those of "abcd".
  for (const char* part :
       {"PUT /bucket/a?partNumber=1&uploadId=a%2Fb ", "Content-MD5: 4vxxTEcn7pOV8yTNLn8zHw==",
        "x-amz-content-sha256: 88d4266fd4e6338d", "x-amz-security-token: token"}) {
    EXPECT_THAT(requests[1], testing::HasSubstr(part));
  }
  EXPECT_THAT(requests[4], testing::HasSubstr("<PartNumber>2</PartNumber>"));
}

TEST(S3, AbortsAFailedUploadAndRepeatsNoSecret) {
  ScriptedStorage storage(
      {kReply(200, kStarted),
       kReply(403, "<Error><Code>AccessDenied</Code><Message>token</Message></Error>"),
       kReply(204, "")});
  const absl::Status status = storage.objects->Put("a", "abcdefg");
  EXPECT_TRUE(Refused(status, reason::kMisconfigured, {"AccessDenied"}));
  EXPECT_THAT(std::string(MessageOf(status)), testing::Not(testing::HasSubstr("token")));
  EXPECT_THAT(storage.Requests()[2], testing::StartsWith("DELETE /bucket/a?uploadId="));
}

}  // namespace
}  // namespace fitd
