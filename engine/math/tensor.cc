#include "engine/math/tensor.h"

#include <algorithm>
#include <cmath>

namespace fitd {
namespace {

// As ONNX numbers them.
constexpr int64_t kFloatType = 1;
constexpr int64_t kInt64Type = 7;
constexpr int64_t kDoubleType = 11;

Tensor Along(int64_t axis, std::string op, std::vector<Operand> inputs) {
  return Op(std::move(op), std::move(inputs), {{"axis", axis}});
}

Tensor Encoded(const Tensor& x, TensorAttribute keys, std::vector<int64_t> values,
               int64_t fallback) {
  return AsDoubles(
      Op("ai.onnx.ml:LabelEncoder", {x},
         {std::move(keys), {"values_int64s", std::move(values)}, {"default_int64", fallback}}));
}

}  // namespace

Tensor Tensor::Add(TensorGraph& graph, TensorNode node) {
  graph.push_back(std::move(node));
  return {graph, graph.size() - 1};
}

size_t Operand::NodeIn(TensorGraph& graph) && {
  if (tensor() != nullptr) return tensor()->node();
  return Tensor::Add(graph, {.constant = std::get<TensorConstant>(std::move(value_))}).node();
}

bool Operand::IsAll(double number) const {
  const auto* constant = std::get_if<TensorConstant>(&value_);
  const auto* values =
      constant == nullptr ? nullptr : std::get_if<std::vector<double>>(&constant->values);
  return values != nullptr && std::ranges::all_of(*values, [&](double value) {
           return value == number || (std::isnan(value) && std::isnan(number));
         });
}

TensorConstant ConstantMatrix(std::vector<double> values, size_t columns) {
  const auto width = static_cast<int64_t>(columns);
  return {{std::ssize(values) / width, width}, std::move(values)};
}

Tensor Op(std::string op, std::vector<Operand> inputs, std::vector<TensorAttribute> attributes) {
  TensorGraph& graph = std::ranges::find_if(inputs, &Operand::tensor)->tensor()->graph();
  TensorNode node{std::move(op), {}, std::move(attributes)};
  for (Operand& input : inputs) node.inputs.push_back(std::move(input).NodeIn(graph));
  return Tensor::Add(graph, std::move(node));
}

Tensor operator+(const Tensor& a, Operand b) {
  return b.IsAll(0) ? a : Op("Add", {a, std::move(b)});
}
Tensor operator-(const Tensor& a, Operand b) {
  return b.IsAll(0) ? a : Op("Sub", {a, std::move(b)});
}
Tensor operator*(const Tensor& a, Operand b) {
  return b.IsAll(1) ? a : Op("Mul", {a, std::move(b)});
}
Tensor operator/(const Tensor& a, Operand b) {
  return b.IsAll(1) ? a : Op("Div", {a, std::move(b)});
}

Tensor IsBelow(Operand a, Operand b) { return Op("Less", {std::move(a), std::move(b)}); }
Tensor IsAtLeast(Operand a, Operand b) {
  return Op("GreaterOrEqual", {std::move(a), std::move(b)});
}
Tensor IsEqual(Operand a, Operand b) { return Op("Equal", {std::move(a), std::move(b)}); }
// Older runtimes have IsNaN only for floats.
Tensor IsNan(const Tensor& x) { return Op("IsNaN", {Op("Cast", {x}, {{"to", kFloatType}})}); }

Tensor Where(const Tensor& condition, Operand if_true, Operand if_false) {
  return Op("Where", {condition, std::move(if_true), std::move(if_false)});
}

Tensor Imputed(const Tensor& x, Operand fill) {
  return fill.IsAll(NAN) ? x : Where(IsNan(x), std::move(fill), x);
}

Tensor Clamped(const Tensor& x, const Operand& low, const Operand& high) {
  return Where(IsBelow(x, low), low, Where(IsBelow(high, x), high, x));
}

Tensor Exp(const Tensor& x) { return Op("Exp", {x}); }
// A runtime's own Sigmoid may be an approximation, which is 0 for a small probability.
Tensor Logistic(const Tensor& x) { return Op("Reciprocal", {Exp(Op("Neg", {x})) + 1.0}); }

Tensor AsDoubles(const Tensor& x) { return Op("Cast", {x}, {{"to", kDoubleType}}); }
Tensor AsIntegers(const Tensor& x) { return Op("Cast", {x}, {{"to", kInt64Type}}); }
Tensor RoundedToFloat(const Tensor& x) { return AsDoubles(Op("Cast", {x}, {{"to", kFloatType}})); }

Tensor SelectColumns(const Tensor& x, const std::vector<int64_t>& columns) {
  return Along(1, "Gather", {x, columns});
}

Tensor ColumnRange(const Tensor& x, size_t first, size_t count) {
  return SelectColumns(x, Counting(count, static_cast<int64_t>(first)));
}

Tensor JoinColumns(const std::vector<Tensor>& parts) {
  return parts.size() == 1 ? parts[0] : Along(1, "Concat", {parts.begin(), parts.end()});
}

Tensor RepeatForRows(const Tensor& x, const std::vector<double>& values) {
  return Where(IsNan(ColumnRange(x, 0, 1)), values, values);
}

Tensor RowSums(const Tensor& x) { return Op("ReduceSum", {x, std::vector<int64_t>{1}}); }
Tensor RowSoftmax(const Tensor& x) { return Along(1, "Softmax", {x}); }

Tensor TimesMatrix(const Tensor& x, std::vector<double> weights, size_t columns) {
  return Op("MatMul", {x, ConstantMatrix(std::move(weights), columns)});
}

Tensor LookUpRows(const Tensor& positions, std::vector<double> table, size_t columns) {
  return Along(0, "Gather",
               {ConstantMatrix(std::move(table), columns),
                Op("Squeeze", {AsIntegers(positions), std::vector<int64_t>{1}})});
}

Tensor LookUpKeys(const Tensor& x, std::vector<std::string> keys, std::vector<int64_t> values,
                  int64_t fallback) {
  return Encoded(x, {"keys_strings", std::move(keys)}, std::move(values), fallback);
}

Tensor LookUpKeys(const Tensor& x, std::vector<int64_t> keys, std::vector<int64_t> values,
                  int64_t fallback) {
  // An attribute cannot be an empty list.
  if (keys.empty()) keys = values = {fallback};
  return Encoded(x, {"keys_int64s", std::move(keys)}, std::move(values), fallback);
}

}  // namespace fitd
