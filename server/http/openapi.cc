#include "server/http/openapi.h"

#include <absl/strings/ascii.h>

#include <nlohmann/json.hpp>

#include "engine/runtime/predictor.h"
#include "proto/described_api.h"
#include "server/http/request_fields.h"
#include "server/http/response_bodies.h"
#include "server/tokens.h"

namespace fitd {
namespace {

namespace pb = google::protobuf;
using Json = nlohmann::json;

// The shapes that are no message's: errors, and the rows of :predict.
constexpr char kOwnSchemas[] = R"({
  "HttpError": {"type": "object", "required": ["error", "reason"], "properties": {
    "error": {"type": "string", "description": "What was found, where, and what to do next."},
    "reason": {"type": "string", "description": "A stable name for programs, such as UNKNOWN_COLUMN."}}},
  "Row": {"type": "object", "additionalProperties": {}, "description": "A value for each column."},
  "PredictRowsRequest": {"type": "object", "required": ["rows"], "properties": {
    "rows": {"type": "array", "items": {"$ref": "#/components/schemas/Row"}},
    "outputs": {"type": "array", "items": {"type": "string"}},
    "interval": {"type": "number"},
    "keep_columns": {"type": "array", "items": {"type": "string"}},
    "on_error": {"type": "string", "enum": ["stop", "continue"]},
    "routing_key": {"type": "string"},
    "skip_drift": {"type": "boolean"}}},
  "PredictRowsResponse": {"type": "object", "required": ["model", "model_id", "rows"], "properties": {
    "model": {"type": "string"},
    "model_id": {"type": "string"},
    "rows": {"type": "array", "items": {"$ref": "#/components/schemas/Row"}},
    "explanation": {"$ref": "#/components/schemas/Explanation"},
    "inputs": {"type": "array", "items": {"$ref": "#/components/schemas/InputCounts"}},
    "warnings": {"type": "array", "items": {"$ref": "#/components/schemas/Warning"}}}}})";

Json RefTo(const std::string& name) { return {{"$ref", "#/components/schemas/" + name}}; }
Json Typed(const char* type, const char* format = nullptr) {
  return format == nullptr ? Json{{"type", type}} : Json{{"type", type}, {"format", format}};
}
Json Content(std::string_view type, const Json& schema) {
  return Json::object({{std::string(type), {{"schema", schema}}}});
}

// What a request means by leaving the field out, and what a response then writes.
Json DefaultOf(const pb::FieldDescriptor& field) {
  if (field.is_repeated()) return field.is_map() ? Json::object() : Json::array();
  using enum pb::FieldDescriptor::CppType;
  switch (field.cpp_type()) {
    case CPPTYPE_ENUM:
      return field.default_value_enum()->name();
    case CPPTYPE_STRING:
      return "";
    case CPPTYPE_BOOL:
      return false;
    case CPPTYPE_INT64:
    case CPPTYPE_UINT64:
      return "0";
    default:
      return 0;
  }
}

// Collects the schemas of the messages that are used, by protobuf's mapping to JSON.
class Schemas {
 public:
  Schemas() {
    all_["PredictRowsRequest"]["properties"]["outputs"]["items"]["enum"] = kOutputNames;
    for (const char* name : {"fitd.v1.Explanation", "fitd.v1.InputCounts", "fitd.v1.Warning"})
      Of(*DescribedApi().FindMessageTypeByName(name));
  }

  const Json& all() const { return all_; }

  Json Of(const pb::Descriptor& message) {
    const std::string& name = message.name();
    if (message.file()->package() == "google.protobuf") {
      if (name == "Timestamp") return Typed("string", "date-time");
      if (name == "Duration") return {{"type", "string"}, {"example", "30s"}};
      return name == "Struct" ? RefTo("Row") : Json::object();
    }
    if (!all_.contains(name)) {
      all_[name] = Json::object();
      all_[name] = Written(message);
    }
    return RefTo(name);
  }

  Json Written(const pb::Descriptor& message) {
    Json properties = Json::object();
    for (int i = 0; i < message.field_count(); ++i) {
      const pb::FieldDescriptor& field = *message.field(i);
      if (field.full_name() == "fitd.v1.Data.table") continue;  // It is refused.
      Json schema = Of(field);
      // Nothing counts beside a reference.
      if (schema.contains("$ref")) schema = {{"allOf", Json::array({schema})}};
      schema["description"] = CommentOn(field);
      if (!field.has_presence()) schema["default"] = DefaultOf(field);
      properties[field.name()] = schema;
    }
    return {{"type", "object"}, {"description", CommentOn(message)}, {"properties", properties}};
  }

  Json Of(const pb::FieldDescriptor& field, bool in_query = false) {
    if (field.is_map())
      return {{"type", "object"}, {"additionalProperties", Of(*field.message_type()->map_value())}};
    const Json one = OfOne(field, in_query);
    return field.is_repeated() ? Json{{"type", "array"}, {"items", one}} : one;
  }

 private:
  Json OfOne(const pb::FieldDescriptor& field, bool in_query) {
    using enum pb::FieldDescriptor::CppType;
    switch (field.cpp_type()) {
      case CPPTYPE_MESSAGE:
        return Of(*field.message_type());
      case CPPTYPE_ENUM:
        return OfEnum(*field.enum_type(), in_query);
      case CPPTYPE_STRING:
        return Typed("string", field.type() == pb::FieldDescriptor::TYPE_BYTES ? "byte" : nullptr);
      case CPPTYPE_BOOL:
        return Typed("boolean");
      case CPPTYPE_DOUBLE:
      case CPPTYPE_FLOAT:
        return Typed("number", field.type_name());
      case CPPTYPE_INT64:
      case CPPTYPE_UINT64:
        return Typed("string", field.type_name());
      default:
        return Typed("integer");
    }
  }

  Json OfEnum(const pb::EnumDescriptor& type, bool in_query) {
    Json schema = {{"type", "string"}, {"description", CommentOn(type)}};
    for (int i = in_query ? 1 : 0; i < type.value_count(); ++i)
      schema["enum"].push_back(in_query ? ShortNameOf(*type.value(i)) : type.value(i)->name());
    if (in_query) return schema;
    all_[type.name()] = schema;
    return RefTo(type.name());
  }

  Json all_ = Json::parse(kOwnSchemas);
};

const pb::MethodDescriptor& MethodOf(const HttpRoute& route) {
  const pb::FileDescriptor& file =
      *DescribedApi().FindFileByName(route.api.request().GetDescriptor()->file()->name());
  return *file.service(0)->FindMethodByName(std::string(route.operation.rule().name));
}

void DescribeCall(const HttpRoute& route, Schemas& schemas, Json& operation) {
  const pb::MethodDescriptor& method = MethodOf(route);
  const pb::Descriptor& request = *method.input_type();
  operation["tags"] = {method.service()->name()};
  operation["description"] = CommentOn(method);
  Json body = route.takes_json() ? schemas.Written(request) : Json();
  for (Json& parameter : operation["parameters"]) {
    const std::string name = parameter["name"];
    parameter["description"] = CommentOn(*request.FindFieldByName(name));
    if (route.takes_json()) body["properties"].erase(name);
  }
  for (const auto& [name, path] : QueryFieldsOf(route, request)) {
    operation["parameters"].push_back({{"name", name},
                                       {"in", "query"},
                                       {"description", CommentOn(*path.back())},
                                       {"schema", schemas.Of(*path.back(), /*in_query=*/true)}});
  }
  if (route.takes_json()) operation["requestBody"]["content"] = Content("application/json", body);
  if (route.api.takes_file) {
    operation["requestBody"] = {
        {"description", "The file. Its content tells its format, whatever its media type."},
        {"content", Content("application/octet-stream", Typed("string", "binary"))}};
  }
  const pb::FieldDescriptor* only = OnlyMessageField(*method.output_type());
  const bool is_json =
      route.api.encoding == Encoding::kJson || route.api.encoding == Encoding::kEvents;
  const Json schema =
      !is_json ? Typed("string", "binary")
               : schemas.Of(only == nullptr ? *method.output_type() : *only->message_type());
  for (const std::string_view type : ContentTypesOf(route.api.encoding))
    operation["responses"]["200"]["content"].update(Content(type, schema));
}

void DescribeOwnRoute(const HttpRoute& route, Json& operation) {
  const bool predicts_rows = route.operation.rule().name == "Predict";
  operation["tags"] = {predicts_rows                   ? "ModelService"
                       : route.path.starts_with("/v2") ? "Open Inference Protocol"
                                                       : "Server"};
  operation["description"] = route.own.summary;
  if (route.takes_json())
    operation["requestBody"]["content"] =
        Content("application/json", predicts_rows ? RefTo("PredictRowsRequest") : Typed("object"));
  operation["responses"]["200"]["content"] = Content(
      route.own.content_type,
      predicts_rows ? RefTo("PredictRowsResponse")
                    : Typed(route.own.content_type.starts_with("text/") ? "string" : "object"));
}

Json PathParameters(std::string_view path) {
  Json parameters = Json::array();
  for (size_t open = 0; (open = path.find('{', open)) != std::string_view::npos; ++open) {
    parameters.push_back({{"name", path.substr(open + 1, path.find('}', open) - open - 1)},
                          {"in", "path"},
                          {"required", true},
                          {"schema", Typed("string")}});
  }
  return parameters;
}

}  // namespace

std::string DescribeRoutes(std::span<const HttpRoute> routes) {
  Schemas schemas;
  Json paths;
  std::map<std::string_view, int> uses;
  for (const HttpRoute& route : routes) {
    const OperationRule& rule = route.operation.rule();
    const int use = ++uses[rule.name];
    Json& operation =
        paths[std::string(route.path)][absl::AsciiStrToLower(std::string(route.method))];
    operation["operationId"] = std::string(rule.name) + (use > 1 ? std::to_string(use) : "");
    operation["parameters"] = PathParameters(route.path);
    operation["responses"]["200"]["description"] = "Success.";
    operation["responses"]["default"] = {
        {"description", "A failure."},
        {"content", Content("application/json", RefTo("HttpError"))}};
    rule.role == Role::kAnyone ? operation["security"] = Json::array()
                               : operation["x-fitd-role"] = NameOf(rule.role);
    route.api.handle != nullptr ? DescribeCall(route, schemas, operation)
                                : DescribeOwnRoute(route, operation);
  }
  Json document = {{"openapi", "3.0.3"},
                   {"info", {{"title", "fitd"}, {"version", FITD_VERSION}}},
                   {"paths", paths}};
  document["security"][0]["token"] = Json::array();
  document["components"]["securitySchemes"]["token"] = {{"type", "http"}, {"scheme", "bearer"}};
  document["components"]["schemas"] = schemas.all();
  return document.dump(1);
}

}  // namespace fitd
