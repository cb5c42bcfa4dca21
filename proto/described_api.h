// The descriptors of fitd.v1 with the comments of the .proto files.
#pragma once

#include <absl/strings/ascii.h>
#include <google/protobuf/descriptor.h>

#include <algorithm>

namespace fitd {

const google::protobuf::DescriptorPool& DescribedApi();
// The package's own files, by name.
const std::vector<const google::protobuf::FileDescriptor*>& DescribedApiFiles();

// The comment above one of their declarations, on one line.
template <typename Declared>
std::string CommentOn(const Declared& declared) {
  google::protobuf::SourceLocation location;
  declared.GetSourceLocation(&location);
  std::string text = location.leading_comments;
  std::ranges::replace(text, '\n', ' ');
  absl::RemoveExtraAsciiWhitespace(&text);
  return text;
}

}  // namespace fitd
