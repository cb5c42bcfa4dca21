#pragma once

#include <span>

#include "engine/base/buffer.h"
#include "engine/learners/trees/growing/gradient_sum.h"

namespace fitd {

// Room for every row's derivatives, in whichever form their scale asks for.
class Gradients {
 public:
  Gradients(size_t rows, bool may_be_narrow) : rows_(rows), may_be_narrow_(may_be_narrow) {}

  size_t rows() const { return rows_; }
  bool may_be_narrow() const { return may_be_narrow_; }

  // Afterwards the other form is empty.
  void PrepareFor(const GradientScale& scale) {
    if (scale.is_narrow() && narrow_.size() != rows_) {
      wide_ = {};
      narrow_ = Buffer<NarrowSum>(rows_);
    } else if (!scale.is_narrow() && wide_.size() != rows_) {
      narrow_ = {};
      wide_ = Buffer<GradientSum>(rows_);
    }
  }

  std::span<GradientSum> wide() { return wide_.span(); }
  std::span<NarrowSum> narrow() { return narrow_.span(); }

 private:
  size_t rows_;
  bool may_be_narrow_;
  Buffer<GradientSum> wide_;
  Buffer<NarrowSum> narrow_;
};

}  // namespace fitd
