#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <map>

#include "proto/described_api.h"
#include "tests/tools/reference/pages.h"

namespace fitd {
namespace {

namespace pb = google::protobuf;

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
                        TableCell(CommentOn(call)));
  }
  return text;
}

std::string Section(const pb::Descriptor& message) {
  std::string text =
      message.field_count() > 0 ? "\n| Field | Type | Meaning |\n| --- | --- | --- |\n" : "";
  for (int i = 0; i < message.field_count(); ++i) {
    const pb::FieldDescriptor& field = *message.field(i);
    text += fmt::format("| `{}` | {} | {} |\n", field.name(), TypeOf(field),
                        TableCell(CommentOn(field)));
  }
  return text;
}

std::string Section(const pb::EnumDescriptor& kinds) {
  std::string text = "\n| Value | Meaning |\n| --- | --- |\n";
  for (int i = 0; i < kinds.value_count(); ++i)
    text += fmt::format("| `{}` | {} |\n", kinds.value(i)->name(),
                        TableCell(CommentOn(*kinds.value(i))));
  return text;
}

}  // namespace

void PrintApiPage() {
  std::map<std::string, std::string> services;
  std::map<std::string, std::string> types;
  const auto add = [](const auto* declared, auto& sections) {
    sections[declared->name()] = fmt::format("\n### {}\n\n{}\n{}", declared->name(),
                                             TableCell(CommentOn(*declared)), Section(*declared));
  };
  for (const pb::FileDescriptor* described : DescribedApiFiles()) {
    const pb::FileDescriptor& file = *described;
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
