#include "engine/learners/neural/network.h"

#include <numeric>

#include "engine/learners/neural/optimizer.h"
#include "engine/math/float_kernels.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

using Floats = std::vector<float>;

Floats Noise(size_t count, Random& random) {
  Floats values(count);
  for (float& value : values) value = static_cast<float>(random.Normal());
  return values;
}

TEST(FloatKernels, AProductIsThePlainSumForAnySize) {
  Random random(1);
  for (int trial = 0; trial < 60; ++trial) {
    const size_t rows = 1 + random.Below(20);
    const size_t depth = random.Below(trial % 4 == 0 ? 600 : 9);
    const size_t columns = 1 + random.Below(150);
    const Floats a = Noise(rows * depth, random);
    const Floats b = Noise(depth * columns, random);
    const Floats start = Noise(columns, random);
    const auto [row_step, depth_step] =
        trial % 2 == 0 ? std::pair(depth, size_t{1}) : std::pair(size_t{1}, rows);
    Floats c(rows * columns);
    MultiplyMatrices({a.data(), row_step, depth_step, b.data(), c.data(), rows, depth, columns,
                      start.data(), 0, trial % 3 == 0});
    for (size_t i = 0; i < c.size(); ++i) {
      double sum = start[i % columns];
      for (size_t k = 0; k < depth; ++k)
        sum += double{a[i / columns * row_step + k * depth_step]} * b[k * columns + i % columns];
      ASSERT_NEAR(c[i], trial % 3 == 0 ? std::max(sum, 0.0) : sum, 2e-4);
    }
  }
}

TEST(FloatKernels, TheCurvesMatchTheLibrarys) {
  const Floats x = {-1e30F, -40, -3, -0.1F, 0, 1e-3F, 2, 50, 1e30F};
  Floats logistic = x;
  Floats tanh = x;
  ApplyLogistic(logistic);
  ApplyTanh(tanh);
  for (size_t i = 0; i < x.size(); ++i) {
    EXPECT_NEAR(logistic[i], 1 / (1 + std::exp(-double{x[i]})), 2e-7);
    EXPECT_NEAR(tanh[i], std::tanh(x[i]), 4e-7);
  }
}

// Three rows; as sequences, of 2, 4 and 1 steps.
Workspace BatchFor(const NetworkInput& input, Random& random) {
  Workspace room{.layout = {3, {0, 3, 5, 6, 7}, {1, 0, 2}}};
  room.main = Noise(room.layout.Items(input.main) * input.main.size(), random);
  for (float& word : room.main)
    word = input.main.kind == Shape::kWords ? static_cast<float>(random.Below(input.main.channels))
                                            : word;
  if (!input.main.codes.empty()) room.main[0] = NAN;
  room.side = Noise(3 * input.side, random);
  return room;
}

struct GradientCase {
  std::string layers;
  NetworkInput input;
};

// Each kind of layer stands after one with weights, so that the slopes it passes back are checked
// too.
TEST(Network, EverySlopeMatchesAFiniteDifference) {
  const Shape flat{Shape::kFlat, 4};
  const Shape image{Shape::kImage, 2, 5, 6};
  const Shape steps{Shape::kSequence, 3};
  const std::string conv = "conv(3, activation=tanh) ";
  for (const auto& [layers, input] : std::vector<GradientCase>{
           {"dense(5) dense(3, activation=logistic) dense(4, activation=tanh)", {flat}},
           {"dense(5, activation=tanh) dropout(0.4)", {flat}},
           {"[ dense(4, activation=tanh) ] [ dense(6, activation=tanh) [ dense(6, activation=tanh) "
            "] dense(4, activation=identity) ]",
            {flat}},
           {conv + "conv(2, size=2, stride=2, padding=1, activation=tanh) conv(2, padding=valid, "
                   "activation=tanh)",
            {image}},
           {conv + "max_pool dense(3, activation=tanh)", {image, 2}},
           {conv + "average_pool(3, stride=1) [ " + conv + "] global_average", {image}},
           {conv + "global_max", {image}},
           {conv + conv + "average_pool", {{Shape::kImage, 1, 1, 9}}},
           {"dense(3, activation=tanh) simple(4) last", {steps, 2}},
           {"dense(3, activation=tanh) lstm(4) [ lstm(4) ] global_average", {steps}},
           {"dense(3, activation=tanh) gru(4) gru(2) global_max", {steps}},
           {"dense(5, activation=identity) silu", {flat}},
           {"feature_embedding(0.3) dense(3, activation=tanh)",
            {{Shape::kFlat, 5, 1, 1, {0, 1, 3, 12, 0}}}},
           {"embedding(3) lstm(2) last", {{Shape::kWords, 5}}}}) {
    SCOPED_TRACE(layers);
    Random random(2);
    FITD_ASSERT_OK_AND_ASSIGN(const Network network, Network::Build(layers, input, 2));
    Floats weights = network.Initialize(random);
    for (float& weight : weights) weight += static_cast<float>(0.2 * random.Normal());
    Workspace room = BatchFor(input, random);
    const Floats mix = Noise(6, random);
    const auto loss = [&] {
      Random same_dropout(7);
      const std::span<const float> out = network.Forward(weights, room, &same_dropout);
      return std::inner_product(out.begin(), out.end(), mix.begin(), 0.0);
    };
    loss();
    std::ranges::copy(mix, network.OutputSlopes(room).begin());
    Floats slopes(weights.size());
    network.Backward(weights, Optimizer(network, weights, {}).transposed(), room, slopes);
    for (size_t i = 0; i < weights.size(); ++i) {
      constexpr float kStep = 0x1p-10F;
      const float weight = weights[i];
      weights[i] = weight + kStep;
      const double above = loss();
      weights[i] = weight - kStep;
      const double below = loss();
      weights[i] = weight;
      ASSERT_NEAR(slopes[i], (above - below) / (2 * kStep), 2e-3 * (1 + std::abs(slopes[i])))
          << "weight " << i;
    }
  }
}

TEST(Network, AConvolutionAndAPoolingByHand) {
  const NetworkInput input{{Shape::kImage, 1, 3, 3}};
  FITD_ASSERT_OK_AND_ASSIGN(const Network network,
                            Network::Build("conv(1, size=2, padding=valid) max_pool", input, 1));
  Workspace room{.layout = {1}, .main = {1, 2, 3, 4, 9, 6, 7, 8, 5}};
  // The filter gives -8, -4, -4 and 4, to which its bias adds 0.5.
  EXPECT_EQ(network.Forward(Floats{1, 0, 0, -1, 0.5, 2, 1}, room, nullptr)[0], 2 * 4.5 + 1);
}

TEST(Network, NamesTheLayerThatCannotBe) {
  const auto build = [](const char* layers) {
    return Network::Build(layers, {{Shape::kImage, 1, 4, 4}}, 2);
  };
  EXPECT_TRUE(
      Refused(build("conv(4) dence(3)"), reason::kInvalidParameter, {"layer 2", "\"dense\""}));
  EXPECT_TRUE(
      Refused(build("dense(3) conv(4)"), reason::kInvalidParameter, {"layer 2", "needs an image"}));
  EXPECT_TRUE(Refused(build("max_pool conv(4, size=3, padding=valid)"), reason::kInvalidParameter,
                      {"layer 2", "2 by 2"}));
  EXPECT_TRUE(
      Refused(build("[ conv(4) ]"), reason::kInvalidParameter, {"after layer 1", "cannot add"}));
  EXPECT_TRUE(Refused(build("[ conv(1)"), reason::kInvalidParameter, {"pair up"}));
  EXPECT_TRUE(Refused(build("dense(0)"), reason::kInvalidParameter, {"layer 1", "units"}));
  EXPECT_TRUE(Refused(build("dense(60000) dense(60000)"), reason::kLimitExceeded, {"layer 2"}));
}

TEST(Optimizer, AdamForgetsAtItsTwoRates) {
  const Network network = Network::Build("", {{Shape::kFlat, 1}}, 1).value();
  Optimizer optimizer(network, {0, 0}, {.momentum = 0.5, .square_rate = 0.75F});
  for (const float slope : {4.0F, 1.0F}) {
    std::vector<Floats> shards = {{slope, 0}};
    optimizer.Step(shards, 1);
  }
  // Each is a mean of the two slopes, in which the earlier counts by the rate.
  const double mean = (0.5 * 4 + 1) / 1.5;
  const double square = (0.75 * 16 + 1) / 1.75;
  EXPECT_NEAR(optimizer.weights()[0], -1 - mean / std::sqrt(square), 1e-5);
}

TEST(Optimizer, StepsAsTheFormulasSay) {
  const Network network = Network::Build("", {{Shape::kFlat, 1}}, 1).value();
  const auto after = [&](const OptimizerPlan& plan, int steps) {
    Optimizer optimizer(network, {1, 1}, plan);
    for (int step = 0; step < steps; ++step) {
      std::vector<Floats> shards = {{1, 4}, {2, 0}};
      optimizer.Step(shards, 0.1);
      EXPECT_THAT(shards, testing::Each(testing::Each(0)));
    }
    return optimizer.weights();
  };
  const auto near = [](const Floats& expected) {
    return testing::Pointwise(testing::FloatNear(1e-5F), expected);
  };
  // Under a steady slope, each of Adam's steps is the rate.
  EXPECT_THAT(after({}, 3), near({0.7F, 0.7F}));
  EXPECT_THAT(after({.adam = false}, 2), near({1 - 0.3F * 2.9F, 1 - 0.4F * 2.9F}));
  EXPECT_THAT(after({.adam = false, .clip_norm = 1}, 1), near({0.94F, 0.92F}));
  EXPECT_THAT(after({.adam = false, .l1 = 1, .l2 = 2}, 1), near({0.4F, 0.6F}));
}

}  // namespace
}  // namespace fitd
