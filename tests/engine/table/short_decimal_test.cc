#include "engine/table/readers/short_decimal.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

#include "engine/base/random.h"

namespace fitd {
namespace {

TEST(ParseShortDecimal, GivesTheDoubleThatStrtodGivesOrDeclines) {
  Random random(1);
  for (int i = 0; i < 100'000; ++i) {
    const size_t digits = 1 + random.Below(22);
    std::string text(digits, '0');
    for (char& c : text) c = static_cast<char>('0' + random.Below(10));
    if (i % 4 != 0) text.insert(1 + random.Below(digits), ".");
    const char* end = text.data() + text.size();
    double value = 0;
    ASSERT_EQ(ParseShortDecimal(text.data(), end, '.', value), digits <= 15 ? end : nullptr)
        << text;
    ASSERT_EQ(value, digits <= 15 ? std::strtod(text.c_str(), nullptr) : 0) << text;
  }
}

}  // namespace
}  // namespace fitd
