#pragma once

#include <string>

namespace fitd {

// A file that only holds room on a disk, so that some can be had when others have filled the rest.
// With an empty path there is none.
class DiskReserve {
 public:
  explicit DiskReserve(std::string path) : path_(std::move(path)) {}

  // Gives up a part, so that some is left for the next time. Returns false if there was nothing.
  bool Release() const;
  // Takes back as much as there is room for.
  void Refill() const;

 private:
  std::string path_;
};

}  // namespace fitd
