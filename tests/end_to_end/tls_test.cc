// TLS and mutual TLS on both ports, with certificates from the openssl program.
#include "tests/support/server_fixture.h"

namespace fitd {
namespace {

using testing::HasSubstr;

class Tls : public EndToEnd {
 protected:
  void SetUp() override {
    Issue("authority", "");
    Issue("server", "authority");
    Issue("billing", "authority");
    Issue("stranger", "");
  }

  // Writes NAME.pem and NAME.key. Without an issuer it signs itself.
  void Issue(const std::string& name, const std::string& issuer) {
    Words command = {"openssl",
                     "req",
                     "-x509",
                     "-newkey",
                     "ec",
                     "-pkeyopt",
                     "ec_paramgen_curve:P-256",
                     "-noenc",
                     "-subj",
                     "/CN=" + name,
                     "-addext",
                     "subjectAltName=IP:127.0.0.1",
                     "-keyout",
                     Path(name + ".key"),
                     "-out",
                     Path(name + ".pem")};
    if (!issuer.empty())
      command.insert(command.end(),
                     {"-CA", Path(issuer + ".pem"), "-CAkey", Path(issuer + ".key")});
    const Ended ended = Process({command}).Wait();
    ASSERT_EQ(ended.status, 0) << ended.err;
  }

  client::Credentials Identity(const std::string& name) const {
    return {"", Path("authority.pem"), Path(name + ".pem"), Path(name + ".key")};
  }

  bool Reaches(const client::Credentials& credentials, const std::string& scheme = "") const {
    return client::Client(scheme + fitd().address(),
                          {.retry_for = absl::ZeroDuration(), .credentials = credentials})
        .Health()
        .ok();
  }

  Ended Curl(const std::string& scheme, Words words) const {
    words.insert(words.begin(),
                 {"curl", "-sS", "--cacert", Path("authority.pem"), "-d", R"({"rows": [{"x": 1}]})",
                  scheme + "://" + http_address() + "/v1/models/line:predict"});
    return Process({words}).Wait();
  }
};

TEST_F(Tls, BothPortsSpeakOnlyTls) {
  StartServer({"--tls-cert", Path("server.pem"), "--tls-key", Path("server.key")},
              {.ca_cert = Path("authority.pem")});
  TrainLine(2);
  EXPECT_EQ(SlopeOf("line"), 2);
  EXPECT_FALSE(Reaches({}));
  EXPECT_FALSE(Reaches({}, "tls://"));
  EXPECT_FALSE(Reaches({.ca_cert = Path("stranger.pem")}));
  EXPECT_THAT(Curl("https", {}).out, HasSubstr("line:1"));
  EXPECT_NE(Curl("http", {}).status, 0);
  EXPECT_THAT(Output({"models", "list", "--ca-cert", Path("authority.pem")}), HasSubstr("line:1"));
  EXPECT_THAT(Refusal(1, {"models", "list"}), HasSubstr("--ca-cert"));
  EXPECT_THAT(Refusal(1, {"health", "--ca-cert", kPenguins}), HasSubstr("not a PEM file"));
}

TEST_F(Tls, MutualTlsAdmitsOnlyTheAuthoritysClientsAndNamesThem) {
  StartServer({"--tls-cert", Path("server.pem"), "--tls-key", Path("server.key"), "--tls-client-ca",
               Path("authority.pem")},
              Identity("billing"));
  EXPECT_EQ(TrainLine(2).actor(), "billing");
  EXPECT_FALSE(Reaches({.ca_cert = Path("authority.pem")}));
  EXPECT_FALSE(Reaches(Identity("stranger")));
  EXPECT_THAT(Curl("https", {"--cert", Path("billing.pem"), "--key", Path("billing.key")}).out,
              HasSubstr("line:1"));
  EXPECT_THAT(
      Process({{"curl", "-sS", "--cacert", Path("authority.pem"), "--cert", Path("billing.pem"),
                "--key", Path("billing.key"), "-d", R"({"alias": "prod"})",
                "https://" + http_address() + "/v1/models/line:promote"}})
          .Wait()
          .out,
      HasSubstr(R"("actor":"billing")"));
  EXPECT_NE(Curl("https", {}).status, 0);
  EXPECT_NE(Curl("https", {"--cert", Path("stranger.pem"), "--key", Path("stranger.key")}).status,
            0);
}

TEST_F(Tls, BothPortsTakeARenewedCertificateOnceItsKeyIsThere) {
  StartServer({"--tls-cert", Path("server.pem"), "--tls-key", Path("server.key")},
              {.ca_cert = Path("authority.pem")});
  TrainLine(2);
  const client::Credentials renewed = {.ca_cert = Path("stranger.pem")};
  WriteFile("server.pem", ReadFile(Path("stranger.pem")));
  ASSERT_TRUE(Eventually(
      [&] { return server().err().find("keeping the earlier certificate") != std::string::npos; }));
  EXPECT_TRUE(Reaches({.ca_cert = Path("authority.pem")}));
  WriteFile("server.key", ReadFile(Path("stranger.key")));
  EXPECT_TRUE(Eventually([&] { return Reaches(renewed); }));
  EXPECT_FALSE(Reaches({.ca_cert = Path("authority.pem")}));
  EXPECT_THAT(Curl("https", {"--cacert", Path("stranger.pem")}).out, HasSubstr("line:1"));
  EXPECT_EQ(SlopeOf("line"), 2) << "on the connection that was open before";
}

TEST_F(Tls, AWrongFileIsNamedAtTheStart) {
  const auto refusal = [&](Words flags) {
    flags.insert(flags.end(), {"--data-dir", data_dir(), "--listen", "127.0.0.1:0"});
    return Process(Program("fitd", flags)).Wait().err;
  };
  EXPECT_THAT(refusal({"--tls-cert", Path("server.pem")}), HasSubstr("--tls-key"));
  EXPECT_THAT(refusal({"--tls-client-ca", Path("server.pem")}), HasSubstr("--tls-cert"));
  EXPECT_THAT(refusal({"--tls-cert", Path("server.key"), "--tls-key", Path("server.key")}),
              HasSubstr("must be a certificate"));
  EXPECT_THAT(refusal({"--tls-cert", Path("server.pem"), "--tls-key", Path("billing.key")}),
              HasSubstr("that certificate's key"));
}

}  // namespace
}  // namespace fitd
