#include "init/network_namespace.h"

#include <linux/sockios.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

namespace sandboxd {

// Not std::thread, which would give the thread a heap of its own, for each later fork to copy.
NetworkNamespace::NetworkNamespace() {
  const auto start = [](void* self) -> void* {
    static_cast<NetworkNamespace*>(self)->make();
    return nullptr;
  };
  pthread_t thread{};
  if (const int refusal = pthread_create(&thread, nullptr, start, this); refusal != 0) {
    error_number_ = refusal;
  } else {
    maker_ = thread;
  }
}

void NetworkNamespace::make() {
  // By a socket, since /proc is being replaced.
  const Fd inside(unshare(CLONE_NEWNET) < 0 ? -1 : socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  handle_.reset(inside ? ioctl(inside.get(), SIOCGSKNS) : -1);
  if (!handle_) error_number_ = errno;
}

void NetworkNamespace::wait() {
  if (const auto maker = std::exchange(maker_, std::nullopt)) pthread_join(*maker, nullptr);
}

Result<> NetworkNamespace::enter() {
  wait();
  if (!handle_) return fail_with_errno(error_number_, "create the network namespace");
  return check(setns(handle_.get(), CLONE_NEWNET), "enter the network namespace");
}

}  // namespace sandboxd
