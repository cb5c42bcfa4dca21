#include "engine/math/distributions.h"

#include <algorithm>
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <cmath>
#include <numbers>

namespace fitd {
namespace {

namespace policies = boost::math::policies;
using Policy = policies::policy<policies::promote_double<false>,
                                policies::overflow_error<policies::ignore_error>,
                                policies::evaluation_error<policies::ignore_error>>;

}  // namespace

double TwoSidedPValue(double statistic, std::optional<double> degrees_of_freedom) {
  // Past this the two distributions agree to more digits than the incomplete beta function keeps.
  constexpr double kNormalFrom = 1e9;
  if (!degrees_of_freedom || *degrees_of_freedom > kNormalFrom) {
    return std::erfc(std::abs(statistic) / std::numbers::sqrt2);
  }
  // P(|T| > t) = I_x(v / 2, 1 / 2) at x = v / (v + t^2).
  const double v = *degrees_of_freedom;
  return boost::math::ibeta(v / 2, 0.5, v / (v + statistic * statistic), Policy());
}

double ChiSquaredPValue(double statistic, double degrees_of_freedom) {
  if (!(statistic > 0 && degrees_of_freedom > 0)) return 1;
  return boost::math::gamma_q(degrees_of_freedom / 2, std::min(statistic, 1e6) / 2, Policy());
}

}  // namespace fitd
