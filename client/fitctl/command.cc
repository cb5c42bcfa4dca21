#include "client/fitctl/command.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "client/fitctl/terminal.h"

namespace fitd::fitctl {
namespace {

template <typename Number>
bool Parse(const std::string& text, Number& number) {
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  return error == std::errc() && stop == end;
}

}  // namespace

Parameter Word(std::string name, std::string help) {
  return {std::move(name), "", std::move(help), Occurs::kRequired};
}

Parameters Join(const std::vector<Parameters>& lists) {
  Parameters all;
  for (const Parameters& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

std::optional<double> ParseNumber(const std::string& text) {
  double number = 0;
  return Parse(text, number) && std::isfinite(number) ? std::optional(number) : std::nullopt;
}

bool Arguments::HasAny(const Parameters& parameters) const {
  return std::any_of(parameters.begin(), parameters.end(),
                     [this](const Parameter& parameter) { return Has(parameter.name); });
}

std::string Arguments::Text(const std::string& name) const {
  return Has(name) ? given_.at(name).back() : "";
}

std::vector<std::string> Arguments::All(const std::string& name) const {
  return Has(name) ? given_.at(name) : std::vector<std::string>();
}

std::optional<double> Arguments::Number(const std::string& name) const {
  if (!Has(name)) return std::nullopt;
  const std::optional<double> number = ParseNumber(Text(name));
  if (!number) {
    FailUsage(fmt::format("{} takes a number such as 0.25, not \"{}\"", name, Text(name)));
  }
  return number;
}

std::optional<uint64_t> Arguments::Whole(const std::string& name, uint64_t largest) const {
  if (!Has(name)) return std::nullopt;
  uint64_t number = 0;
  if (!Parse(Text(name), number) || number > largest) {
    FailUsage(
        fmt::format("{} takes a whole number from 0 to {}, not \"{}\"", name, largest, Text(name)));
  }
  return number;
}

}  // namespace fitd::fitctl
