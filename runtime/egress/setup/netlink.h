#pragma once

#include <netlink/netlink.h>

#include <memory>

#include "base/fd.h"

namespace sandboxd {

// Configures the network namespace in which it was opened, even after the caller has left that
// namespace.
class Netlink {
 public:
  static Result<Netlink> open();

  struct Device {
    int index = 0;
    const char* name = "";
  };
  Result<> add_veth(Device own, Device peer, const Fd& peers_namespace);
  Result<> bring_up(int device);
  // The kernel drops a device's outgoing packets until it has detected the carrier.
  Result<> await_carrier(const char* device);
  Result<> add_address(int device, std::uint32_t address, std::uint8_t bits);

  struct Route {
    int device = 0;
    std::uint32_t network = 0;
    std::uint8_t bits = 0;
    std::uint8_t table = 0;
    std::uint8_t type = 0;
    std::optional<std::uint32_t> via;
  };
  Result<> add_route(const Route& route);

 private:
  class Message;
  Netlink() = default;
  Result<> perform(const Message& message, std::string_view action);

  std::unique_ptr<nl_sock, decltype(&nl_socket_free)> socket_{nl_socket_alloc(), nl_socket_free};
};

}  // namespace sandboxd
