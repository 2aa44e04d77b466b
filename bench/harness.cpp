#include "bench/harness.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "base/environment.h"
#include "base/files.h"
#include "base/folder.h"
#include "base/path.h"
#include "base/tree/remove_tree.h"

namespace sandboxd::bench {
namespace {

const Fd& null_device() {
  static const Fd device = must(open_file("/dev/null", O_RDWR));
  return device;
}

std::string& current_peer() {
  static std::string name;
  return name;
}

void wait_for_success(pid_t child, const Words& command) {
  int status = 0;
  waitpid(child, &status, 0);
  if (status != 0) give_up(cat(join(command, " "), " ended with wait status ", status));
}

}  // namespace

void give_up(const std::string& why) { throw std::runtime_error(why); }

int run_benchmark(int count, char** arguments, const std::function<void(const Scene&)>& body) try {
  body(Scene(count > 1 ? arguments[1] : "build"));
  return 0;
} catch (const std::exception& error) {
  best_effort(write_all(STDERR_FILENO, cat("benchmark failed: ", error.what(), '\n')));
  return 1;
}

Scene::Scene(const std::string& programs)
    : programs_(must(real_path(programs))), folder_("/var/tmp/sandboxd-bench-XXXXXX") {
  if (mkdtemp(folder_.data()) == nullptr) give_up("cannot create " + folder_);
  setenv("SANDBOX_HOME", (folder_ + "/home").c_str(), 1);
  const Folder project = must(Folder::create(folder_ + "/project"));
  must(project.make_folder("src", 0755));
  must(project.write_new("src/main.c", "int main(void) { return 0; }\n", 0644));
  must(check(fchdir(project.get()), "enter the project"));
  // So that every host measures the same limiter.
  run({program("sandbox-ctl"), "config", "set", "cgroup", "off"});
}

Scene::~Scene() {
  try {
    run({program("sandbox-ctl"), "stop"});
  } catch (const std::exception& error) {
    best_effort(write_all(STDERR_FILENO, cat(error.what(), '\n')));
  }
  best_effort(remove_tree(folder_));
}

std::string Scene::program(std::string_view name) const { return join_path(programs_, name); }

pid_t spawn(Words command, int input, int output) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  // Never the terminal, which would make one side set up a pty.
  posix_spawn_file_actions_adddup2(&actions, null_device().get(), STDERR_FILENO);
  pid_t child = 0;
  const int status = posix_spawnp(&child, command[0].c_str(), &actions, nullptr,
                                  exec_array(command).data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (status != 0) give_up("cannot start " + command[0]);
  return child;
}

void run(const Words& command) {
  wait_for_success(spawn(command, null_device().get(), null_device().get()), command);
}

std::string output_of(const Words& command) {
  Pipe output = must(make_pipe());
  const pid_t child = spawn(command, null_device().get(), output.writer.get());
  output.writer.reset();
  const std::string text = must(read_all(output.reader.get()));
  wait_for_success(child, command);
  return std::string(trim(text));
}

McpClient::McpClient(const Words& command)
    : requests_(must(make_pipe())),
      responses_(must(make_pipe())),
      server_(spawn(command, requests_.reader.get(), responses_.writer.get())) {
  responses_.writer.reset();
  exchange(
      "initialize",
      R"({"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}})");
}

McpClient::~McpClient() {
  requests_.writer.reset();
  waitpid(server_, nullptr, 0);
}

std::string McpClient::exchange(std::string_view method, std::string_view params) {
  must(write_all(requests_.writer.get(),
                 cat(R"({"jsonrpc":"2.0","id":)", next_id_++, R"(,"method":")", method,
                     R"(","params":)", params, "}\n")));
  std::string line;
  for (std::array<char, 4 * kKiB> chunk{}; !line.ends_with('\n');) {
    const ssize_t count = read(responses_.reader.get(), chunk.data(), chunk.size());
    if (count <= 0) give_up("sandbox-mcp closed its output");
    line.append(chunk.data(), static_cast<std::size_t>(count));
  }
  return line;
}

std::string McpClient::call(std::string_view tool, std::string_view arguments) {
  std::string line =
      exchange("tools/call", cat(R"({"name":")", tool, R"(","arguments":)", arguments, '}'));
  if (!line.contains(R"("isError":false)")) give_up(line);
  return line;
}

void Samples::time(const std::function<void()>& action) {
  const Clock::time_point start = Clock::now();
  action();
  milliseconds.push_back(to_milliseconds(Clock::now() - start));
}

double Samples::percentile(double fraction) const {
  std::vector<double> sorted = milliseconds;
  std::ranges::sort(sorted);
  return sorted.at(static_cast<std::size_t>(fraction * static_cast<double>(sorted.size())));
}

void make_large_tree(const std::string& top) {
  for (int folder = 0; folder < 1000; ++folder) {
    const Folder made = must(Folder::create(cat(top, "/d", folder % 40, "/d", folder)));
    for (std::size_t file = 0; file < 30; ++file)
      must(made.write_new(cat('f', file), std::string(100 + (file * 270), 'x'), 0644));
  }
}

void print_heading(std::string_view peer) {
  current_peer() = peer;
  std::printf("\n%-44s %19s %19s %7s %7s\n", cat("Against ", peer).c_str(), "ours: median, p99",
              "peer: median, p99", "ratio", "target");
}

void print_ratio(std::string_view measure, const Samples& ours, const Samples& peer, double target,
                 double fraction) {
  const double ratio = ours.percentile(fraction) / peer.percentile(fraction);
  std::printf("%-44s %7.2f %8.2f ms %7.2f %8.2f ms %7.3f", std::string(measure).c_str(),
              ours.median(), ours.percentile(0.99), peer.median(), peer.percentile(0.99), ratio);
  std::printf(" %7.2f %s\n", target, ratio <= target ? "met" : "MISSED");
  best_effort(std::fflush(stdout));
  const std::string results = environment_value("BENCH_RESULTS");
  if (results.empty()) return;
  const Json row{{"measure", measure},
                 {"ours", ours.percentile(fraction)},
                 {"peer", peer.percentile(fraction)},
                 {"unit", "ms"},
                 {"against", current_peer()},
                 {"ratio", ratio},
                 {"target", target}};
  must(write_all(must(open_file(results, O_WRONLY | O_CREAT | O_APPEND, 0644)).get(),
                 dump_json(row) + "\n"));
}

}  // namespace sandboxd::bench
