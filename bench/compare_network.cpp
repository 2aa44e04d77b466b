// A download through the gateway against the same over the host's loopback.
// Usage: compare-network FOLDER_OF_PROGRAMS
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <thread>

#include "base/files.h"
#include "bench/harness.h"

namespace sandboxd::bench {
namespace {

constexpr std::size_t kDownload = 2 * kGiB;

// If this fails, so does the client.
Result<> serve_download(const Fd& listener) {
  if (!wait_readable(listener.get(), Clock::now() + std::chrono::seconds(30))) return {};
  const Fd client = TRY(own(accept(listener.get(), nullptr, nullptr), "accept"));
  std::string buffer(kMiB, 'x');
  best_effort(read(client.get(), buffer.data(), buffer.size()));
  TRY(write_all(client.get(), cat("HTTP/1.1 200 OK\r\nContent-Length: ", kDownload, "\r\n\r\n")));
  for (std::size_t sent = 0; sent < kDownload; sent += buffer.size())
    TRY(write_all(client.get(), buffer));
  return {};
}

void compare_downloads(const Scene& scene) {
  const Fd listener = must(own(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "create a socket"));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  must(check(bind(listener.get(), generic, size), "bind"));
  must(check(listen(listener.get(), 1), "listen"));
  must(check(getsockname(listener.get(), generic, &size), "name the socket"));
  const std::string port = cat(':', ntohs(address.sin_port));

  const auto download = [&](Samples& into, Words command, const std::string& host) {
    command.insert(command.end(),
                   {"curl", "-sSf", "--noproxy", "*", "-o", "/dev/null", host + port});
    const std::jthread server([&] { best_effort(serve_download(listener)); });
    into.time([&] { run(command); });
  };
  Samples ours;
  Samples direct;
  for (int round = 0; round < 7; ++round) {
    download(ours,
             {scene.program("sandbox-run"), "--allow-host", "bench.test" + port, "--add-host",
              "bench.test:127.0.0.1"},
             "bench.test");
    download(direct, {}, "127.0.0.1");
  }
  print_heading("the host's loopback");
  print_ratio("curl of 2G through the gateway", ours, direct, 2.0);
}

}  // namespace
}  // namespace sandboxd::bench

int main(int count, char** arguments) {
  return sandboxd::bench::run_benchmark(count, arguments, sandboxd::bench::compare_downloads);
}
