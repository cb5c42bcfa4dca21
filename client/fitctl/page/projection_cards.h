// The parts of a page that show an unsupervised model.
#pragma once

#include "client/fitctl/page/html.h"
#include "fitd/v1/evaluation.pb.h"

namespace fitd::fitctl {

// The rows in two dimensions and, given the components' fractions of the variance, a scree plot.
Html ProjectionCards(const v1::Projection& projection,
                     const google::protobuf::RepeatedField<double>& fractions = {});

}  // namespace fitd::fitctl
