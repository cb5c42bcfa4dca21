#include "engine/store/digest.h"

#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <memory>

#include "engine/base/mapped_memory.h"

namespace fitd {

Sha256Stream::Sha256Stream() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  if (!context_ || EVP_DigestInit(context_.get(), EVP_sha256()) != 1) throw std::bad_alloc();
}

void Sha256Stream::Add(std::string_view bytes) {
  EVP_DigestUpdate(context_.get(), bytes.begin(), bytes.size());
}

std::string Sha256Stream::DigestSoFar() const {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  const Sha256Stream copy;
  if (EVP_MD_CTX_copy_ex(copy.context_.get(), context_.get()) != 1) throw std::bad_alloc();
  EVP_DigestFinal(copy.context_.get(), digest.data(), nullptr);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::string Sha256(std::string_view bytes) {
  Sha256Stream stream;
  ForEachChunkOf(bytes, [&](std::string_view piece) {
    stream.Add(piece);
    return absl::OkStatus();
  }).IgnoreError();
  return stream.DigestSoFar();
}

std::string RandomId() {
  uint64_t bits = 0;
  // For so few bytes it does not fail.
  if (getentropy(&bits, sizeof bits) != 0) std::abort();
  return fmt::format("{:016x}", bits);
}

}  // namespace fitd
