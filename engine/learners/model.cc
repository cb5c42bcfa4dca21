#include "engine/learners/model.h"

#include "engine/math/tensor.h"

namespace fitd {

std::optional<Tensor> Model::Export(const Tensor& /*features*/, const ModelShape& /*shape*/) const {
  return std::nullopt;
}

}  // namespace fitd
