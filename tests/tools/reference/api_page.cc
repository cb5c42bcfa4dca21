#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <google/protobuf/compiler/importer.h>

#include <filesystem>
#include <map>

#include "tests/tools/reference/pages.h"

namespace fitd {
namespace {

namespace pb = google::protobuf;

// The comment above a declaration, on one line.
template <typename Declared>
std::string CommentOn(const Declared& declared) {
  pb::SourceLocation location;
  declared.GetSourceLocation(&location);
  std::string text = absl::StrReplaceAll(location.leading_comments, {{"\n", " "}});
  absl::RemoveExtraAsciiWhitespace(&text);
  return TableCell(text);
}

template <typename Type>
std::string LinkTo(const Type& type) {
  if (type.file()->package() != "fitd.v1") return type.full_name();
  return fmt::format("[{}](#{})", type.name(), absl::AsciiStrToLower(type.name()));
}

std::string TypeOf(const pb::FieldDescriptor& field) {
  if (field.is_map()) return "map of " + TypeOf(*field.message_type()->map_value());
  std::string type = field.message_type() != nullptr ? LinkTo(*field.message_type())
                     : field.enum_type() != nullptr  ? LinkTo(*field.enum_type())
                                                     : field.type_name();
  if (field.is_repeated()) return "repeated " + type;
  if (field.has_optional_keyword()) return "optional " + type;
  if (field.real_containing_oneof() == nullptr) return type;
  return fmt::format("{}, one of `{}`", type, field.containing_oneof()->name());
}

std::string Section(const pb::ServiceDescriptor& service) {
  std::string text = "\n| Call | Takes | Gives | Meaning |\n| --- | --- | --- | --- |\n";
  for (int i = 0; i < service.method_count(); ++i) {
    const pb::MethodDescriptor& call = *service.method(i);
    text += fmt::format("| `{}` | {}{} | {}{} | {} |\n", call.name(),
                        call.client_streaming() ? "stream " : "", LinkTo(*call.input_type()),
                        call.server_streaming() ? "stream " : "", LinkTo(*call.output_type()),
                        CommentOn(call));
  }
  return text;
}

std::string Section(const pb::Descriptor& message) {
  std::string text =
      message.field_count() > 0 ? "\n| Field | Type | Meaning |\n| --- | --- | --- |\n" : "";
  for (int i = 0; i < message.field_count(); ++i) {
    const pb::FieldDescriptor& field = *message.field(i);
    text += fmt::format("| `{}` | {} | {} |\n", field.name(), TypeOf(field), CommentOn(field));
  }
  return text;
}

std::string Section(const pb::EnumDescriptor& kinds) {
  std::string text = "\n| Value | Meaning |\n| --- | --- |\n";
  for (int i = 0; i < kinds.value_count(); ++i)
    text += fmt::format("| `{}` | {} |\n", kinds.value(i)->name(), CommentOn(*kinds.value(i)));
  return text;
}

}  // namespace

void PrintApiPage(const std::string& proto_folder) {
  // Compiled-in descriptors have no comments, so the sources are read again.
  pb::compiler::DiskSourceTree sources;
  sources.MapPath("", proto_folder);
  pb::DescriptorPoolDatabase well_known(*pb::DescriptorPool::generated_pool());
  pb::compiler::SourceTreeDescriptorDatabase database(&sources, &well_known);
  const pb::DescriptorPool pool(&database);

  std::map<std::string, std::string> services;
  std::map<std::string, std::string> types;
  const auto add = [](const auto* declared, auto& sections) {
    sections[declared->name()] = fmt::format("\n### {}\n\n{}\n{}", declared->name(),
                                             CommentOn(*declared), Section(*declared));
  };
  for (const auto& entry : std::filesystem::directory_iterator(proto_folder + "/fitd/v1")) {
    const pb::FileDescriptor& file =
        *pool.FindFileByName("fitd/v1/" + entry.path().filename().string());
    for (int i = 0; i < file.service_count(); ++i) add(file.service(i), services);
    for (int i = 0; i < file.message_type_count(); ++i) add(file.message_type(i), types);
    for (int i = 0; i < file.enum_type_count(); ++i) add(file.enum_type(i), types);
  }
  fmt::print(
      "# The calls and messages of fitd.v1\n\n[The API](../api.md) has the conventions and the "
      "errors.\n\n## Services\n");
  for (const auto& [name, section] : services) fmt::print("{}", section);
  fmt::print("\n## Messages and enums\n");
  for (const auto& [name, section] : types) fmt::print("{}", section);
}

}  // namespace fitd
