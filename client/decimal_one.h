#pragma once

namespace fitd::client {

// The API's numbers do not tell 1.0 from 1, but for a hyperparameter such as max_features they are
// a fraction and a count. So 1.0 is sent as this string, which the server takes for any number.
inline constexpr char kDecimalOne[] = "1.0";

}  // namespace fitd::client
