#include "engine/learners/neural/network_model.h"

#include <algorithm>
#include <cmath>

#include "engine/learners/neural/layer_text.h"
#include "engine/math/float_kernels.h"
#include "engine/math/softmax.h"

namespace fitd {
namespace {

// The rows that go through the network together keep about so many numbers, which a cache can hold.
constexpr double kBatchFootprint = 1 << 20;

}  // namespace

absl::StatusOr<std::shared_ptr<const NetworkDesign>> NetworkDesign::Create(
    std::string layers, InputScaler scaler, std::vector<Standard> targets, size_t outputs,
    bool log_link) {
  FITD_ASSIGN_OR_RETURN(Network network, Network::Build(layers, scaler.input(), outputs));
  return std::make_shared<NetworkDesign>(NetworkDesign{std::move(layers), std::move(scaler),
                                                       std::move(network), std::move(targets),
                                                       outputs, log_link});
}

LearnedTable LayerTable(const Network& network) {
  LearnedTable table{"Layers", {{"layer"}, {"gives"}, {"weights"}}};
  for (const auto& [layer, out, weights] : network.Lines()) {
    table.columns[0].strings.push_back(layer);
    table.columns[1].strings.push_back(Describe(out));
    table.columns[2].numbers.push_back(static_cast<double>(weights));
  }
  return table;
}

absl::StatusOr<std::unique_ptr<const Model>> NetworkModel::Load(const ArchiveReader& in,
                                                                const ModelShape& shape) {
  FITD_ASSIGN_OR_RETURN(const std::string_view layers, in.GetText("layers"));
  FITD_ASSIGN_OR_RETURN(InputScaler scaler,
                        InputScaler::Load(in.Section("inputs"), shape.features));
  FITD_ASSIGN_OR_RETURN(
      std::vector<Standard> targets,
      LoadStandards(in.Section("targets"), shape.task == Task::kRegression ? shape.outputs : 0));
  const auto design = NetworkDesign::Create(std::string(layers), std::move(scaler),
                                            std::move(targets), shape.outputs, in.Has("log_link"));
  if (!design.ok()) return in.Damaged("layers", "is not a valid network for these features");
  FITD_ASSIGN_OR_RETURN(const auto weights,
                        in.Get<float>("weights", (*design)->network.weight_count()));
  if (!std::ranges::all_of(weights, [](float weight) { return std::isfinite(weight); }))
    return in.Damaged("weights", "is out of range");
  return std::make_unique<NetworkModel>(*design, std::vector(weights.begin(), weights.end()));
}

void NetworkModel::Predict(const FeatureBlock& rows, std::span<double> out) const {
  thread_local Workspace room;
  thread_local std::vector<float> packed;
  const FlushSubnormals flush;
  const NetworkDesign& design = *design_;
  const InputScaler& scaler = design.scaler;
  float* dense = Reserve(packed, rows.rows * scaler.dense());
  for (size_t j = 0; j < scaler.dense(); ++j) scaler.Pack(j, rows.feature(j), rows.rows, dense);
  const double for_row = design.network.Footprint(0);
  const double for_step = design.network.Footprint(1) - for_row;
  InputScaler::Row batch[FeatureBlock::kMaxRows];
  for (size_t first = 0, count = 0; first < rows.rows; first += std::exchange(count, 0)) {
    for (double footprint = 0; first + count < rows.rows && footprint < kBatchFootprint; ++count) {
      batch[count] = {dense + (first + count) * scaler.dense(), rows.sparse[first + count]};
      footprint += for_row + for_step * static_cast<double>(scaler.StepsOf(batch[count].sequence));
    }
    scaler.Feed({batch, count}, room);
    std::ranges::copy(design.network.Forward(weights_, room, nullptr),
                      &out[first * design.outputs]);
  }
  for (size_t row = 0; row < rows.rows; ++row) {
    const std::span<double> own = out.subspan(row * design.outputs, design.outputs);
    if (design.targets.empty()) Softmax(own);
    for (size_t k = 0; k < design.targets.size(); ++k) {
      if (design.log_link)
        own[k] = std::exp(std::clamp<double>(own[k], -kMaxExponent, kMaxExponent));
      own[k] = design.targets[k].center + design.targets[k].scale * own[k];
    }
  }
}

void NetworkModel::Save(ArchiveWriter out) const {
  out.PutText("layers", design_->layers);
  design_->scaler.Save(out.Section("inputs"));
  SaveStandards(design_->targets, out.Section("targets"));
  if (design_->log_link) out.PutScalar<uint8_t>("log_link", 1);
  out.Borrow("weights", std::span(weights_));
}

std::optional<Tensor> NetworkModel::Export(const Tensor& features, const ModelShape& shape) const {
  const NetworkDesign& design = *design_;
  const std::optional<Tensor> input = design.scaler.Export(features);
  std::optional<Tensor> results = input ? design.network.Export(weights_, *input) : std::nullopt;
  if (!results) return std::nullopt;
  if (shape.task == Task::kClassification) return RowSoftmax(*results);
  if (design.log_link)
    results = Exp(Clamped(*results, -double{kMaxExponent}, double{kMaxExponent}));
  const auto [centers, scales] = CentersAndScales(design.targets);
  return *results * scales + centers;
}

}  // namespace fitd
