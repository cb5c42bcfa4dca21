#include <absl/time/clock.h>
#include <arpa/inet.h>
#include <fcntl.h>

#include <fstream>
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
  options.credentials.keys.secret_key = "wrong";
  EXPECT_TRUE(Refused(Download(**OpenS3Objects(S3().NewPlace(), options), "a"),
                      reason::kMisconfigured, {"SignatureDoesNotMatch", "AWS credentials"}));
}

// For the faults that S3's documentation names, and that no real server gives on request. It
// answers each request with the next of its replies.
class ScriptedStorage {
 public:
  explicit ScriptedStorage(std::vector<std::string> replies) {
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(
        bind(listener_.descriptor(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)),
        0);
    listen(listener_.descriptor(), 8);
    setenv("no_proxy", "127.0.0.1,localhost", 1);
    objects = *OpenS3Objects("s3://bucket", options);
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

  const int port = FreePort();
  S3Options options = {.endpoint = fmt::format("http://127.0.0.1:{}", port),
                       .credentials = {.keys = {"a", "b", "token"}},
                       .part_bytes = 4};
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

TEST(S3, PutsTheBucketInTheHostIfAsked) {
  ScriptedStorage storage({kReply(200, "found")});
  // libcurl takes every name under localhost for loopback, and asks no resolver.
  storage.options.endpoint = fmt::format("http://localhost:{}", storage.port);
  storage.options.addressing = "virtual";
  EXPECT_EQ(Download(**OpenS3Objects("s3://bucket/in", storage.options), "a").value(), "found");
  EXPECT_THAT(storage.Requests()[0], testing::AllOf(testing::StartsWith("GET /in/a "),
                                                    testing::HasSubstr("Host: bucket.localhost:")));
}

TEST(S3, FollowsACredentialsFileAsItChanges) {
  const ScratchFolder folder;
  S3Options options = S3().options();
  options.credentials = {.file = folder.path() + "/credentials", .profile = "models"};
  const auto write = [&](const std::string& secret) {
    std::ofstream(options.credentials.file) << fmt::format(
        "# Rotated daily\r\n[default]\r\n[models]\r\naws_access_key_id = {}\r\n"
        "aws_secret_access_key={}\r\n",
        S3().keys().access_key, secret);
  };
  write("expired");
  FITD_ASSERT_OK_AND_ASSIGN(const auto objects, OpenS3Objects(S3().NewPlace(), options));
  EXPECT_TRUE(Refused(objects->Put("a", "x"), reason::kMisconfigured, {"SignatureDoesNotMatch"}));
  write(S3().keys().secret_key);
  EXPECT_TRUE(Eventually([&] { return objects->Put("a", "x").ok(); }));
}

TEST(S3, ExchangesAWebIdentityAtTheNamedServiceAndRenewsItsKeys) {
  const auto keys = [](const std::string& id, absl::Duration life) {
    return kReply(200,
                  fmt::format("<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult>"
                              "<Credentials><AccessKeyId>{0}</AccessKeyId><SecretAccessKey>s"
                              "</SecretAccessKey><SessionToken>of-{0}</SessionToken><Expiration>{1}"
                              "</Expiration></Credentials></AssumeRoleWithWebIdentityResult>"
                              "</AssumeRoleWithWebIdentityResponse>",
                              id, absl::FormatTime(absl::Now() + life, absl::UTCTimeZone())));
  };
  ScriptedStorage tokens({keys("first", absl::Seconds(2)), keys("second", absl::Hours(1))});
  ScriptedStorage storage(std::vector(3, kReply(200, "")));
  const ScratchFolder folder;
  S3CredentialOptions& credentials = storage.options.credentials;
  credentials = {.token_file = folder.path() + "/token", .role = "arn:aws:iam::1:role/a"};
  std::ofstream(credentials.token_file) << "old.jwt\n";
  EXPECT_TRUE(Refused((*OpenS3Objects("s3://bucket", storage.options))->Delete("a"),
                      reason::kMisconfigured, {"--sts-endpoint"}));
  credentials.sts_endpoint = tokens.options.endpoint;
  FITD_ASSERT_OK_AND_ASSIGN(const auto objects, OpenS3Objects("s3://bucket", storage.options));
  FITD_ASSERT_OK(objects->Delete("a"));
  std::ofstream(credentials.token_file) << "new.jwt";
  std::this_thread::sleep_for(std::chrono::seconds(2));
  for (int twice = 0; twice < 2; ++twice) FITD_ASSERT_OK(objects->Delete("a"));

  using testing::HasSubstr;
  EXPECT_THAT(
      tokens.Requests(),
      testing::ElementsAre(testing::AllOf(HasSubstr("RoleArn=arn%3Aaws%3Aiam%3A%3A1%3Arole%2Fa&"),
                                          testing::EndsWith("WebIdentityToken=old.jwt")),
                           testing::EndsWith("WebIdentityToken=new.jwt")));
  EXPECT_THAT(storage.Requests(),
              testing::ElementsAre(HasSubstr("Credential=first/"), HasSubstr("Credential=second/"),
                                   HasSubstr("x-amz-security-token: of-second")));
}

}  // namespace
}  // namespace fitd
