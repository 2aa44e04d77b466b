#include "tools/policy/commands.h"

namespace sandboxd {
namespace {

constexpr const char* kSummary =
    R"(Checks, explains, compares, learns and exports policies. POLICY is default, strict, debug, a policy
file, or a seccomp profile of Docker, Podman or OCI.)";

constexpr const char* kExamples = R"(  sandbox-policy learn -o app.json -- python3 app.py
  sandbox-policy check app.json docker-profile.json
  sandbox-policy explain app.json socket AF_INET
  sandbox-policy diff default app.json
  sandbox-policy export app.json --oci >profile.json)";

Result<int> run(Arguments arguments) {
  CommandLine root("sandbox-policy", kSummary, kExamples);
  std::string name;
  std::string other;
  Arguments rest;
  CommandLine& checking =
      root.subcommand("check", "Report errors, shadowed rules and grants that weaken the sandbox");
  checking.required("POLICY", name, "One to check");
  checking.values("MORE", "", rest, "Others");
  CommandLine& showing = root.subcommand("show", "Print a policy, merged with all that it extends");
  showing.required("POLICY", name, "The policy");
  CommandLine& explaining = root.subcommand(
      "explain", "For POLICY SYSCALL [ARG...], say what happens, and by which rule");
  explaining.command(rest);
  CommandLine& comparing =
      root.subcommand("diff", "List what two policies permit differently; exit 1 if anything");
  comparing.required("A", name, "The earlier policy");
  comparing.required("B", other, "The later one");
  bool as_bpf = false;
  bool as_oci = false;
  CommandLine& exporting =
      root.subcommand("export", "Print a policy's syscall filter for another sandbox");
  exporting.required("POLICY", name, "The policy");
  exporting.flag("--bpf", as_bpf, "As raw BPF, for bwrap --seccomp");
  exporting.flag("--oci", as_oci, "As a profile for Docker, Podman or runc");
  std::optional<std::string> file;
  PolicyOptions options;
  CommandLine& learning =
      root.subcommand("learn", "Run a command, and write the smallest policy that it needed");
  learning.value("-o,--output", "FILE", file,
                 "Write to this file, or add to what it has learned [stdout]");
  options.add_to(learning);
  learning.command(rest);
  if (!TRY(root.parse(std::move(arguments)))) return 0;

  if (learning.was_chosen()) return learn_policy(options, file, rest);
  if (checking.was_chosen()) {
    rest.insert(rest.begin(), name);
    return check_policies(rest);
  }
  if (explaining.was_chosen()) {
    if (rest.empty()) return invalid("give a policy and a syscall", "see sandbox-policy --help");
    return explain_call(TRY(LoadedPolicy::load(rest[0])), std::span(rest).subspan(1));
  }
  if (!showing.was_chosen() && !comparing.was_chosen() && !exporting.was_chosen())
    return invalid("there is no command", "see sandbox-policy --help");
  const LoadedPolicy loaded = TRY(LoadedPolicy::load(name));
  if (showing.was_chosen()) return show_policy(loaded);
  if (comparing.was_chosen()) return diff_policies(loaded, TRY(LoadedPolicy::load(other)));
  if (as_bpf == as_oci) return invalid("give either --bpf or --oci");
  return as_bpf ? export_bpf(loaded) : export_oci(loaded);
}

}  // namespace

}  // namespace sandboxd

int main(int count, char** arguments) {
  return sandboxd::run_program("sandbox-policy", count, arguments, sandboxd::run);
}
