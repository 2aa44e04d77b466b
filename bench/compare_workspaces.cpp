// Workspaces against `cp -a` of the same tree, in the same run.
// Usage: compare-workspaces FOLDER_OF_PROGRAMS

#include <unistd.h>

#include <map>

#include "bench/harness.h"

namespace sandboxd::bench {
namespace {

constexpr int kRounds = 5;
constexpr const char* kEditTen = "for n in 0 1 2 3 4 5 6 7 8 9; do echo edit >>d$n/d$n/f1; done";

void compare_all(const Scene& scene) {
  const std::string source = scene.folder() + "/tree";
  make_large_tree(source);
  must(check(chdir(source.c_str()), source));
  const std::string ctl = scene.program("sandbox-ctl");
  std::map<std::string, Samples> samples;
  // Neither side should pay for writing back what the other wrote.
  const auto time = [&](const std::string& measure, const Words& command) {
    sync();
    samples[measure].time([&] { run(command); });
  };
  run({ctl, "list"});
  // Nothing is deleted between rounds: ext4 is slow to allocate inodes near freshly freed ones.
  for (int round = 0; round < kRounds; ++round) {
    const std::string copy = cat(scene.folder(), "/copy", round);
    const auto name = [&](const char* kind) { return cat(kind, round); };
    time("cp", {"cp", "-a", source, copy});
    must(check(chdir(copy.c_str()), copy));
    time("first", {ctl, "create", "--name", name("first")});
    run({"sh", "-c", kEditTen});
    time("repeat", {ctl, "create", "--name", name("repeat")});
    time("live", {ctl, "create", "--live"});
    run({scene.program("sandbox-run"), "--workspace", name("repeat"), "sh", "-c", kEditTen});
    time("fork", {ctl, "fork", name("repeat")});
    time("snapshot", {ctl, "snapshot", name("repeat")});
    time("diff", {ctl, "diff", name("repeat")});
  }
  print_heading("cp -a of 30,000 files");
  print_ratio("a first clone", samples["first"], samples["cp"], 0.8);
  print_ratio("a repeat clone, after 10 edits", samples["repeat"], samples["cp"], 0.15);
  print_ratio("a live workspace", samples["live"], samples["cp"], 0.02);
  for (const char* measure : {"fork", "snapshot", "diff"})
    print_ratio(cat("a ", measure, ", with 10 changed files"), samples[measure], samples["cp"],
                0.02);
}

}  // namespace

}  // namespace sandboxd::bench

int main(int count, char** arguments) {
  return sandboxd::bench::run_benchmark(count, arguments, sandboxd::bench::compare_all);
}
