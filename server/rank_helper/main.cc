// fitd-rank, which an MPI launcher starts on each machine of a job. It is a program of its own so
// that fitd runs without MPI. MPI's default error handler ends all ranks, so no call is checked.
#include <mpi.h>

#include <chrono>
#include <numeric>
#include <thread>

#include "engine/jobs/ranks/rank_main.h"

namespace fitd {
namespace {

class MpiCollectives final : public Collectives {
 public:
  MpiCollectives() {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }

  size_t rank() const override { return rank_; }
  size_t size() const override { return size_; }

  void AllReduce(std::span<uint64_t> values) override {
    MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_UINT64_T,
                  MPI_SUM, MPI_COMM_WORLD);
  }

  std::string AllGather(std::string_view own) override {
    const int size = static_cast<int>(own.size());
    std::vector<int> sizes(size_);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallgather(&size, 1, MPI_INT, sizes.data(), 1, MPI_INT, MPI_COMM_WORLD, &request);
    AwaitIdly(request);
    std::vector<int> starts(size_);
    std::exclusive_scan(sizes.begin(), sizes.end(), starts.begin(), 0);
    std::string all(starts.back() + sizes.back(), '\0');
    MPI_Allgatherv(own.begin(), size, MPI_BYTE, all.data(), sizes.data(), starts.data(), MPI_BYTE,
                   MPI_COMM_WORLD);
    return all;
  }

 private:
  // MPI waits by spinning, and between two tasks a rank may wait for minutes.
  static void AwaitIdly(MPI_Request& request) {
    using std::chrono::steady_clock;
    const steady_clock::time_point start = steady_clock::now();
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done == 0;) {
      if (steady_clock::now() - start > std::chrono::milliseconds(20))
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }

  int rank_ = 0;
  int size_ = 1;
};

}  // namespace
}  // namespace fitd

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  fitd::MpiCollectives collectives;
  fitd::ServeAsRank(collectives);
  MPI_Finalize();
}
