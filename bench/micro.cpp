// The costs inside the daemon that a run pays, or that a cache saves it.
#include <benchmark/benchmark.h>
#include <sys/syscall.h>

#include "base/environment.h"
#include "bench/harness.h"
#include "ipc/messages.h"
#include "policy/policy_file.h"
#include "seccomp/filter.h"
#include "spawn/filter_cache.h"
#include "view/view_cache.h"

namespace sandboxd::bench {
namespace {

Caller default_caller() {
  const Policy policy = must(load_policy("default", {}, {}));
  return {policy, environment_value("HOME"), select_environment(policy.keep_variables)};
}

void compile_default_filter(benchmark::State& state) {
  while (state.KeepRunning()) benchmark::DoNotOptimize(must(compile_filter({}, {})));
}
BENCHMARK(compile_default_filter)->Unit(benchmark::kMicrosecond);

void find_cached_filter(benchmark::State& state) {
  FilterCache cache;
  must(cache.get({}, {}));
  while (state.KeepRunning()) benchmark::DoNotOptimize(must(cache.get({}, {})));
}
BENCHMARK(find_cached_filter);

void evaluate_filter(benchmark::State& state) {
  const BpfProgram program = must(compile_filter({}, {}));
  while (state.KeepRunning()) benchmark::DoNotOptimize(evaluate_call(program, SYS_ptrace));
}
BENCHMARK(evaluate_filter);

void load_default_policy(benchmark::State& state) {
  while (state.KeepRunning()) benchmark::DoNotOptimize(must(load_policy("default", {}, {})));
}
BENCHMARK(load_default_policy)->Unit(benchmark::kMicrosecond);

void encode_and_decode_run_request(benchmark::State& state) {
  const Request request =
      RunRequest{.caller = default_caller(), .command = {.arguments = {"true"}}};
  while (state.KeepRunning()) benchmark::DoNotOptimize(must(decode<Request>(encode(request))));
}
BENCHMARK(encode_and_decode_run_request)->Unit(benchmark::kMicrosecond);

// With the argument 1, through the cache.
void build_view(benchmark::State& state) {
  const Caller caller = default_caller();
  const Identity identity{.user_name = "sandbox", .group_name = "sandbox"};
  const Locations locations = must(Locations::from_environment());
  const auto mounts = must(MountWatcher().current());
  HostFiles files;
  ViewCache cache;
  while (state.KeepRunning()) {
    benchmark::DoNotOptimize(
        must(state.range() == 1 ? cache.get(caller, {}, identity, locations, *mounts)
                                : compute_view(caller, {}, {identity, locations, *mounts, files})));
  }
}
BENCHMARK(build_view)->Arg(0)->Arg(1)->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace sandboxd::bench

BENCHMARK_MAIN();
