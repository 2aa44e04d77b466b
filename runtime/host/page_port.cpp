#include "host/page_port.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>

namespace sandboxd {
namespace {

// `use` is bind or connect.
Result<Fd> use_mark(std::uint16_t port, const auto& use) {
  const std::string name = cat('\0', "sandboxd-page-", port);
  sockaddr_un address{.sun_family = AF_UNIX};
  name.copy(address.sun_path, name.size());
  Fd mark = TRY(own(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), "create a socket"));
  TRY(check(use(mark.get(), reinterpret_cast<const sockaddr*>(&address),
                static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + name.size())),
            "mark port ", port));
  return mark;
}

}  // namespace

Result<Fd> mark_page_port(std::uint16_t port) { return use_mark(port, bind); }

Result<> check_not_page_port(std::uint16_t port) {
  const auto mark = use_mark(port, connect);
  if (!mark) return mark.error().error_number == ECONNREFUSED ? Result<>() : fail(mark.error());
  return fail(ErrorKind::security, cat("port ", port, " is that of sandbox-ctl ui"),
              "no sandbox can reach the review page");
}

}  // namespace sandboxd
