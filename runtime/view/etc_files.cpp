#include "view/etc_files.h"

#include "base/embed.h"
#include "base/environment.h"
#include "egress/setup/addresses.h"
#include "ipc/init_config.h"
#include "policy/address.h"
#include "view/etc_stamp.h"

namespace sandboxd {
namespace {

EMBED_FILE(passwd_template, "rootfs/etc/passwd")
EMBED_FILE(group_template, "rootfs/etc/group")
EMBED_FILE(hosts_template, "rootfs/etc/hosts")
EMBED_FILE(hostname_template, "rootfs/etc/hostname")

std::string fill(std::string_view text, const Environment& values) {
  std::string filled;
  for (std::size_t open = 0; (open = text.find('@')) != std::string_view::npos;) {
    const std::size_t close = text.find('@', open + 1);
    filled +=
        cat(text.substr(0, open), values.at(std::string(text.substr(open + 1, close - open - 1))));
    text.remove_prefix(close + 1);
  }
  return cat(filled, text);
}

}  // namespace

std::vector<EtcFile> generate_etc_files(const Identity& identity, const std::string& home,
                                        bool has_egress) {
  const Environment values{{"USER", identity.user_name},
                           {"GROUP", identity.group_name},
                           {"UID", cat(identity.inside.uid)},
                           {"GID", cat(identity.inside.gid)},
                           {"HOME", home.find_first_of(":\n") == std::string::npos ? home : "/tmp"},
                           {"HOSTNAME", std::string(kHostname)}};
  const Address name_server = Address::from_v4(has_egress ? kGatewayAddress : kLoopbackNameServer);
  // A lookup may wait for a person. These are the most that glibc takes.
  const char* patience = has_egress ? "options timeout:30 attempts:5\n" : "";
  return {{"/etc/passwd", fill(passwd_template(), values)},
          {"/etc/group", fill(group_template(), values)},
          {"/etc/hosts", fill(hosts_template(), values)},
          {"/etc/hostname", fill(hostname_template(), values), false},
          {"/etc/resolv.conf", cat("nameserver ", name_server.text(), '\n', patience), has_egress}};
}

}  // namespace sandboxd
