#include "tools/policy/commands.h"

namespace sandboxd {
namespace {

constexpr const char* kSummary =
    R"(Checks, explains, compares, learns and exports policies. POLICY is default, strict, debug, a policy
file, or a seccomp profile of Docker, Podman or OCI.)";

constexpr const char* kExamples = R"(  sandbox-policy learn -o app.json -- python3 app.py
  sandbox-policy check app.json docker-profile.json
  sandbox-policy explain app.json socket AF_INET
  sandbox-policy explain app.json example.com:443
  sandbox-policy explain strict ./web/.env
  sandbox-policy diff default app.json
  sandbox-policy export app.json --oci >profile.json)";

// A word that could be a syscall is one, unless "host" or "path" comes before it.
Result<int> explain(const LoadedPolicy& loaded, std::span<const std::string> words) {
  const std::string first = words.empty() ? "" : words.front();
  if (words.size() == 2 && (first == "host" || first == "--host"))
    return explain_host(loaded, words[1]);
  if (words.size() == 2 && (first == "path" || first == "--path"))
    return explain_path(loaded, words[1]);
  if (words.size() != 1 || first.find_first_of("/~.:") == std::string::npos)
    return explain_call(loaded, words);
  const bool is_path =
      first.contains('/') || first.starts_with('~') || first.starts_with('.') || path_exists(first);
  return is_path ? explain_path(loaded, first) : explain_host(loaded, first);
}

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
      "explain", "For POLICY and a SYSCALL [ARG...], HOST[:PORT] or PATH, say which rule decides");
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
    if (rest.empty())
      return invalid("give a policy and a syscall, a host or a path", "see sandbox-policy --help");
    return explain(TRY(LoadedPolicy::load(rest[0])), std::span(rest).subspan(1));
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
