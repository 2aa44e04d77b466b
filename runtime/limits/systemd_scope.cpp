#include "limits/systemd_scope.h"

#include <systemd/sd-bus.h>
#include <unistd.h>

#include <memory>

namespace sandboxd {

Result<> request_delegated_scope(const std::string& unit) {
  // Derive the address from the uid, because neither the daemon nor most MCP clients have
  // DBUS_SESSION_BUS_ADDRESS.
  const std::string address = geteuid() == 0 ? "unix:path=/run/dbus/system_bus_socket"
                                             : cat("unix:path=/run/user/", geteuid(), "/bus");
  sd_bus* opened = nullptr;
  int status = sd_bus_new(&opened);
  const std::unique_ptr<sd_bus, decltype(&sd_bus_close_unref)> bus(opened, sd_bus_close_unref);
  if (status >= 0) status = sd_bus_set_address(bus.get(), address.c_str());
  if (status >= 0) status = sd_bus_set_bus_client(bus.get(), 1);
  if (status >= 0) status = sd_bus_set_method_call_timeout(bus.get(), 10'000'000);
  if (status >= 0) status = sd_bus_start(bus.get());
  if (status >= 0) {
    status = sd_bus_call_method(bus.get(), "org.freedesktop.systemd1", "/org/freedesktop/systemd1",
                                "org.freedesktop.systemd1.Manager", "StartTransientUnit", nullptr,
                                nullptr, "ssa(sv)a(sa(sv))", unit.c_str(), "fail", 3, "PIDs", "au",
                                1, getpid(), "Delegate", "b", 1, "CollectMode", "s",
                                "inactive-or-failed", 0);
  }
  if (status >= 0) return {};
  return fail(fail_with_errno(-status, "ask systemd for a delegated scope at " + address)
                  .error()
                  .with_remedy("install dbus-user-session and log in again, or run loginctl "
                               "enable-linger"));
}

}  // namespace sandboxd
