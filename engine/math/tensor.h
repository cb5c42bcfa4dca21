// A computation written down as ONNX's operators, for export. Each encoder, step and model says
// here what it computes, beside the code that computes it; engine/interop/onnx writes the file.
//
// Unless a function says otherwise, a tensor is a matrix of doubles with a row for each row of the
// table. Constants broadcast as in NumPy, so a vector has a value for each column.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace fitd {

struct TensorConstant {
  std::vector<int64_t> shape;
  std::variant<std::vector<double>, std::vector<int64_t>, std::vector<std::string>> values;
};

struct TensorAttribute {
  std::string name;
  std::variant<int64_t, std::vector<int64_t>, std::vector<std::string>, TensorConstant> value;
};

struct TensorNode {
  std::string
      op;  // Empty for an input or a constant. It may have a domain, as in ai.onnx.ml:Scaler.
  std::vector<size_t> inputs;  // Earlier nodes.
  std::vector<TensorAttribute> attributes;
  std::optional<TensorConstant> constant;
};

// Stands for the second result of the node that is its input, which it directly follows.
inline constexpr char kSecondResult[] = "(second result)";

using TensorGraph = std::deque<TensorNode>;

// A node of a graph, which must outlive it.
class Tensor {
 public:
  static Tensor Add(TensorGraph& graph, TensorNode node);

  TensorGraph& graph() const { return *graph_; }
  size_t node() const { return node_; }

 private:
  Tensor(TensorGraph& graph, size_t node) : graph_(&graph), node_(node) {}

  TensorGraph* graph_;
  size_t node_;
};

// A tensor, or a constant that becomes one.
class Operand {
 public:
  // NOLINTBEGIN(google-explicit-constructor): so that formulas read as such.
  Operand(const Tensor& tensor) : value_(tensor) {}
  Operand(TensorConstant constant) : value_(std::move(constant)) {}
  Operand(double number) : Operand(TensorConstant{{}, std::vector{number}}) {}
  Operand(const std::vector<double>& row) : Operand(TensorConstant{{std::ssize(row)}, row}) {}
  Operand(const std::vector<int64_t>& list) : Operand(TensorConstant{{std::ssize(list)}, list}) {}
  // NOLINTEND(google-explicit-constructor)

  const Tensor* tensor() const { return std::get_if<Tensor>(&value_); }
  size_t NodeIn(TensorGraph& graph) &&;
  // Whether it is a constant that holds only this number.
  bool IsAll(double number) const;

 private:
  std::variant<Tensor, TensorConstant> value_;
};

// Row after row.
TensorConstant ConstantMatrix(std::vector<double> values, size_t columns);

// At least one of the inputs must be a tensor.
Tensor Op(std::string op, std::vector<Operand> inputs,
          std::vector<TensorAttribute> attributes = {});

// These leave out an addition of 0 and a factor of 1.
Tensor operator+(const Tensor& a, Operand b);
Tensor operator-(const Tensor& a, Operand b);
Tensor operator*(const Tensor& a, Operand b);
Tensor operator/(const Tensor& a, Operand b);

// These give booleans. Any comparison with a missing value is false.
Tensor IsBelow(Operand a, Operand b);
Tensor IsAtLeast(Operand a, Operand b);
Tensor IsEqual(Operand a, Operand b);
Tensor IsNan(const Tensor& x);

Tensor Where(const Tensor& condition, Operand if_true, Operand if_false);
Tensor Imputed(const Tensor& x, Operand fill);
// A missing value stays missing.
Tensor Clamped(const Tensor& x, const Operand& low, const Operand& high);
Tensor Exp(const Tensor& x);
Tensor Logistic(const Tensor& x);

Tensor AsDoubles(const Tensor& x);
Tensor AsIntegers(const Tensor& x);
Tensor RoundedToFloat(const Tensor& x);

Tensor SelectColumns(const Tensor& x, const std::vector<int64_t>& columns);
Tensor ColumnRange(const Tensor& x, size_t first, size_t count);
Tensor JoinColumns(const std::vector<Tensor>& parts);
// The same values in every row of `x`.
Tensor RepeatForRows(const Tensor& x, const std::vector<double>& values);
Tensor RowSums(const Tensor& x);
Tensor RowSoftmax(const Tensor& x);
// `weights` has a row for each column of `x`.
Tensor TimesMatrix(const Tensor& x, std::vector<double> weights, size_t columns);

// The rows of `table` that a column of whole numbers names.
Tensor LookUpRows(const Tensor& positions, std::vector<double> table, size_t columns);
// For a column of strings, or of integers: the value of each one's key, or else `fallback`.
Tensor LookUpKeys(const Tensor& x, std::vector<std::string> keys, std::vector<int64_t> values,
                  int64_t fallback);
Tensor LookUpKeys(const Tensor& x, std::vector<int64_t> keys, std::vector<int64_t> values,
                  int64_t fallback);

// From `first`, so many whole numbers.
template <typename T>
std::vector<T> Counting(size_t count, T first = 0) {
  std::vector<T> numbers(count);
  for (T& number : numbers) number = first++;
  return numbers;
}

}  // namespace fitd
