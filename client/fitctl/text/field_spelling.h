// The server's messages name the API's fields and calls in backticks, as in
// `spec.splitting.folds=10`. fitctl shows its own flags and commands in their place, as in
// --folds 10.
#pragma once

#include <google/protobuf/message.h>

#include <string>
#include <string_view>

namespace fitd::fitctl {

// Text in double quotes is the user's, and stays as it is.
std::string WithFlags(std::string_view text);

// The same for every sentence in a reply: its warnings, errors, advice and help.
void SpellAsFlags(google::protobuf::Message& reply);

}  // namespace fitd::fitctl
