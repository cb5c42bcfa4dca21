// Pieces of messages for people.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace fitd {

// `text` in double quotes, fit for a message or a log: shortened, valid UTF-8, and with control
// characters escaped.
std::string Quote(std::string_view text);

// The quoted names, separated by commas; a long list ends in "and N more".
std::string QuoteAll(std::span<const std::string> names);

// What to tell someone who asked for `name` where only `valid` exist: `did you mean "x"?` if one
// is near, and else the choices.
std::string Suggest(std::string_view name, std::span<const std::string> valid);

// "1 row", "2 rows", "3 categories".
std::string Count(size_t count, std::string_view noun);

// `message` with "..." for each quoted text but the name of a column or target, for a place that
// outlasts the data, such as the log.
std::string WithoutValues(std::string_view message);

}  // namespace fitd
