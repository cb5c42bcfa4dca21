#include <fmt/core.h>

#include <map>

#include "proto/described_api.h"
#include "tests/tools/reference/pages.h"

namespace fitd {
namespace {

namespace pb = google::protobuf;

// Each comes after those that it uses. Else a type checker would take Warning for Python's own.
using Classes = std::vector<const pb::Descriptor*>;

// The messages that client/python/fitd/_api.py turns into Python's own types.
const std::map<std::string, std::string>& NativeTypes() {
  static const auto& types =
      *new std::map<std::string, std::string>{{"fitd.v1.Table", "pandas.DataFrame"},
                                              {"google.protobuf.Duration", "datetime.timedelta"},
                                              {"google.protobuf.Timestamp", "datetime.datetime"},
                                              {"google.protobuf.Value", "Any"}};
  return types;
}

std::string ItemType(const pb::FieldDescriptor& field) {
  if (const pb::Descriptor* type = field.message_type()) {
    const auto native = NativeTypes().find(type->full_name());
    return native == NativeTypes().end() ? type->name() : native->second;
  }
  switch (field.cpp_type()) {
    case pb::FieldDescriptor::CPPTYPE_BOOL:
      return "bool";
    case pb::FieldDescriptor::CPPTYPE_DOUBLE:
    case pb::FieldDescriptor::CPPTYPE_FLOAT:
      return "float";
    case pb::FieldDescriptor::CPPTYPE_ENUM:
    case pb::FieldDescriptor::CPPTYPE_STRING:
      return "str";
    default:
      return "int";
  }
}

std::string AnnotationOf(const pb::FieldDescriptor& field) {
  if (field.is_map())
    return fmt::format("dict[str, {}]", ItemType(*field.message_type()->map_value()));
  if (field.is_repeated()) return fmt::format("list[{}]", ItemType(field));
  return ItemType(field) + (field.has_presence() ? " | None" : "");
}

void AddFieldTypes(const pb::Descriptor& message, Classes& classes) {
  for (int i = 0; i < message.field_count(); ++i) {
    const pb::Descriptor* type = message.field(i)->message_type();
    if (type == nullptr || NativeTypes().contains(type->full_name())) continue;
    if (std::ranges::count(classes, type) > 0) continue;
    AddFieldTypes(*type, classes);
    if (!message.field(i)->is_map()) classes.push_back(type);
  }
}

// Whether the package returns a response whole. Most only wrap a result, and predictions become a
// frame.
bool IsResult(const pb::Descriptor& response) {
  if (response.name() == "GetCallerResponse") return true;
  return response.FindFieldByName("warnings") != nullptr && response.name() != "PredictResponse";
}

std::string Docstring(const std::string& comment) {
  return fmt::format(R"(    """{}""")",
                     absl::StrReplaceAll(comment, {{"\\", "\\\\"}, {"\"", "'"}}));
}

}  // namespace

void PrintPythonMessages() {
  Classes classes;
  for (const pb::FileDescriptor* file : DescribedApiFiles()) {
    for (int service = 0; service < file->service_count(); ++service) {
      for (int i = 0; i < file->service(service)->method_count(); ++i) {
        const pb::Descriptor& response = *file->service(service)->method(i)->output_type();
        AddFieldTypes(response, classes);
        if (IsResult(response)) classes.push_back(&response);
      }
    }
  }
  fmt::print(R"(# ruff: noqa: E501
"""What the server returns: the messages of fitd.v1. An enum is its short name, as in "succeeded"."""

from __future__ import annotations

import datetime
from dataclasses import dataclass
from typing import Any

import pandas
)");
  for (const pb::Descriptor* message : classes) {
    fmt::print("\n\n@dataclass\nclass {}:\n{}\n\n", message->name(),
               Docstring(CommentOn(*message)));
    for (int i = 0; i < message->field_count(); ++i) {
      const pb::FieldDescriptor& field = *message->field(i);
      fmt::print("    {}: {}\n{}\n", field.name(), AnnotationOf(field),
                 Docstring(CommentOn(field)));
    }
  }
}

}  // namespace fitd
