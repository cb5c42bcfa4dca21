#pragma once

namespace fitd {

// While it lives, the parallel loops that this thread starts may use so many threads. Otherwise the
// library's loops stay on their caller's, and it starts none.
class ThreadAllowance {
 public:
  explicit ThreadAllowance(int threads);
  ThreadAllowance(const ThreadAllowance&) = delete;
  ThreadAllowance& operator=(const ThreadAllowance&) = delete;
  ~ThreadAllowance();

 private:
  int outer_;
};

}  // namespace fitd
