#include "server/http/request_fields.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <google/protobuf/util/json_util.h>
#include <simdjson.h>

#include "engine/base/wording.h"
#include "engine/table/spelling.h"
#include "server/http/url.h"

namespace fitd {
namespace {

namespace pb = google::protobuf;

// A stream's `chunk` is left out of the names, and of `data` only the dataset is a name.
void AddQueryFields(const pb::Descriptor& type, const std::string& prefix, const FieldPath& above,
                    std::map<std::string, FieldPath>& fields) {
  for (int i = 0; i < type.field_count(); ++i) {
    const pb::FieldDescriptor& field = *type.field(i);
    FieldPath path = above;
    path.push_back(&field);
    if (field.name() == "content" || field.name() == "last" ||
        (type.name() == "Data" && field.name() != "dataset"))
      continue;
    if (field.message_type() == nullptr) {
      fields[prefix + field.name()] = path;
    } else if (!field.is_repeated()) {
      AddQueryFields(*field.message_type(),
                     field.name() == "chunk" ? prefix : prefix + field.name() + '.', path, fields);
    }
  }
}

// Returns whether `text` is a value of the field's type. Of repeated fields, requests have only
// those of strings and enums.
bool SetField(const pb::FieldDescriptor& field, const std::string& text, pb::Message& message) {
  using enum pb::FieldDescriptor::CppType;
  const pb::Reflection& reflection = *message.GetReflection();
  const auto parse_and_set =
      [&]<typename T>(bool (*parse)(absl::string_view, T*),
                      void (pb::Reflection::*set)(pb::Message*, const pb::FieldDescriptor*, T)
                          const) {
        T value{};
        const bool is_valid = parse(text, &value);
        (reflection.*set)(&message, &field, value);
        return is_valid;
      };
  switch (field.cpp_type()) {
    case CPPTYPE_STRING:
      field.is_repeated() ? reflection.AddString(&message, &field, text)
                          : reflection.SetString(&message, &field, text);
      return IsValidText(text);
    case CPPTYPE_ENUM:
      for (int i = 0; i < field.enum_type()->value_count(); ++i) {
        const pb::EnumValueDescriptor* value = field.enum_type()->value(i);
        if (text != value->name() && text != ShortNameOf(*value)) continue;
        field.is_repeated() ? reflection.AddEnum(&message, &field, value)
                            : reflection.SetEnum(&message, &field, value);
        return true;
      }
      return false;
    case CPPTYPE_BOOL:
      return parse_and_set(absl::SimpleAtob, &pb::Reflection::SetBool);
    case CPPTYPE_DOUBLE:
      return parse_and_set(absl::SimpleAtod, &pb::Reflection::SetDouble);
    case CPPTYPE_INT32:
      return parse_and_set(absl::SimpleAtoi<int32_t>, &pb::Reflection::SetInt32);
    case CPPTYPE_UINT32:
      return parse_and_set(absl::SimpleAtoi<uint32_t>, &pb::Reflection::SetUInt32);
    default:
      return false;
  }
}

std::string ValuesOf(const pb::FieldDescriptor& field) {
  if (field.type() == pb::FieldDescriptor::TYPE_STRING) return "UTF-8 text";
  if (field.type() == pb::FieldDescriptor::TYPE_BOOL) return "true or false";
  if (field.type() == pb::FieldDescriptor::TYPE_DOUBLE) return "a number";
  if (field.enum_type() == nullptr) return "a whole number";
  std::vector<std::string> names;
  for (int i = 1; i < field.enum_type()->value_count(); ++i)
    names.push_back(ShortNameOf(*field.enum_type()->value(i)));
  return "one of " + QuoteAll(names);
}

// A list repeats its name, so that an item can hold a comma; if the name stands once, its value is
// split at commas.
absl::Status ReadQuery(const HttpRoute& route, std::string_view query, pb::Message& message) {
  const std::map<std::string, FieldPath> fields = QueryFieldsOf(route, *message.GetDescriptor());
  if (fields.empty()) return CheckNoQuery(query);
  std::map<std::string, std::vector<std::string>> given;
  for (auto& [name, value] : ParametersOf(query)) given[name].push_back(std::move(value));
  for (auto& [name, values] : given) {
    const auto found = fields.find(name);
    if (found == fields.end()) {
      std::vector<std::string> names;
      for (const auto& field : fields) names.push_back(field.first);
      return Error(reason::kInvalidRequest, "this route has no parameter {}; {}", Quote(name),
                   Suggest(name, names));
    }
    const pb::FieldDescriptor& field = *found->second.back();
    if (!field.is_repeated() && values.size() > 1)
      return Error(reason::kInvalidRequest, "the parameter {} stands twice", name);
    if (field.is_repeated() && values.size() == 1)
      values = absl::StrSplit(std::string(values[0]), ',');
    pb::Message* owner = &message;
    for (const pb::FieldDescriptor* step :
         std::span(found->second).first(found->second.size() - 1)) {
      const pb::Reflection& reflection = *owner->GetReflection();
      if (const pb::OneofDescriptor* choice = step->real_containing_oneof();
          choice != nullptr && reflection.HasOneof(*owner, choice) &&
          !reflection.HasField(*owner, step))
        return Error(reason::kInvalidRequest, "{} is for a file, but the query names a dataset",
                     name);
      owner = reflection.MutableMessage(owner, step);
    }
    for (const std::string& value : values) {
      if (!SetField(field, value, *owner))
        return Error(reason::kInvalidRequest, "{} takes {}, not {}", name, ValuesOf(field),
                     Quote(value));
    }
  }
  return absl::OkStatus();
}

// Protobuf's parser rounds long ids, refuses nested objects, and is slow. So this takes the rows of
// `field` out of `body`, to be read as the JSON file that they are.
std::string TakeRows(const pb::FieldDescriptor& field, std::string& body) {
  body.reserve(body.size() + simdjson::SIMDJSON_PADDING);
  simdjson::ondemand::parser parser;
  for (const std::string& name : {field.name(), field.json_name()}) {
    auto document = parser.iterate(body.data(), body.size(), body.capacity());
    simdjson::ondemand::array rows;
    std::string_view text;
    if (document[name]["rows"].get(rows) != simdjson::SUCCESS ||
        rows.raw_json().get(text) != simdjson::SUCCESS)
      continue;
    // Anything but objects would be read as CSV.
    if (text.find('{') != text.find_first_not_of(" \t\r\n", 1)) continue;
    std::string taken(text);
    body.replace(text.begin() - body.data(), text.size(), "[]");
    return taken;
  }
  return "";
}

absl::Status ReadJsonBody(std::string body, pb::Message& message) {
  const pb::Descriptor& type = *message.GetDescriptor();
  const pb::FieldDescriptor* of_data = nullptr;
  for (int i = 0; i < type.field_count(); ++i) {
    if (type.field(i)->message_type() == v1::Data::descriptor()) of_data = type.field(i);
  }
  std::string rows = of_data == nullptr ? "" : TakeRows(*of_data, body);
  if (const auto status = pb::util::JsonStringToMessage(body.empty() ? "{}" : body, &message);
      !status.ok()) {
    // Quote() would cut it off before it names the fault.
    constexpr size_t kMaxCauseBytes = 300;
    return Error(reason::kInvalidRequest, "the body is not a valid {} in JSON: {:?}", type.name(),
                 status.message().as_string().substr(0, kMaxCauseBytes));
  }
  if (of_data == nullptr || !message.GetReflection()->HasField(message, of_data))
    return absl::OkStatus();
  auto& data = static_cast<v1::Data&>(*message.GetReflection()->MutableMessage(&message, of_data));
  // That parser also drops a null from a list of numbers, which would shift a column.
  if (data.has_table() || (!rows.empty() && data.has_file()))
    return Error(reason::kInvalidRequest,
                 R"(over HTTP, give "{}" as one of "rows", "file" and "dataset")", of_data->name());
  if (!rows.empty()) data.mutable_file()->set_content(std::move(rows));
  return absl::OkStatus();
}

}  // namespace

std::map<std::string, FieldPath> QueryFieldsOf(const HttpRoute& route,
                                               const pb::Descriptor& request) {
  std::map<std::string, FieldPath> fields;
  if (!route.takes_json()) AddQueryFields(request, "", {}, fields);
  std::erase_if(fields, [&](const auto& field) {
    return route.path.find('{' + field.first + '}') != std::string_view::npos;
  });
  return fields;
}

std::string ShortNameOf(const pb::EnumValueDescriptor& value) {
  const size_t prefix = value.type()->value(0)->name().size() - std::strlen("UNSPECIFIED");
  return absl::AsciiStrToLower(value.name().substr(prefix));
}

absl::Status ReadFields(const RouteMatch& match, HttpRequest& request, pb::Message& message) {
  FITD_RETURN_IF_ERROR(ReadQuery(match.route, request.query, message));
  if (match.route.takes_json()) {
    FITD_RETURN_IF_ERROR(ReadJsonBody(std::move(request.body), message));
  } else if (!request.body.empty()) {
    return Error(reason::kInvalidRequest,
                 "this route takes its parameters in the query, and no body");
  }
  for (const auto& [name, value] : match.variables) {
    const pb::FieldDescriptor* field = message.GetDescriptor()->FindFieldByName(std::string(name));
    if (message.GetReflection()->HasField(message, field))
      return Error(reason::kInvalidRequest, "the path names the {}, so the body must not", name);
    if (!SetField(*field, value, message))
      return Error(reason::kInvalidName, "{} is not UTF-8 text", Quote(value));
  }
  return absl::OkStatus();
}

}  // namespace fitd
