#include "egress/setup/netlink.h"

#include <arpa/inet.h>
#include <linux/if.h>
#include <linux/veth.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <sys/ioctl.h>

#include <thread>

namespace sandboxd {
namespace {

// This MTU is below IPv6's minimum, so the kernel skips IPv6 setup. TCP segments cross a veth pair
// in large batches at any MTU.
constexpr std::uint32_t kLargestPacket = 1276;

}  // namespace

// Each message has a one-page buffer, which these few attributes cannot overflow.
class Netlink::Message {
 public:
  template <class Header>
  Message(int type, int flags, Header header)
      : message_(nlmsg_alloc_simple(type, flags), nlmsg_free) {
    if (!message_) throw std::bad_alloc();
    append(header);
  }

  template <class Header>
  void append(Header header) {
    nlmsg_append(get(), &header, sizeof header, NLMSG_ALIGNTO);
  }
  void put(int type, std::uint32_t value) const { nla_put_u32(get(), type, value); }
  void put(int type, const char* text) const { nla_put_string(get(), type, text); }
  void nest(int type, const auto& fill) const {
    nlattr* start = nla_nest_start(get(), type);
    fill();
    nla_nest_end(get(), start);
  }
  [[nodiscard]] nl_msg* get() const { return message_.get(); }

 private:
  std::unique_ptr<nl_msg, decltype(&nlmsg_free)> message_;
};

Result<Netlink> Netlink::open() {
  Netlink netlink;
  const int status =
      netlink.socket_ ? nl_connect(netlink.socket_.get(), NETLINK_ROUTE) : -NLE_NOMEM;
  if (status < 0)
    return fail(ErrorKind::sandbox_setup, cat("open a netlink socket: ", nl_geterror(status)));
  return netlink;
}

Result<> Netlink::perform(const Message& message, std::string_view action) {
  int status = nl_send_auto(socket_.get(), message.get());
  if (status >= 0) status = nl_wait_for_ack(socket_.get());
  if (status >= 0) return {};
  return fail(ErrorKind::sandbox_setup, cat(action, ": ", nl_geterror(status)),
              status == -NLE_OPNOTSUPP ? "load the kernel module veth" : "");
}

Result<> Netlink::add_veth(Device own, Device peer, const Fd& peers_namespace) {
  Message message(RTM_NEWLINK, NLM_F_CREATE | NLM_F_EXCL, ifinfomsg{.ifi_index = own.index});
  const auto describe = [&](Device device) {
    message.put(IFLA_IFNAME, device.name);
    message.put(IFLA_MTU, kLargestPacket);
    // The default is one queue per CPU, and each queue creates files in sysfs.
    message.put(IFLA_NUM_TX_QUEUES, 1);
    message.put(IFLA_NUM_RX_QUEUES, 1);
  };
  describe(own);
  message.nest(IFLA_LINKINFO, [&] {
    message.put(IFLA_INFO_KIND, "veth");
    message.nest(IFLA_INFO_DATA, [&] {
      message.nest(VETH_INFO_PEER, [&] {
        message.append(ifinfomsg{.ifi_index = peer.index});
        describe(peer);
        message.put(IFLA_NET_NS_FD, static_cast<std::uint32_t>(peers_namespace.get()));
      });
    });
  });
  return perform(message, "create a veth pair");
}

Result<> Netlink::bring_up(int device) {
  return perform(Message(RTM_SETLINK, 0,
                         ifinfomsg{.ifi_index = device, .ifi_flags = IFF_UP, .ifi_change = IFF_UP}),
                 "bring up a network device");
}

Result<> Netlink::await_carrier(const char* device) {
  ifreq request{};
  std::string_view(device).copy(request.ifr_name, sizeof request.ifr_name - 1);
  for (const auto deadline = Clock::now() + std::chrono::seconds(10); Clock::now() < deadline;) {
    TRY(check(ioctl(nl_socket_get_fd(socket_.get()), SIOCGIFFLAGS, &request), "look at ", device));
    if ((request.ifr_flags & IFF_RUNNING) != 0) return {};
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  return fail(ErrorKind::sandbox_setup, cat(device, " has no carrier"), "try again");
}

Result<> Netlink::add_address(int device, std::uint32_t address, std::uint8_t bits) {
  const Message message(RTM_NEWADDR, NLM_F_CREATE,
                        ifaddrmsg{.ifa_family = AF_INET,
                                  .ifa_prefixlen = bits,
                                  .ifa_index = static_cast<std::uint32_t>(device)});
  message.put(IFA_LOCAL, htonl(address));
  return perform(message, "add an address");
}

Result<> Netlink::add_route(const Route& route) {
  const int direct_scope = route.type == RTN_LOCAL ? RT_SCOPE_HOST : RT_SCOPE_LINK;
  const Message message(
      RTM_NEWROUTE, NLM_F_CREATE,
      rtmsg{.rtm_family = AF_INET,
            .rtm_dst_len = route.bits,
            .rtm_table = route.table,
            .rtm_protocol = RTPROT_STATIC,
            .rtm_scope = static_cast<std::uint8_t>(route.via ? RT_SCOPE_UNIVERSE : direct_scope),
            .rtm_type = route.type});
  message.put(RTA_DST, htonl(route.network));
  message.put(RTA_OIF, static_cast<std::uint32_t>(route.device));
  if (route.via) message.put(RTA_GATEWAY, htonl(*route.via));
  return perform(message, "add a route");
}

}  // namespace sandboxd
