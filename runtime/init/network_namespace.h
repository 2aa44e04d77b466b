#pragma once

#include <pthread.h>

#include <optional>

#include "base/fd.h"

namespace sandboxd {

// A network namespace takes the kernel a third as long to make as all of a sandbox's mounts, so a
// thread makes it meanwhile.
class NetworkNamespace {
 public:
  NetworkNamespace();
  NetworkNamespace(const NetworkNamespace&) = delete;
  NetworkNamespace& operator=(const NetworkNamespace&) = delete;
  ~NetworkNamespace() { wait(); }

  // Moves this process in. It has one thread again afterwards.
  Result<> enter();

 private:
  void make();
  void wait();

  std::optional<pthread_t> maker_;
  Fd handle_;
  int error_number_ = 0;
};

}  // namespace sandboxd
