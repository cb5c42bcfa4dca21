#include "server/tokens.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <array>
#include <fstream>

#include "engine/base/file.h"
#include "engine/registry/reference.h"
#include "engine/table/readers/csv_layout.h"

namespace fitd {
namespace {

constexpr size_t kLeastTokenBytes = 16;
constexpr Role kRoles[] = {Role::kPredict, Role::kTrain, Role::kAdmin};

using Digest = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

Digest DigestOf(absl::string_view token) {
  // Fetched once, since each fetch takes a lock.
  static const EVP_MD* const sha256 = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  Digest digest;
  // Going on would make all tokens equal.
  if (EVP_Digest(token.data(), token.size(), digest.data(), nullptr, sha256, nullptr) != 1)
    throw std::bad_alloc();
  return digest;
}

// What is wrong with a line's words, or "".
std::string Fault(const std::vector<std::string>& words, const Role* role) {
  if (words.size() < 3 || words.size() > 4) return "write NAME ROLE TOKEN, and optionally a PREFIX";
  if (role == std::end(kRoles)) return "the second word must be predict, train or admin";
  if (!CheckName(words[0], "").ok()) return R"(a name has letters, digits, "_", "-" and ".")";
  if (words[2].size() < kLeastTokenBytes || !std::ranges::all_of(words[2], absl::ascii_isgraph)) {
    return fmt::format("a token needs at least {} ASCII characters; try `openssl rand -hex 24`",
                       kLeastTokenBytes);
  }
  if (words.size() == 4 && !CheckName(words[3], "").ok())
    return R"(a prefix is the plain start of a name, such as "billing-")";
  return "";
}

}  // namespace

struct Tokens::Entry {
  Caller caller;
  Digest digest;
};

std::string_view NameOf(Role role) {
  constexpr std::string_view kNames[] = {"anyone", "predict", "train", "admin"};
  return kNames[static_cast<size_t>(role)];
}

absl::StatusOr<size_t> Tokens::Load() {
  std::ifstream file(path_);
  if (!file) return SystemError("read the tokens file", path_);
  const auto entries = std::make_shared<std::vector<Entry>>();
  std::string line;
  for (int number = 1; std::getline(file, line); ++number) {
    if (line.starts_with(kByteOrderMark)) line.erase(0, kByteOrderMark.size());
    std::vector<std::string> words =
        absl::StrSplit(line, absl::ByAnyChar(" \t\r"), absl::SkipEmpty());
    words.erase(std::ranges::find(words, '#', [](const std::string& word) { return word[0]; }),
                words.end());
    if (words.empty()) continue;
    const Role* role = std::ranges::find(kRoles, words.size() > 1 ? words[1] : "",
                                         [](Role each) { return NameOf(each); });
    std::string fault = Fault(words, role);
    if (fault.empty() && std::ranges::count(*entries, DigestOf(words[2]), &Entry::digest) > 0) {
      fault = "an earlier line has the same token";
    }
    if (!fault.empty())
      return Error(reason::kMalformedFile, "{}, line {}: {}", path_, number, fault);
    entries->push_back({{words[0], *role, words.size() == 4 ? words[3] : ""}, DigestOf(words[2])});
  }
  if (entries->empty())
    return Error(reason::kMalformedFile, "{} has no tokens; each line is NAME ROLE TOKEN", path_);
  entries_ = entries;
  return entries->size();
}

absl::StatusOr<std::shared_ptr<const Caller>> Tokens::Identify(
    std::string_view authorization) const {
  static const Caller anyone{.role = Role::kAdmin};
  if (!enabled()) return std::shared_ptr<const Caller>(std::shared_ptr<void>(), &anyone);

  constexpr absl::string_view kScheme = "Bearer ";
  const absl::string_view header(authorization.begin(), authorization.size());
  if (!absl::StartsWithIgnoreCase(header, kScheme)) {
    return Error(reason::kInvalidToken,
                 R"(this server needs a token, in the header "authorization: Bearer TOKEN")");
  }
  const Digest digest = DigestOf(absl::StripAsciiWhitespace(header.substr(kScheme.size())));
  const auto entries = entries_.load();
  const Caller* found = nullptr;
  for (const Entry& entry : *entries) {
    if (CRYPTO_memcmp(entry.digest.data(), digest.data(), digest.size()) == 0)
      found = &entry.caller;
  }
  if (found == nullptr) return Error(reason::kInvalidToken, "this server does not know the token");
  return std::shared_ptr<const Caller>(entries, found);
}

}  // namespace fitd
