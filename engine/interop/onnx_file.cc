#include "engine/interop/onnx_file.h"

#include <algorithm>
#include <climits>

#include "onnx.pb.h"

namespace fitd {
namespace {

// The oldest that can hold a tree's thresholds as doubles: those of ONNX 1.11, from 2022.
constexpr int64_t kIrVersion = 8;
constexpr std::pair<const char*, int64_t> kOperatorSets[] = {{"", 16}, {"ai.onnx.ml", 3}};

void PutConstant(const TensorConstant& constant, onnx::TensorProto& out) {
  out.mutable_dims()->Assign(constant.shape.begin(), constant.shape.end());
  if (const auto* doubles = std::get_if<std::vector<double>>(&constant.values)) {
    out.set_data_type(onnx::TensorProto::DOUBLE);
    out.mutable_double_data()->Assign(doubles->begin(), doubles->end());
  } else if (const auto* integers = std::get_if<std::vector<int64_t>>(&constant.values)) {
    out.set_data_type(onnx::TensorProto::INT64);
    out.mutable_int64_data()->Assign(integers->begin(), integers->end());
  } else {
    const auto& strings = std::get<std::vector<std::string>>(constant.values);
    out.set_data_type(onnx::TensorProto::STRING);
    out.mutable_string_data()->Assign(strings.begin(), strings.end());
  }
}

void PutAttribute(const TensorAttribute& attribute, onnx::AttributeProto& out) {
  out.set_name(attribute.name);
  if (const auto* integer = std::get_if<int64_t>(&attribute.value)) {
    out.set_type(onnx::AttributeProto::INT);
    out.set_i(*integer);
  } else if (const auto* integers = std::get_if<std::vector<int64_t>>(&attribute.value)) {
    out.set_type(onnx::AttributeProto::INTS);
    out.mutable_ints()->Assign(integers->begin(), integers->end());
  } else if (const auto* strings = std::get_if<std::vector<std::string>>(&attribute.value)) {
    out.set_type(onnx::AttributeProto::STRINGS);
    out.mutable_strings()->Assign(strings->begin(), strings->end());
  } else {
    out.set_type(onnx::AttributeProto::TENSOR);
    PutConstant(std::get<TensorConstant>(attribute.value), *out.mutable_t());
  }
}

void PutValue(const OnnxInterface::Value& value, onnx::ValueInfoProto& out) {
  out.set_name(value.name);
  onnx::TypeProto::Tensor& type = *out.mutable_type()->mutable_tensor_type();
  type.set_elem_type(value.is_text ? onnx::TensorProto::STRING : onnx::TensorProto::DOUBLE);
  type.mutable_shape()->add_dim()->set_dim_param("rows");
  type.mutable_shape()->add_dim()->set_dim_value(static_cast<int64_t>(value.columns));
}

// Empty for a node that no output needs.
std::vector<std::string> NameNodes(const TensorGraph& graph, const OnnxInterface& interface) {
  std::string prefix = "_";
  while (std::ranges::any_of(interface.inputs,
                             [&](const auto& input) { return input.name.starts_with(prefix); }))
    prefix += '_';
  std::vector<std::string> names(graph.size());
  for (const auto* values : {&interface.inputs, &interface.outputs}) {
    for (const OnnxInterface::Value& value : *values) names[value.node] = value.name;
  }
  for (size_t i = graph.size(); i-- > 0;) {
    for (const size_t input : graph[i].inputs) {
      if (!names[i].empty() && names[input].empty()) names[input] = prefix + std::to_string(input);
    }
  }
  return names;
}

}  // namespace

absl::StatusOr<std::string> WriteOnnx(TensorGraph graph, const OnnxInterface& interface) {
  onnx::ModelProto model;
  model.set_ir_version(kIrVersion);
  model.set_producer_name("fitd");
  for (const auto& [domain, version] : kOperatorSets) {
    onnx::OperatorSetIdProto& set = *model.add_opset_import();
    set.set_domain(domain);
    set.set_version(version);
  }
  for (const auto& [key, value] : interface.metadata) {
    onnx::StringStringEntryProto& entry = *model.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
  onnx::GraphProto& out = *model.mutable_graph();
  out.set_name(interface.name);
  for (const OnnxInterface::Value& input : interface.inputs) PutValue(input, *out.add_input());
  for (const OnnxInterface::Value& output : interface.outputs) PutValue(output, *out.add_output());

  const std::vector<std::string> names = NameNodes(graph, interface);
  for (size_t i = 0; i < graph.size(); ++i) {
    const TensorNode node = std::move(graph[i]);  // A large forest would else be held twice.
    if (names[i].empty()) continue;
    if (node.constant) {
      onnx::TensorProto& initializer = *out.add_initializer();
      initializer.set_name(names[i]);
      PutConstant(*node.constant, initializer);
    } else if (node.op == kSecondResult) {
      out.mutable_node()->rbegin()->add_output(names[i]);
    } else if (!node.op.empty()) {
      onnx::NodeProto& own = *out.add_node();
      const size_t colon = node.op.find(':');
      if (colon != std::string::npos) own.set_domain(node.op.substr(0, colon));
      own.set_op_type(node.op.substr(colon + 1));
      for (const size_t input : node.inputs) own.add_input(names[input]);
      own.add_output(names[i]);
      for (const TensorAttribute& attribute : node.attributes)
        PutAttribute(attribute, *own.add_attribute());
    }
  }
  if (model.ByteSizeLong() > INT_MAX)
    return Error(reason::kNotExportable,
                 "the file would pass ONNX's limit of 2 GiB; train a smaller model");
  return model.SerializeAsString();
}

}  // namespace fitd
