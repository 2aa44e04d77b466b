#include "net/loopback.h"

#include <linux/if.h>
#include <netlink/netlink.h>

#include <memory>

namespace sandboxd {

Result<> bring_up_loopback() {
  constexpr int kLoopbackIndex = 1;
  ifinfomsg link{.ifi_family = AF_UNSPEC,
                 .ifi_index = kLoopbackIndex,
                 .ifi_flags = IFF_UP,
                 .ifi_change = IFF_UP};
  const std::unique_ptr<nl_sock, decltype(&nl_socket_free)> socket(nl_socket_alloc(),
                                                                   nl_socket_free);
  int status = socket ? nl_connect(socket.get(), NETLINK_ROUTE) : -NLE_NOMEM;
  if (status >= 0) status = nl_send_simple(socket.get(), RTM_SETLINK, 0, &link, sizeof link);
  if (status >= 0) status = nl_wait_for_ack(socket.get());
  if (status >= 0) return {};
  return fail(ErrorKind::sandbox_setup, cat("bring up the loopback device: ", nl_geterror(status)));
}

}  // namespace sandboxd
