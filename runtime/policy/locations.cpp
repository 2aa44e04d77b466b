#include "policy/locations.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"

namespace sandboxd {
namespace {

// Static programs cannot use NSS, so this reads the file.
std::string home_from_passwd() {
  const std::string passwd = read_file("/etc/passwd").value_or("");
  for (const std::string_view line : split(passwd, '\n')) {
    const auto fields = split(line, ':');
    if (fields.size() >= 6 && parse_number<uid_t>(fields[2]) == geteuid()) {
      return std::string(fields[fields.size() - 2]);
    }
  }
  return "";
}

std::string xdg_folder(const char* variable, const std::string& fallback) {
  const std::string value = environment_value(variable);
  return absolute_path("sandboxd", value.starts_with('/') ? value : fallback);
}

}  // namespace

Result<Locations> Locations::from_environment() {
  std::string home = environment_value("HOME");
  if (!home.starts_with('/')) home = home_from_passwd();
  if (!home.starts_with('/')) return invalid("there is no home folder", "set HOME");
  home = absolute_path(home, "/");

  if (std::string all = environment_value("SANDBOX_HOME"); !all.empty()) {
    all = absolute_path(all, all.starts_with('/') ? "/" : TRY(current_folder()));
    return Locations{home, all, join_path(all, "state"), {join_path(all, "state/run")}};
  }
  Locations locations{.home = home,
                      .config_folder = xdg_folder("XDG_CONFIG_HOME", home + "/.config"),
                      .state_folder = xdg_folder("XDG_STATE_HOME", home + "/.local/state")};
  // MCP clients do not pass on XDG_RUNTIME_DIR, so always use its conventional location.
  const std::string runtime = cat("/run/user/", geteuid());
  if (struct stat status{}; stat(runtime.c_str(), &status) == 0 && status.st_uid == geteuid()) {
    locations.socket_folders.push_back(runtime + "/sandboxd");
  }
  locations.socket_folders.push_back(locations.state_folder + "/run");
  return locations;
}

std::vector<std::string> daemon_environment(const Locations& locations) {
  Environment environment = select_environment(
      {"SANDBOX_HOME", "SANDBOX_MCP_DEBUG", "XDG_CONFIG_HOME", "XDG_STATE_HOME"});
  environment["HOME"] = locations.home;
  if (!environment_value("SANDBOX_HOME").empty()) {
    environment["SANDBOX_HOME"] = locations.config_folder;
  }
  return flatten(environment);
}

}  // namespace sandboxd
