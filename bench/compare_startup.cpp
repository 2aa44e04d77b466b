// Whole processes, from spawn to exit, against bubblewrap and a plain shell in the same run.
// Usage: compare-startup FOLDER_OF_PROGRAMS
#include <thread>

#include "bench/harness.h"

namespace sandboxd::bench {
namespace {

using Action = std::function<void()>;

// The two sides take turns in blocks, so that drift hits both. The pause after a block lets the
// kernel and the daemon finish its teardown, which the other side would otherwise pay for.
std::pair<Samples, Samples> take_turns(const Action& ours, const Action& peer, int blocks,
                                       int block_size, Millis gap) {
  std::pair<Samples, Samples> samples;
  const auto run_block = [&](Samples& into, const Action& action) {
    for (int count = 0; count < block_size; ++count) {
      into.time(action);
      std::this_thread::sleep_for(gap);
    }
    if (gap == Millis(0)) std::this_thread::sleep_for(Millis(200));
  };
  ours();
  peer();
  for (int block = 0; block < blocks; ++block) {
    run_block(samples.first, ours);
    run_block(samples.second, peer);
  }
  return samples;
}

void compare(std::string_view measure, double target, const std::pair<Samples, Samples>& samples) {
  print_ratio(measure, samples.first, samples.second, target);
}

void compare_all(const Scene& scene) {
  const Words sandboxed{scene.program("sandbox-run"), "--", "true"};
  const Action ours = [&] { run(sandboxed); };
  const Action bubblewrap = [] {
    run({"bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev",
         "--tmpfs", "/tmp", "true"});
  };
  print_heading("bubblewrap");
  compare("sandbox-run -- true, 50 ms apart", 0.30,
          take_turns(ours, bubblewrap, 100, 1, Millis(50)));
  compare("sandbox-run -- true, back to back", 0.60,
          take_turns(ours, bubblewrap, 4, 200, Millis(0)));
  const Action with_egress = [&] {
    run({scene.program("sandbox-run"), "--allow-host", "bench.test", "--", "true"});
  };
  compare("The same with an allow-list, 50 ms apart", 1.0,
          take_turns(with_egress, bubblewrap, 60, 1, Millis(50)));
  compare("The same with an allow-list, back to back", 1.0,
          take_turns(with_egress, bubblewrap, 4, 200, Millis(0)));
  run({scene.program("sandbox-ctl"), "stop"});
  run({scene.program("sandbox-ctl"), "config", "set", "pool_size", "0"});
  compare("sandbox-run -- true, 50 ms apart, no pool", 1.0,
          take_turns(ours, bubblewrap, 40, 1, Millis(50)));

  print_heading("sh -c true");
  McpClient client({scene.program("sandbox-mcp")});
  const Action tool = [&] { client.call("shell_execute", R"({"command":"true"})"); };
  const Action shell = [] { run({"/bin/sh", "-c", "true"}); };
  compare("shell_execute of true, back to back", 1.8, take_turns(tool, shell, 4, 300, Millis(0)));
  compare("shell_execute of true, 50 ms apart", 1.8, take_turns(tool, shell, 40, 1, Millis(50)));
}

}  // namespace
}  // namespace sandboxd::bench

int main(int count, char** arguments) {
  return sandboxd::bench::run_benchmark(count, arguments, sandboxd::bench::compare_all);
}
