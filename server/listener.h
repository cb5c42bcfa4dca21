#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "engine/base/file.h"
#include "server/address.h"

namespace fitd {

// Accepts one port's connections and hands them to a front end. It keeps their number bounded,
// which gRPC's own listener cannot: at the bound, the connection that has been quiet longest makes
// room, or if all are busy, the new one is a spare, or failing that is closed.
class Listener {
 public:
  // Given a socket to own, which does not block. A spare one is past the bound, and must end soon.
  using Receiver = std::function<void(int descriptor, bool is_spare)>;

  explicit Listener(size_t max_connections, size_t spares = 0)
      : max_connections_(max_connections), spares_(spares) {}
  ~Listener() { Stop(); }

  // Returns the address with the port that was taken.
  absl::StatusOr<Address> Bind(Address address, bool loopback_only);
  void Start(Receiver receiver);
  // Refuses new connections; those that exist go on.
  void Stop();

  // Ends the connections on which nothing has been sent for `time`, and returns how many are left.
  size_t CloseQuiet(std::chrono::milliseconds time);

 private:
  void Accept(const File& socket, const Receiver& receiver);
  // These need `mutex_`. The first forgets closed connections, and gives each other's quiet time.
  std::multimap<std::chrono::milliseconds, int> Survey();
  void Close(int descriptor);

  const size_t max_connections_;
  const size_t spares_;
  std::vector<File> sockets_;
  std::mutex mutex_;
  // The front ends close their sockets unseen, and the number is then reused; the inode tells.
  std::map<int, ino_t> connections_;
  std::vector<std::jthread> threads_;
};

}  // namespace fitd
