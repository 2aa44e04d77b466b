#include "egress/setup/sandbox_network.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>

#include "base/files.h"
#include "egress/setup/addresses.h"
#include "egress/setup/netlink.h"
#include "ipc/sockets.h"

namespace sandboxd {
namespace {

constexpr int kLoopback = 1;
// If both devices had the same index, the kernel would take up to a second to detect the carrier.
constexpr Netlink::Device kSandboxDevice{2, "eth0"};
constexpr Netlink::Device kGatewayDevice{3, "gateway"};

Result<Fd> open_dns_socket(std::uint32_t address) {
  Fd dns =
      TRY(own(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "create a socket"));
  // IP_FREEBIND is needed because the device that has this address cannot be created yet.
  const int yes = 1;
  setsockopt(dns.get(), IPPROTO_IP, IP_FREEBIND, &yes, sizeof yes);
  // A workload's own server can then listen on all addresses.
  setsockopt(dns.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  const Address::WithPort place = Address::from_v4(address).with_port(kDnsPort);
  TRY(check(bind(dns.get(), place.get(), place.size), "listen for DNS"));
  return dns;
}

// Opens a raw socket that receives every TCP SYN. The kernel itself refuses connections to a port
// with no listener, and this socket is how the daemon learns of them.
Result<Fd> open_attempts_socket() {
  constexpr std::uint32_t kPlainHeader = 0x45;
  constexpr std::uint32_t kFlagsOffset = 20 + 13;
  std::array<sock_filter, 7> only_syn{{{BPF_LD | BPF_B | BPF_ABS, 0, 0, 0},
                                       {BPF_JMP | BPF_JEQ, 0, 4, kPlainHeader},
                                       {BPF_LD | BPF_B | BPF_ABS, 0, 0, kFlagsOffset},
                                       {BPF_ALU | BPF_AND, 0, 0, TH_SYN | TH_ACK},
                                       {BPF_JMP | BPF_JEQ, 0, 1, TH_SYN},
                                       {BPF_RET, 0, 0, sizeof(ConnectionAttempt)},
                                       {BPF_RET, 0, 0, 0}}};
  Fd attempts = TRY(own(socket(AF_INET, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, IPPROTO_TCP),
                        "create a raw socket"));
  const sock_fprog program{only_syn.size(), only_syn.data()};
  TRY(check(setsockopt(attempts.get(), SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program),
            "filter a raw socket"));
  return attempts;
}

Result<> move_to_sandbox_namespace(Netlink& gateway) {
  const Fd gateway_namespace = TRY(open_file("/proc/self/ns/net", O_RDONLY));
  TRY(check(unshare(CLONE_NEWNET), "create a second network namespace"));
  Netlink sandbox = TRY(Netlink::open());
  TRY(sandbox.bring_up(kLoopback));
  TRY(sandbox.add_veth(kSandboxDevice, kGatewayDevice, gateway_namespace));
  TRY(sandbox.bring_up(kSandboxDevice.index));
  TRY(gateway.bring_up(kGatewayDevice.index));
  TRY(gateway.add_address(kGatewayDevice.index, kGatewayAddress, kLinkBits));
  TRY(gateway.add_route(
      {kGatewayDevice.index, kLinkNetwork, kLinkBits, RT_TABLE_LOCAL, RTN_UNICAST}));
  TRY(gateway.add_route({kLoopback, 0, 0, RT_TABLE_LOCAL, RTN_LOCAL}));
  TRY(sandbox.add_address(kSandboxDevice.index, kSandboxAddress, kLinkBits));
  TRY(sandbox.await_carrier(kSandboxDevice.name));
  return sandbox.add_route(
      {kSandboxDevice.index, 0, 0, RT_TABLE_MAIN, RTN_UNICAST, kGatewayAddress});
}

}  // namespace

Result<std::vector<Fd>> build_sandbox_network(std::span<const std::uint16_t> egress_ports,
                                              std::span<const std::uint16_t> host_ports,
                                              std::size_t spare_sockets) {
  Netlink netlink = TRY(Netlink::open());
  TRY(netlink.bring_up(kLoopback));
  std::vector<Fd> sockets;
  sockets.push_back(
      TRY(open_dns_socket(egress_ports.empty() ? kLoopbackNameServer : kGatewayAddress)));
  if (!egress_ports.empty()) {
    sockets.push_back(TRY(open_attempts_socket()));
    for (const std::uint16_t port : egress_ports)
      sockets.push_back(TRY(listen_on(Address::from_v4(INADDR_ANY), port)));
    for (std::size_t count = 0; count < spare_sockets; ++count)
      sockets.push_back(TRY(make_stream_socket(AF_INET)));
    TRY(move_to_sandbox_namespace(netlink));
  }
  for (const std::uint16_t port : host_ports) {
    const auto [v4, v6] = loopback_addresses();
    sockets.push_back(TRY(listen_on(v4, port)));
    // The host may have no IPv6.
    if (auto listener = listen_on(v6, port)) sockets.push_back(std::move(*listener));
  }
  return sockets;
}

}  // namespace sandboxd
