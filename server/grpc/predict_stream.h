#pragma once

#include "fitd/v1/model_service.grpc.pb.h"
#include "server/grpc/call_queue.h"

namespace fitd {

using StreamMethod = v1::ModelService::WithAsyncMethod_PredictStream<v1::ModelService::Service>;

// Serves PredictStream from `queue`. Call once the server has started.
void OfferPredictStream(CallQueue& queue, StreamMethod& service);

}  // namespace fitd
