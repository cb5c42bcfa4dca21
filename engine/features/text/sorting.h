// The two sorts that fitting a vocabulary spends its time in.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace fitd {

// Sorts numbers below 2^31. It is made for the few dozen terms of a text.
void SortIndices(std::span<uint32_t> indices);

// The strings' positions, in the order of their bytes.
std::vector<uint32_t> SortedOrder(std::span<const std::string> strings);

}  // namespace fitd
