#pragma once

#include <string>
#include <string_view>

namespace fitd {

// In hexadecimal.
std::string Sha256(std::string_view bytes);

// Sixteen random hexadecimal digits.
std::string RandomId();

}  // namespace fitd
