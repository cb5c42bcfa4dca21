#include "server/listener.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <system_error>

namespace fitd {
namespace {

constexpr auto kLeastQuietTime = std::chrono::seconds(1);
// Accepting fails when descriptors run out, and trying again at once would spin.
constexpr auto kAcceptPause = std::chrono::milliseconds(20);

bool IsLoopback(const sockaddr& address) {
  if (address.sa_family == AF_INET6)
    return IN6_IS_ADDR_LOOPBACK(&reinterpret_cast<const sockaddr_in6&>(address).sin6_addr);
  return ntohl(reinterpret_cast<const sockaddr_in&>(address).sin_addr.s_addr) >> IN_CLASSA_NSHIFT ==
         IN_LOOPBACKNET;
}

in_port_t& PortOf(sockaddr& address) {
  return address.sa_family == AF_INET6 ? reinterpret_cast<sockaddr_in6&>(address).sin6_port
                                       : reinterpret_cast<sockaddr_in&>(address).sin_port;
}

void Enable(int descriptor, int level, int option) {
  const int on = 1;
  setsockopt(descriptor, level, option, &on, sizeof(on));
}

ino_t InodeOf(int descriptor) {
  struct stat info{};
  return fstat(descriptor, &info) == 0 ? info.st_ino : 0;
}

}  // namespace

absl::StatusOr<Address> Listener::Bind(Address address, bool loopback_only) {
  const auto failure = [&](std::string_view cause) {
    return Error(reason::kInUse, "cannot listen on {}: {}", address.ToString(), cause);
  };
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(address.host.c_str(), nullptr, &hints, &found))
    return failure(gai_strerror(error));
  const absl::Cleanup release = [found] { freeaddrinfo(found); };
  for (const addrinfo* each = found; each != nullptr && loopback_only; each = each->ai_next) {
    if (IsLoopback(*each->ai_addr)) continue;
    return failure(
        "other machines could reach it, and there are no tokens; give --tokens-file, or --insecure "
        "to let everyone in");
  }
  int error = 0;
  for (addrinfo* each = found; each != nullptr; each = each->ai_next) {
    File socket(::socket(each->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0), "a socket");
    const int descriptor = socket.descriptor();
    if (descriptor >= 0) Enable(descriptor, SOL_SOCKET, SO_REUSEADDR);
    PortOf(*each->ai_addr) = htons(address.port);
    if (descriptor >= 0 && bind(descriptor, each->ai_addr, each->ai_addrlen) == 0 &&
        listen(descriptor, SOMAXCONN) == 0) {
      getsockname(descriptor, each->ai_addr, &each->ai_addrlen);
      address.port = ntohs(PortOf(*each->ai_addr));
      sockets_.push_back(std::move(socket));
      continue;
    }
    error = errno;
    // "localhost" also stands for ::1 on a machine without IPv6.
    if (error != EADDRNOTAVAIL && error != EAFNOSUPPORT)
      return failure(std::generic_category().message(error));
  }
  if (sockets_.empty()) return failure(std::generic_category().message(error));
  return address;
}

void Listener::Start(Receiver receiver) {
  for (const File& socket : sockets_) {
    threads_.emplace_back([this, &socket, receiver](const std::stop_token& stop) {
      while (!stop.stop_requested()) Accept(socket, receiver);
    });
  }
}

void Listener::Stop() {
  for (std::jthread& thread : threads_) thread.request_stop();
  for (const File& socket : sockets_) shutdown(socket.descriptor(), SHUT_RDWR);
  threads_.clear();
  sockets_.clear();
}

void Listener::Accept(const File& socket, const Receiver& receiver) {
  const int descriptor =
      accept4(socket.descriptor(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
  if (descriptor < 0) {
    if (errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == ENOBUFS)
      std::this_thread::sleep_for(kAcceptPause);
    return;
  }
  Enable(descriptor, IPPROTO_TCP, TCP_NODELAY);
  std::unique_lock lock(mutex_);
  if (connections_.size() >= max_connections_) {
    const auto open = Survey();
    for (auto quietest = open.rbegin();
         connections_.size() >= max_connections_ && quietest->first >= kLeastQuietTime;
         ++quietest) {
      Close(quietest->second);
    }
  }
  const size_t others = connections_.size();
  if (others >= max_connections_ + spares_) {
    close(descriptor);
    return;
  }
  connections_[descriptor] = InodeOf(descriptor);
  lock.unlock();
  receiver(descriptor, others >= max_connections_);
}

// Quiet is judged by what the server sent, so a request that drips in byte by byte is quiet too.
std::multimap<std::chrono::milliseconds, int> Listener::Survey() {
  std::multimap<std::chrono::milliseconds, int> open;
  std::erase_if(connections_, [&](const auto& connection) {
    const auto [descriptor, inode] = connection;
    tcp_info info{};
    socklen_t size = sizeof(info);
    if (getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &info, &size) != 0 ||
        InodeOf(descriptor) != inode)
      return true;
    open.emplace(info.tcpi_last_data_sent, descriptor);
    return false;
  });
  return open;
}

void Listener::Close(int descriptor) {
  // By way of a copy, which stays the same socket between the check and the shutdown. Closing a
  // copy of another file would drop SQLite's locks on it, so the original is checked first.
  const ino_t inode = connections_.extract(descriptor).mapped();
  if (InodeOf(descriptor) != inode) return;
  const File copy(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), "a socket");
  if (InodeOf(copy.descriptor()) == inode) shutdown(copy.descriptor(), SHUT_RDWR);
}

size_t Listener::CloseQuiet(std::chrono::milliseconds time) {
  const std::lock_guard lock(mutex_);
  for (const auto& [quiet, descriptor] : Survey()) {
    if (quiet >= time) Close(descriptor);
  }
  return connections_.size();
}

}  // namespace fitd
