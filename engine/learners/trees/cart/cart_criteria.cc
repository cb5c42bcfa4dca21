#include "engine/learners/trees/cart/cart_criteria.h"

namespace fitd {
namespace {

double XLogX(double x) { return x > 0 ? x * std::log2(x) : 0; }

}  // namespace

NodeSummary ClassCriterion::Prepare(const Example* examples, std::span<const RowIndex> rows,
                                    double* value) {
  totals_.clear();
  for (size_t i = 0; i < rows.size(); ++i) {
    const Example example = examples[rows[i]];
    size_t& slot = slot_of_[static_cast<int32_t>(example.target)];
    if (slot == kAbsent) {
      slot = totals_.size();
      totals_.push_back(0);
    }
    terms_[i] = {example.weight, slot};
    totals_[slot] += example.weight;
  }
  weight_ = Weight(totals_.data());
  fractions_.clear();
  for (const double total : totals_) fractions_.push_back(total / weight_);
  if (entropy_) {
    information_ = XLogX(weight_);
    for (const double total : totals_) information_ -= XLogX(total);
  }
  for (size_t k = slot_of_.size() == 2 ? 1 : 0; k < slot_of_.size(); ++k) {
    *value++ = slot_of_[k] == kAbsent ? 0 : fractions_[slot_of_[k]];
  }
  std::ranges::fill(slot_of_, kAbsent);
  return {weight_, totals_.size() == 1};
}

// Rows of weight W, of which class k has w_k, hold W log W - sum of w_k log w_k bits.
double ClassCriterion::InformationGain(const double* left, double left_weight) const {
  double children = XLogX(left_weight) + XLogX(weight_ - left_weight);
  for (size_t k = 0; k < width(); ++k) children -= XLogX(left[k]) + XLogX(totals_[k] - left[k]);
  return information_ > children ? information_ - children : 0;
}

}  // namespace fitd
