#pragma once

#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace fitd {

// Sha256() of bytes that come piece by piece.
class Sha256Stream {
 public:
  Sha256Stream();

  void Add(std::string_view bytes);
  std::string DigestSoFar() const;

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

// In hexadecimal.
std::string Sha256(std::string_view bytes);

// Sixteen random hexadecimal digits.
std::string RandomId();

}  // namespace fitd
