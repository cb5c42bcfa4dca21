// What the commands share: the server, the DATA argument, errors and JSON.
#pragma once

#include <fmt/core.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "client/fitctl/command.h"
#include "client/fitctl/text/field_spelling.h"
#include "client/fitctl/text/terminal.h"
#include "fitd/client.h"

namespace fitd::fitctl {

inline constexpr std::string_view kDatasetPrefix = "dataset:";

// The client for --server. It lasts until the program ends.
const client::Client& Server(const Arguments& arguments);

// From now on, Check() also prints an error as JSON, unless output has begun.
void PrintErrorsAsJson();
// Ends the program on an error, with its message and `advice`.
void Check(const absl::Status& status, std::vector<std::string> advice = {});
// Every reply passes through this, which also spells the fields that it names as flags.
template <typename T>
T Check(absl::StatusOr<T> result, std::vector<std::string> advice = {}) {
  Check(result.status(), std::move(advice));
  if constexpr (requires { SpellAsFlags(*result); }) {
    SpellAsFlags(*result);
  } else if constexpr (requires { SpellAsFlags(result->front()); }) {
    for (auto& item : *result) SpellAsFlags(item);
  }
  return *std::move(result);
}

Parameter ModelWord();
Parameter DataWord();
// The flags that say how to read a file.
Parameters ReadFlags();
v1::ReadOptions ReadOptionsFrom(const Arguments& arguments);
// The dataset that DATA names, unless it is a file.
std::optional<std::string> NamedDataset(const Arguments& arguments);
// A file, or standard input for "-", with a progress bar that says `activity`.
client::Source OpenFile(const std::string& path, const std::string& activity);
// Stores a file as a temporary dataset, and returns its name.
std::string UploadTemporary(const Arguments& arguments, const std::string& path);
// The dataset that the DATA after `flag` names, or that its file is uploaded as. Empty without the
// flag. The flags that say how to read a file are refused unless there is one.
std::string DatasetOfFlag(const Arguments& arguments, const std::string& flag);
// The word DATASET, which may also be spelled as DATA is.
std::string DatasetName(const Arguments& arguments);

void WarnOf(const google::protobuf::RepeatedPtrField<v1::Warning>& warnings);

std::string ToJson(const google::protobuf::Message& message, bool indent);
// Prints `message` if --json was given, and returns whether it was.
bool PrintedJson(const Arguments& arguments, const google::protobuf::Message& message);
// The same for a list, as the one page of a response.
template <typename Response, typename Item>
bool PrintedJson(const Arguments& arguments, const std::vector<Item>& items,
                 Item* (Response::*add)()) {
  Response response;
  for (const Item& item : items) *(response.*add)() = item;
  return PrintedJson(arguments, response);
}

}  // namespace fitd::fitctl
