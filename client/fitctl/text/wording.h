// Numbers, names and values, spelled for people.
#pragma once

#include <google/protobuf/struct.pb.h>
#include <google/protobuf/timestamp.pb.h>

#include <map>
#include <string>
#include <string_view>

namespace fitd::fitctl {

// Four significant digits, or all those before the point.
std::string Figure(double number);
// Empty unless the number is `present`.
std::string FigureIf(bool present, double number);
// Whether a number may be a count.
bool IsWhole(double number);
// "12.3%" for 0.1234.
std::string Percent(double fraction);
// "12,345".
std::string Grouped(size_t count);
// "1 row", "12,345 rows".
std::string Count(size_t count, std::string_view noun);
// "13.2 kB".
std::string ByteSize(double bytes);

// In the local time zone.
std::string TimeText(const google::protobuf::Timestamp& time);
// "cross validate" for JOB_KIND_CROSS_VALIDATE, whose prefix is "JOB_KIND_".
std::string EnumText(const std::string& name, std::string_view prefix);
// As it would be written after --param KEY=.
std::string ValueText(const google::protobuf::Value& value);
// The same, but a number with many digits is rounded.
std::string ShortValueText(const google::protobuf::Value& value);
std::string CommaList(const google::protobuf::RepeatedPtrField<std::string>& names);

// A protobuf map, whose own order changes from run to run, by key.
template <typename Map>
auto Sorted(const Map& map) {
  std::map<std::string, typename Map::mapped_type> sorted;
  for (const auto& [name, value] : map) sorted.emplace(name, value);
  return sorted;
}

}  // namespace fitd::fitctl
