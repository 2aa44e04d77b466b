// Whole processes, from spawn to exit, against bubblewrap and a plain shell in the same run.
// Usage: compare-startup FOLDER_OF_PROGRAMS [starts|tools|writes|pauses|no-pool|calls]
#include <unistd.h>

#include <thread>

#include "base/path.h"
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

Action in_bubblewrap(const Words& options_and_command) {
  Words words{"bwrap", "--unshare-all", "--ro-bind", "/",       "/",   "--proc",
              "/proc", "--dev",         "/dev",      "--tmpfs", "/tmp"};
  words.insert(words.end(), options_and_command.begin(), options_and_command.end());
  return [words] { run(words); };
}

Action in_sandbox(const Scene& scene, Words words) {
  words.insert(words.begin(), scene.program("sandbox-run"));
  return [words] { run(words); };
}

// The first runs in a large project also have to list it.
void warm_up(const Scene& scene) {
  in_sandbox(scene, {"sleep", "1"})();
  sync();
}

void compare_starts(const Scene& scene) {
  const Action ours = in_sandbox(scene, {"true"});
  const Action bubblewrap = in_bubblewrap({"true"});
  compare("sandbox-run -- true, 50 ms apart", 0.33,
          take_turns(ours, bubblewrap, 100, 1, Millis(50)));
  const auto in_a_row = take_turns(ours, bubblewrap, 4, 200, Millis(0));
  compare("sandbox-run -- true, back to back", 0.55, in_a_row);
  print_ratio("The p99 of that", in_a_row.first, in_a_row.second, 1.0, 0.99);
  const Action with_egress = in_sandbox(scene, {"--allow-host", "bench.test", "true"});
  compare("With an allow-list, 50 ms apart", 1.0,
          take_turns(with_egress, bubblewrap, 60, 1, Millis(50)));
  compare("With an allow-list, back to back", 1.0,
          take_turns(with_egress, bubblewrap, 4, 200, Millis(0)));
}

// The folders of each toolchain that people keep in their home, with a program in each bin.
constexpr const char* kMakeToolchains = R"(cd "$1"
mkdir -p .npm/_cacache .cache/uv .cache/pnpm .cache/yarn .cache/node/corepack .cache/deno/npm .cache/ccache \
  .cache/ms-playwright/chromium-1 .yarn/berry .bun/install/cache .gradle/caches/modules-2 .local/share/pnpm/store \
  .local/share/uv/tools .local/share/pipx/venvs .local/share/mise/installs .local/share/fnm/node-versions \
  .asdf/installs .volta/tools .linuxbrew/Cellar .config/go
echo GOFLAGS=-mod=mod >.config/go/env
for folder in .local/bin .npm-global/bin .local/share/mise/shims .asdf/shims .volta/bin .bun/bin .deno/bin .linuxbrew/bin; do
  mkdir -p $folder; cp /bin/true $folder/tool
done)";

void compare_toolchains(const Scene& scene) {
  const std::string top = parent_of(must(current_folder()));
  run({"mkdir", top + "/plain-home", top + "/full-home"});
  run({"sh", "-ec", kMakeToolchains, "-", top + "/full-home"});
  std::string path;
  for (const char* folder :
       {".local/bin", ".npm-global/bin", ".local/share/mise/shims", ".asdf/shims", ".volta/bin",
        ".bun/bin", ".deno/bin", ".linuxbrew/bin"})
    path += cat(top, "/full-home/", folder, ':');
  const auto with_home = [&](const std::string& home, const std::string& search_path) -> Action {
    const Words words{"env", cat("HOME=", top, home), cat("PATH=", search_path, "/usr/bin"),
                      scene.program("sandbox-run"), "/bin/true"};
    return [words] { run(words); };
  };
  const Action full = with_home("/full-home", path);
  const Action plain = with_home("/plain-home", "");
  print_heading("an empty home folder");
  compare("With every toolchain, 50 ms apart", 1.0, take_turns(full, plain, 100, 1, Millis(50)));
  compare("With every toolchain, back to back", 1.0, take_turns(full, plain, 4, 200, Millis(0)));
  print_heading("bubblewrap");
}

void compare_without_pool(const Scene& scene) {
  run({scene.program("sandbox-ctl"), "stop"});
  run({scene.program("sandbox-ctl"), "config", "set", "pool_size", "0"});
  warm_up(scene);
  compare("sandbox-run -- true, with no pool", 1.0,
          take_turns(in_sandbox(scene, {"true"}), in_bubblewrap({"true"}), 60, 1, Millis(50)));
}

void compare_writes(const Scene& scene) {
  const std::string here = must(current_folder());
  int count = 0;
  const auto writing = [&](const char* option) {
    return [&, option] {
      in_sandbox(scene, {option, "sh", "-c", cat("echo ", ++count, " >d0/d0/f0")})();
    };
  };
  const Action bubblewrap = [&] {
    in_bubblewrap({"--bind", here, here, "sh", "-c", cat("echo ", ++count, " >d0/d0/f0")})();
  };
  compare("A command that writes one file, kept", 0.8,
          take_turns(writing("--"), bubblewrap, 50, 1, Millis(50)));
  compare("The same with --write", 0.8,
          take_turns(writing("--write"), bubblewrap, 50, 1, Millis(50)));
  compare("The same with --apply", 2.0,
          take_turns(writing("--apply"), bubblewrap, 50, 1, Millis(50)));
}

void compare_calls(const Scene& scene) {
  print_heading("sh -c true");
  McpClient client({scene.program("sandbox-mcp")});
  const Action tool = [&] { client.call("shell_execute", R"({"command":"true"})"); };
  const Action shell = [] { run({"/bin/sh", "-c", "true"}); };
  compare("shell_execute of true, back to back", 1.5, take_turns(tool, shell, 4, 300, Millis(0)));
  compare("shell_execute of true, 50 ms apart", 1.5, take_turns(tool, shell, 40, 1, Millis(50)));
}

void compare_parts(const Scene& scene, std::string_view only) {
  make_large_tree(must(current_folder()));
  print_heading("bubblewrap");
  const auto wanted = [&](std::string_view part) {
    if (!only.empty() && only != part) return false;
    warm_up(scene);
    return true;
  };
  if (wanted("starts")) compare_starts(scene);
  if (wanted("tools")) compare_toolchains(scene);
  if (wanted("writes")) compare_writes(scene);
  // Each of the two then has 15 s between its runs.
  if (wanted("pauses"))
    compare("sandbox-run -- true, 15 s apart", 0.33,
            take_turns(in_sandbox(scene, {"true"}), in_bubblewrap({"true"}), 9, 1, Millis(7500)));
  if (wanted("no-pool")) compare_without_pool(scene);
  if (wanted("calls")) compare_calls(scene);
}

}  // namespace
}  // namespace sandboxd::bench

int main(int count, char** arguments) {
  return sandboxd::bench::run_benchmark(count, arguments, [&](const sandboxd::bench::Scene& scene) {
    sandboxd::bench::compare_parts(scene, count > 2 ? arguments[2] : "");
  });
}
