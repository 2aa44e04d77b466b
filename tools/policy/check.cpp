#include <sys/socket.h>

#include <algorithm>
#include <set>

#include "base/path.h"
#include "seccomp/syscall_names.h"
#include "tools/policy/commands.h"

namespace sandboxd {
namespace {

struct Danger {
  std::string_view syscalls;
  std::string_view reason;
};

constexpr std::array kDangers{
    Danger{"ptrace process_vm_readv process_vm_writev pidfd_getfd",
           "one command can then read and drive the others, which strict forbids"},
    Danger{"io_uring_setup", "its operations pass no filter, and it has had many kernel bugs"},
    Danger{"bpf perf_event_open userfaultfd", "kernel exploits commonly need it"},
    Danger{"add_key keyctl request_key",
           "keyrings are in no namespace, so it reaches the session's keys"},
    Danger{"mount umount2 pivot_root fsopen fsconfig fsmount move_mount open_tree mount_setattr "
           "setns open_by_handle_at init_module finit_module kexec_load",
           "only the lack of a capability then stands in its way"}};

class Checker {
 public:
  explicit Checker(const LoadedPolicy& loaded) : loaded_(loaded), profile_(loaded.profile) {}

  // False if there was an error.
  bool run(const PathContext& paths) {
    for (std::size_t index = 0; index < loaded_.documents.size(); ++index) {
      check_grants(loaded_.documents[index], paths);
      check_network(loaded_.documents[index]);
      check_lists(index);
    }
    if (loaded_.policy.seccomp.profile_text.empty()) return true;
    check_shadowing();
    check_profile_grants();
    return check_unknown_names();
  }

 private:
  void warn(const std::string& place, std::string_view text) {
    if (std::string line = printable(cat(place, ": warning: ", text)); printed_.insert(line).second)
      print(line + '\n');
  }

  void warn_if_dangerous(const std::string& place, const std::string& syscall) {
    for (const auto& [syscalls, reason] : kDangers) {
      if (std::ranges::count(split(syscalls, ' '), syscall) > 0)
        warn(place, cat("allowing ", syscall, " weakens the sandbox: ", reason));
    }
  }

  void check_grants(const Node& document, const PathContext& paths) {
    for (const Node& entry : entries_of(document, "filesystem", "read_write"))
      warn(entry.place(), cat("writes to ", entry.text, " reach the host with no review"));
    for (const Node& entry : entries_of(document, "filesystem", "read_only")) {
      const std::string source =
          parse_grant(entry.text, false,
                      {parent_of(paths.resolve(document.document->name)), paths.home})
              ->source;
      if (is_within(paths.home, source) ||
          (source.starts_with(paths.home + "/.") &&
           split(relative_to(source, paths.home), '/').size() == 1))
        warn(entry.place(), entry.text + " may hold the user's credentials");
      if (is_within(source, "/run") || is_within(source, "/var/run") || source == "/tmp" ||
          source.ends_with(".sock"))
        warn(entry.place(), cat("a socket in ", entry.text, " can be used, even read-only"));
    }
    for (const Node& entry : entries_of(document, "environment", "keep")) {
      const bool is_secret =
          std::ranges::any_of(std::array{"TOKEN", "SECRET", "PASSWORD", "KEY", "AWS_"},
                              [&](const char* word) { return entry.text.contains(word); });
      if (is_secret || entry.text == "*")
        warn(entry.place(), entry.text + " may pass a credential in");
    }
  }

  void check_network(const Node& document) {
    for (const Node& entry : entries_of(document, "network", "allow")) {
      const auto rule = parse_allowed_host(entry.text);
      if (!rule) continue;
      const bool is_wide = rule->pattern.starts_with('*');
      const std::string sample = is_wide ? "any-name" + rule->pattern.substr(1) : rule->pattern;
      if (!loaded_.policy.network.allows(
              sample, rule->port == 0 ? std::nullopt : std::optional(rule->port))) {
        warn(entry.place(), entry.text + " is shadowed by network.deny");
      } else if (is_wide) {
        warn(entry.place(), "data can leave to whoever owns a name under " + rule->pattern);
      }
    }
    if (const Node* network = document.find("network")) {
      if (const Node* internet = network->find("allow_internet");
          internet != nullptr && internet->text == "true")
        warn(internet->place(), "data can leave to any public host");
    }
    for (const Node& entry : entries_of(document, "network", "secrets")) {
      if (entry.text.contains('*'))
        warn(entry.place(), "whoever owns a name under that domain can get the secret");
    }
    for (const Node& entry : entries_of(document, "network", "host_ports"))
      warn(entry.place(), cat("the host's service on port ", entry.text,
                              " will take the workload for a local user"));
  }

  void check_lists(std::size_t index) {
    for (const Node& entry : entries_of(loaded_.documents[index], "seccomp", "allow")) {
      const auto number = syscall_number(entry.text);
      if (!number) continue;
      if (std::ranges::count(loaded_.policy.seccomp.deny, entry.text) > 0) {
        warn(entry.place(), entry.text + " is shadowed by seccomp.deny");
      } else if (!lets_through(evaluate_call(loaded_.filter, *number))) {
        warn(entry.place(), entry.text + " is shadowed by a fixed rule");
      } else {
        warn_if_dangerous(entry.place(), entry.text);
        if (entry.text == "socket") warn_of_sockets(entry.place());
        if (entry.text == "clone" || entry.text == "unshare")
          warn(entry.place(),
               cat("allowing all of ", entry.text,
                   " leaves only the lack of a capability in the way of new namespaces"));
      }
    }
    for (const Node& entry : entries_of(loaded_.documents[index], "seccomp", "deny")) {
      if (!syscall_number(entry.text))
        warn(entry.place(),
             cat("this architecture has no ", entry.text, ", so denying it does nothing here"));
      if (entry.text == "exit_group") warn(entry.place(), "exit_group is shadowed by a fixed rule");
    }
  }

  void warn_of_sockets(const std::string& place) {
    const int number = syscall_number("socket").value();
    if (lets_through(evaluate_call(loaded_.filter, number, AF_VSOCK)) ||
        lets_through(evaluate_call(loaded_.filter, number, AF_ALG)))
      warn(place,
           "allowing unusual socket families weakens the sandbox: AF_VSOCK is in no namespace, and "
           "AF_ALG has had many kernel bugs");
  }

  void check_shadowing() {
    for (const SyscallRule& rule : profile_.rules) {
      const std::vector<seccomp_data> calls = loaded_.sample_calls(rule.syscall);
      const auto lost = std::ranges::find_if(calls, [&](const seccomp_data& call) {
        return holds_for(rule, call) && evaluate(loaded_.without_fixed_rules, call) != rule.action;
      });
      if (lost != calls.end()) {
        warn(profile_.place_of(rule.offset),
             cat("this rule is shadowed: ", describe_call(*lost), " gets ",
                 describe_answer(evaluate(loaded_.without_fixed_rules, *lost)), " from another"));
      }
    }
  }

  void check_profile_grants() {
    if (lets_through(profile_.default_action))
      warn(profile_.place_of(profile_.default_offset),
           "every syscall that is not listed is allowed, also those that a newer kernel brings");
    for (const SyscallRule& rule : profile_.rules) {
      if (!lets_through(rule.action) ||
          !std::ranges::any_of(loaded_.sample_calls(rule.syscall), [&](const seccomp_data& call) {
            return lets_through(evaluate(loaded_.filter, call));
          }))
        continue;
      warn_if_dangerous(profile_.place_of(rule.offset), syscall_name(rule.syscall));
      if (syscall_name(rule.syscall) == "socket") warn_of_sockets(profile_.place_of(rule.offset));
    }
  }

  // A name that resembles a known syscall is a typo, and an error. Any other may belong to a newer
  // kernel, and gets only a warning.
  bool check_unknown_names() {
    bool is_clean = true;
    for (const Node& name : profile_.unknown_names) {
      const Result<> known = name.locate(check_syscall_name(name.text));
      if (known) continue;
      if (known.error().remedy.starts_with("did you mean")) {
        print_note(known.error().describe());
        is_clean = false;
      } else {
        warn(name.place(),
             cat("no syscall called '", name.text, "' is known here, so it is passed over"));
      }
    }
    return is_clean;
  }

  const LoadedPolicy& loaded_;
  const SeccompProfile& profile_;
  std::set<std::string> printed_;
};

}  // namespace

Result<int> check_policies(const Arguments& names) {
  int status = 0;
  for (const std::string& name : names) {
    const auto loaded = LoadedPolicy::load(name);
    if (!loaded) print_note(loaded.error().describe());
    if (loaded && Checker(*loaded).run(TRY(paths_here()))) {
      print(printable(name) + ": ok\n");
    } else {
      status = 1;
    }
  }
  return status;
}

}  // namespace sandboxd
