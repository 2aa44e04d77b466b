#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "host/page_port.h"
#include "ipc/sockets.h"
#include "tools/ctl/commands.h"
#include "tools/ctl/doctor.h"
#include "tools/ui/page_server.h"

namespace sandboxd {
namespace {

// Bookmarks need a fixed port. This one is below those that published ports are given by chance, so
// no sandbox's page has had this origin.
constexpr std::uint16_t kUsualPagePort = 7345;

struct UiOptions {
  std::optional<std::string> port;
  bool no_open = false;
};

Result<Fd> listen_for_browser(const UiOptions& options) {
  const Address loopback = loopback_addresses()[0];
  if (!options.port) {
    auto usual = listen_on(loopback, kUsualPagePort);
    return usual ? std::move(usual) : listen_on(loopback, 0);
  }
  auto listener = listen_on(loopback, options.port == "0"
                                          ? std::uint16_t{0}
                                          : TRY(in_context(parse_port(*options.port), "--port")));
  if (!listener)
    listener.error().remedy = "choose another with --port, or any free one with --port 0";
  return listener;
}

void open_browser(const std::string& url) {
  std::vector<std::string> words{"xdg-open", url};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  // Without a display it would start a browser on this terminal.
  const bool has_display = !(environment_value("DISPLAY") + environment_value("WAYLAND_DISPLAY") +
                             environment_value("BROWSER"))
                                .empty();
  const std::vector<std::string> found = programs_on_path(words.front());
  if (pid_t child = 0; !has_display || found.empty() ||
                       posix_spawn(&child, found.front().c_str(), &actions, nullptr,
                                   exec_array(words).data(), environ) != 0)
    print_note("open that address in a browser");
  posix_spawn_file_actions_destroy(&actions);
}

Result<int> serve_page(const Locations& locations, const UiOptions& options) {
  // This comes first, so that the daemon does not inherit the port.
  TRY(connect_to_daemon(locations));
  Fd listener = TRY(listen_for_browser(options));
  const std::uint16_t port = TRY(local_endpoint(listener)).port;
  const Fd mark = TRY(mark_page_port(port));
  ui::PageServer server(locations, [&] { return doctors_findings(locations); });
  const std::string origin = cat("http://127.0.0.1:", port);
  print(cat(origin, server.path_with_token(), '\n'));
  best_effort(std::fflush(stdout));
  if (!options.no_open) open_browser(origin + server.path_for_one_use());
  print_note("whoever has that address can apply changes; Ctrl-C ends this");
  best_effort(std::signal(SIGPIPE, SIG_IGN));
  server.run(std::move(listener));
  return 0;
}

}  // namespace

void add_ui_command(Commands& commands) {
  auto& options = commands.options<UiOptions>();
  CommandLine& command =
      commands.add("ui", "Serve a page to review changes, answer and watch", serve_page, options);
  command.value("--port", "PORT", options.port,
                "On the loopback; 0 takes any [7345, if it is free]");
  command.flag("--no-open", options.no_open, "Do not open a browser");
}

}  // namespace sandboxd
