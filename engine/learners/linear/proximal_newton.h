// Logistic regression with an L1 penalty.
#pragma once

#include "engine/learners/linear/logistic_objective.h"

namespace fitd {

// Minimizes the problem's objective plus l1[term] * |coefficient|, from x. Each step minimizes the
// penalty plus a quadratic model of the rest (Lee, Sun and Saunders, Proximal Newton-type methods
// for minimizing composite functions, 2014). The result's value leaves the L1 penalty out.
LbfgsResult MinimizeWithL1(const Design& design, const LogisticProblem& problem,
                           std::span<const double> l1, std::span<double> x,
                           const LbfgsOptions& options);

}  // namespace fitd
