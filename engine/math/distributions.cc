#include "engine/math/distributions.h"

#include <boost/math/special_functions/beta.hpp>
#include <cmath>
#include <numbers>

namespace fitd {

double TwoSidedPValue(double statistic, std::optional<double> degrees_of_freedom) {
  // Past this the two distributions agree to more digits than the incomplete beta function keeps.
  constexpr double kNormalFrom = 1e9;
  if (!degrees_of_freedom || *degrees_of_freedom > kNormalFrom) {
    return std::erfc(std::abs(statistic) / std::numbers::sqrt2);
  }
  namespace policies = boost::math::policies;
  using Policy = policies::policy<policies::promote_double<false>,
                                  policies::overflow_error<policies::ignore_error>,
                                  policies::evaluation_error<policies::ignore_error>>;
  // P(|T| > t) = I_x(v / 2, 1 / 2) at x = v / (v + t^2).
  const double v = *degrees_of_freedom;
  return boost::math::ibeta(v / 2, 0.5, v / (v + statistic * statistic), Policy());
}

}  // namespace fitd
