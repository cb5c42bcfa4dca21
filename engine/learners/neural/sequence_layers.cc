// Recurrent cells, and the pooling of a sequence's steps.
#include <algorithm>

#include "engine/learners/neural/affine.h"
#include "engine/math/float_kernels.h"

namespace fitd {
namespace {

// One sequence at one step. The gates are `units` wide and stand side by side. They arrive as the
// sums from the input, and stay as what the backward pass needs.
struct CellState {
  size_t units;
  float* gates;
  float* recurrent;  // The sums from the earlier output.
  float* memory;     // An LSTM's cell state, and then its tanh.
  const float* earlier_memory;
  const float* earlier_out;
};

// Forward() sets `out`. Backward() takes the slopes in `out`, and replaces the gates and the
// recurrent sums by their slopes. `carried` brings the slopes in this step's memory, or output,
// that come from the next step directly, and takes those for the earlier one.
struct SimpleCell {
  static constexpr size_t kGates = 1;

  static void Forward(const CellState& s, float* out) {
    for (size_t j = 0; j < s.units; ++j) out[j] = s.gates[j] + s.recurrent[j];
    ApplyTanh({out, s.units});
  }

  static void Backward(const CellState& s, const float* out, const float* slopes,
                       float* /*carried*/) {
    for (size_t j = 0; j < s.units; ++j) s.gates[j] = slopes[j] * (1 - out[j] * out[j]);
    std::copy_n(s.gates, s.units, s.recurrent);
  }
};

// Hochreiter and Schmidhuber (1997). The gates are keep, write, show and the candidate:
// memory = keep * earlier + write * candidate, and out = show * tanh(memory).
struct LstmCell {
  static constexpr size_t kGates = 4;

  static void Forward(const CellState& s, float* __restrict out) {
    const size_t n = s.units;
    float* __restrict gates = s.gates;
    float* __restrict memory = s.memory;
    for (size_t j = 0; j < kGates * n; ++j) gates[j] += s.recurrent[j];
    ApplyLogistic({gates, 3 * n});
    ApplyTanh({gates + 3 * n, n});
    for (size_t j = 0; j < n; ++j)
      memory[j] = gates[j] * s.earlier_memory[j] + gates[n + j] * gates[3 * n + j];
    std::copy_n(memory, n, memory + n);
    ApplyTanh({memory + n, n});
    for (size_t j = 0; j < n; ++j) out[j] = gates[2 * n + j] * memory[n + j];
  }

  static void Backward(const CellState& s, const float* /*out*/, const float* slopes,
                       float* carried) {
    const size_t n = s.units;
#pragma GCC ivdep
    for (size_t j = 0; j < n; ++j) {
      const float keep = s.gates[j];
      const float write = s.gates[n + j];
      const float show = s.gates[2 * n + j];
      const float candidate = s.gates[3 * n + j];
      const float shown = s.memory[n + j];
      const float memory_slope = carried[j] + slopes[j] * show * (1 - shown * shown);
      s.gates[j] = memory_slope * s.earlier_memory[j] * keep * (1 - keep);
      s.gates[n + j] = memory_slope * candidate * write * (1 - write);
      s.gates[2 * n + j] = slopes[j] * shown * show * (1 - show);
      s.gates[3 * n + j] = memory_slope * write * (1 - candidate * candidate);
      carried[j] = memory_slope * keep;
    }
    std::copy_n(s.gates, kGates * n, s.recurrent);
  }
};

// Cho and others (2014). The gates are keep, read and the candidate, which is
// tanh(input sum + read * recurrent sum): out = keep * earlier + (1 - keep) * candidate.
struct GruCell {
  static constexpr size_t kGates = 3;

  static void Forward(const CellState& s, float* __restrict out) {
    const size_t n = s.units;
    float* __restrict gates = s.gates;
    for (size_t j = 0; j < 2 * n; ++j) gates[j] += s.recurrent[j];
    ApplyLogistic({gates, 2 * n});
    for (size_t j = 0; j < n; ++j) gates[2 * n + j] += gates[n + j] * s.recurrent[2 * n + j];
    ApplyTanh({gates + 2 * n, n});
    for (size_t j = 0; j < n; ++j)
      out[j] = gates[2 * n + j] + gates[j] * (s.earlier_out[j] - gates[2 * n + j]);
  }

  static void Backward(const CellState& s, const float* /*out*/, const float* slopes,
                       float* carried) {
    const size_t n = s.units;
#pragma GCC ivdep
    for (size_t j = 0; j < n; ++j) {
      const float keep = s.gates[j];
      const float read = s.gates[n + j];
      const float candidate = s.gates[2 * n + j];
      const float slope = slopes[j] + carried[j];
      const float candidate_slope = slope * (1 - keep) * (1 - candidate * candidate);
      s.gates[j] = s.recurrent[j] = slope * (s.earlier_out[j] - candidate) * keep * (1 - keep);
      s.gates[n + j] = s.recurrent[n + j] =
          candidate_slope * s.recurrent[2 * n + j] * read * (1 - read);
      s.gates[2 * n + j] = candidate_slope;
      s.recurrent[2 * n + j] = candidate_slope * read;
      carried[j] = slope * keep;
    }
  }
};

template <typename Rule>
class Recurrent final : public Layer {
 public:
  Recurrent(const Shape& in, size_t units)
      : Layer(in, {Shape::kSequence, units}),
        units_(units),
        from_input_{in.size(), Rule::kGates * units},
        from_earlier_{units, Rule::kGates * units, Activation::kIdentity, from_input_.end()} {}

  size_t weight_count() const override { return from_earlier_.end(); }
  std::vector<WeightMatrix> matrices() const override {
    return {from_input_.matrix(), from_earlier_.matrix()};
  }

  void Initialize(std::span<float> weights, double gain, Random& random) const override {
    from_input_.Initialize(weights, gain * std::sqrt(Rule::kGates), random);
    from_earlier_.Initialize(weights, 0.9, random);
    // Units start out remembering for 2 to 30 steps (Tallec and Ollivier, 2018).
    for (size_t j = 0; j < units_ && Rule::kGates > 1; ++j) {
      const auto bias = static_cast<float>(std::log(1 + 28 * random.Uniform()));
      weights[from_input_.bias() + j] = bias;
      if (std::is_same_v<Rule, LstmCell>) weights[from_input_.bias() + units_ + j] = -bias / 2;
    }
  }

  void Forward(const ForwardPass& pass) const override {
    const BatchLayout& layout = pass.layout;
    const Room room = RoomIn(pass);
    std::fill_n(room.zeros, layout.rows * units_, 0.0F);
    from_input_.Forward(pass.weights, pass.in, layout.Items(in()), room.gates);
    for (size_t step = 0; step < layout.steps(); ++step) {
      const size_t first = layout.step_starts[step];
      from_earlier_.Forward(pass.weights, EarlierOut(pass, room, step), layout.ActiveAt(step),
                            room.recurrent + first * from_earlier_.outputs);
      for (size_t rank = 0; rank < layout.ActiveAt(step); ++rank)
        Rule::Forward(StateAt(pass, room, step, rank), pass.out + (first + rank) * units_);
    }
  }

  void Backward(const BackwardPass& pass) const override {
    const ForwardPass& forward = pass.forward;
    const BatchLayout& layout = forward.layout;
    const Room room = RoomIn(forward);
    std::fill_n(room.carried, layout.rows * units_, 0.0F);
    for (size_t step = layout.steps(); step-- > 0;) {
      const size_t first = layout.step_starts[step];
      const size_t active = layout.ActiveAt(step);
      for (size_t rank = 0; rank < active; ++rank) {
        const size_t at = (first + rank) * units_;
        Rule::Backward(StateAt(forward, room, step, rank), forward.out + at, pass.out_slopes + at,
                       room.carried + rank * units_);
      }
      std::copy_n(EarlierOut(forward, room, step), active * units_, room.earlier + first * units_);
      if (step == 0) break;
      from_earlier_.PassBack(pass.transposed, room.recurrent + first * from_earlier_.outputs,
                             active, pass.out_slopes + layout.step_starts[step - 1] * units_,
                             /*adds=*/true);
    }
    const size_t items = layout.Items(in());
    from_earlier_.AddWeightSlopes(room.earlier, room.recurrent, items, pass.weight_slopes);
    from_input_.AddWeightSlopes(forward.in, room.gates, items, pass.weight_slopes);
    if (pass.in_slopes != nullptr)
      from_input_.PassBack(pass.transposed, room.gates, items, pass.in_slopes);
  }

 private:
  struct Room {
    float* gates;
    float* recurrent;
    float* memory;
    float* earlier;  // Each item's earlier output, so that one product serves all steps.
    float* zeros;
    float* carried;
  };

  Room RoomIn(const ForwardPass& pass) const {
    const size_t each = pass.layout.Items(in()) * units_;
    const size_t gates = Rule::kGates * each;
    const size_t start = pass.layout.rows * units_;
    float* room = Reserve(pass.scratch, 2 * gates + 3 * each + 2 * start);
    float* memory = room + 2 * gates;
    return {room,
            room + gates,
            memory,
            memory + 2 * each,
            memory + 3 * each,
            memory + 3 * each + start};
  }

  const float* EarlierOut(const ForwardPass& pass, const Room& room, size_t step) const {
    return step == 0 ? room.zeros : pass.out + pass.layout.step_starts[step - 1] * units_;
  }

  CellState StateAt(const ForwardPass& pass, const Room& room, size_t step, size_t rank) const {
    const size_t item = pass.layout.step_starts[step] + rank;
    return {units_,
            room.gates + item * Rule::kGates * units_,
            room.recurrent + item * Rule::kGates * units_,
            room.memory + 2 * item * units_,
            step == 0 ? room.zeros
                      : room.memory + 2 * (pass.layout.step_starts[step - 1] + rank) * units_,
            EarlierOut(pass, room, step) + rank * units_};
  }

  size_t units_;
  Affine from_input_;
  Affine from_earlier_;
};

class StepPooling final : public Layer {
 public:
  StepPooling(const Shape& in, Reduction reduction)
      : Layer(in, {Shape::kFlat, in.channels}), reduction_(reduction) {}

  void Forward(const ForwardPass& pass) const override {
    ForEachStep(pass.layout, [&](size_t from, size_t to, bool is_first, float fraction) {
      for (size_t c = 0; c < in().channels; ++c) {
        const float x = pass.in[from + c];
        float& y = pass.out[to + c];
        y = is_first                        ? fraction * x
            : reduction_ == Reduction::kMax ? std::max(x, y)
                                            : y + fraction * x;
      }
    });
  }

  void Backward(const BackwardPass& pass) const override {
    if (pass.in_slopes == nullptr) return;
    std::fill_n(pass.in_slopes, pass.forward.layout.Items(in()) * in().channels, 0.0F);
    ForEachStep(pass.forward.layout,
                [&](size_t from, size_t to, bool /*is_first*/, float fraction) {
                  for (size_t c = 0; c < in().channels; ++c) {
                    if (reduction_ != Reduction::kMax) {
                      pass.in_slopes[from + c] = fraction * pass.out_slopes[to + c];
                    } else if (pass.forward.in[from + c] == pass.forward.out[to + c]) {
                      pass.in_slopes[from + c] = std::exchange(pass.out_slopes[to + c], 0.0F);
                    }
                  }
                });
  }

 private:
  // Calls visit(a step that counts, its row's result, whether it is that row's first, its weight).
  template <typename Visit>
  void ForEachStep(const BatchLayout& layout, Visit visit) const {
    size_t length = layout.steps();
    for (size_t rank = 0; rank < layout.rows; ++rank) {
      while (layout.ActiveAt(length - 1) <= rank) --length;
      const size_t first = reduction_ == Reduction::kLast ? length - 1 : 0;
      const float fraction = reduction_ == Reduction::kMean ? 1 / static_cast<float>(length) : 1;
      for (size_t step = first; step < length; ++step) {
        visit((layout.step_starts[step] + rank) * in().channels,
              layout.row_of_rank[rank] * in().channels, step == first, fraction);
      }
    }
  }

  Reduction reduction_;
};

}  // namespace

LayerPointer MakeRecurrent(const Shape& in, size_t units, Cell cell) {
  if (cell == Cell::kLstm) return std::make_unique<Recurrent<LstmCell>>(in, units);
  if (cell == Cell::kGru) return std::make_unique<Recurrent<GruCell>>(in, units);
  return std::make_unique<Recurrent<SimpleCell>>(in, units);
}

LayerPointer MakeStepPooling(const Shape& in, Reduction reduction) {
  return std::make_unique<StepPooling>(in, reduction);
}

}  // namespace fitd
