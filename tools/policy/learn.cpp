#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <set>

#include "base/files.h"
#include "base/folder.h"
#include "base/path.h"
#include "cli/secret_store.h"
#include "client/client.h"
#include "policy/limit_settings.h"
#include "seccomp/syscall_names.h"
#include "tools/attach/attached_run.h"
#include "tools/policy/commands.h"
#include "tools/policy/policy_json.h"

namespace sandboxd {
namespace {

// A dummy host. The gateway records the names that a command tries, but it runs only if some host
// is allowed.
constexpr const char* kUnusedHost = "learning.invalid";
constexpr const char* kDescription = "Written by sandbox-policy learn.";

Result<Report> run_recording(Policy policy, const Locations& locations, const Arguments& command) {
  TRY(check_secrets_are_found(policy.network));
  policy.seccomp.records_calls = true;
  if (!policy.network.has_egress()) policy.network.allow.push_back({kUnusedHost});
  RunRequest request = TRY(request_from_here(make_caller(std::move(policy), locations), command));
  request.changes = ChangeMode::discard;
  const FinishedRun finished =
      TRY(run_attached(TRY(connect_to_daemon(locations)), std::move(request), true));
  finished.pass_interrupt_on();
  return finished.report;
}

// Returns the policy's own rules for the syscalls that were used, so that the learned policy allows
// nothing more than the original.
Result<std::vector<SyscallRule>> rules_for(const Policy& policy, const Report& report) {
  LoadedPolicy base{.profile = TRY(profile_of(policy.seccomp))};
  base.without_fixed_rules = TRY(compile_without_fixed_rules(policy.seccomp));
  std::set<int> used(report.used_syscalls.begin(), report.used_syscalls.end());
  for (const char* name : kUnrecordedCalls) used.insert(syscall_number(name).value());
  std::vector<SyscallRule> rules;
  for (const int syscall : used) {
    const auto answer = evaluate_without_arguments(base.without_fixed_rules,
                                                   {.nr = syscall, .arch = kNativeArchitecture});
    if (answer && lets_through(*answer)) rules.push_back({syscall, SECCOMP_RET_ALLOW});
    if (answer) continue;
    if (lets_through(base.profile.default_action))
      return invalid(cat("the profile allows ", syscall_name(syscall),
                         " except for some arguments, which a tight one cannot say"),
                     "learn under the default profile");
    std::ranges::copy_if(base.profile.rules, std::back_inserter(rules),
                         [&](const SyscallRule& rule) {
                           return rule.syscall == syscall && lets_through(rule.action);
                         });
  }
  // Keep ENOSYS results: a library falls back on ENOSYS, but would fail on EPERM.
  for (const DeniedSyscall& denied : report.denied_syscalls) {
    const int number = syscall_number(denied.name).value_or(-1);
    if (evaluate_without_arguments(base.without_fixed_rules,
                                   {.nr = number, .arch = kNativeArchitecture}) ==
        (SECCOMP_RET_ERRNO | ENOSYS))
      rules.push_back({number, SECCOMP_RET_ERRNO | ENOSYS});
  }
  return rules;
}

// Short runs get few usage samples, so each limit has a minimum. No limit exceeds the one that was
// in force during the run.
Limits limits_for(const Limits& ceiling, const Report& report) {
  Limits limits = ceiling;
  limits.memory =
      std::min(ceiling.memory, std::bit_ceil(std::max(64 * kMiB, 2 * report.peak_memory_bytes)));
  limits.disk =
      std::min(ceiling.disk, std::bit_ceil(std::max(limits.memory, 2 * report.peak_disk_bytes)));
  limits.pids =
      std::min(ceiling.pids, std::bit_ceil(std::max<std::uint64_t>(64, 2 * report.peak_tasks)));
  const Millis time =
      std::chrono::seconds(10) * (1 + static_cast<int>(report.wall_ms * 5 / 10'000));
  limits.timeout = std::min(ceiling.timeout.value_or(time), time);
  return limits;
}

void add_hosts(NetworkPolicy& network, const Report& report) {
  for (const DeniedHost& denied : report.denied_hosts) {
    const auto rule = parse_allowed_host(denied.target());
    // A host that was allowed but still denied failed one of the gateway's own checks.
    if (rule && !network.denies_by_name(denied.host, denied.port) &&
        !network.allows(denied.host, denied.port)) {
      network.allow.push_back(*rule);
      print_note(cat("granted ", denied.target(),
                     denied.port ? "" : " (ports 80 and 443; the one that it wanted is unknown)",
                     ", which this run could not reach; to learn what follows, run it again with "
                     "--allow-host ",
                     denied.target()));
    } else {
      print_note("not granted: the host " + denied.target());
    }
  }
}

// Options and an earlier run open hosts too, and whoever uses the file should know of them all.
void tell_what_is_open(const OrderedJson& learned) {
  const OrderedJson network = learned.value("network", OrderedJson::object());
  std::vector<std::string> open = network.value("allow", std::vector<std::string>{});
  for (const OrderedJson& port : network.value("host_ports", OrderedJson::array()))
    open.push_back("the host's port " + port.dump());
  if (!open.empty())
    print_note(cat("this policy opens the network to ", join(open, ", "),
                   "; take out of its network section what the command should not reach"));
}

// Merges `more` into `into`. Lists are united, and other values are taken only where `into` has
// none.
void merge_settings(OrderedJson& into, const OrderedJson& more) {
  if (more.is_object()) {
    for (const auto& [key, value] : more.items()) {
      OrderedJson merged = into.is_object() ? into.value(key, OrderedJson()) : OrderedJson();
      merge_settings(merged, value);
      if (!merged.is_null()) into[key] = std::move(merged);
    }
  } else if (more.is_array() && !more.empty()) {
    std::set<OrderedJson> all(more.begin(), more.end());
    all.insert(into.begin(), into.end());
    into = all;
  } else if (into.is_null() && !more.is_array()) {
    into = more;
  }
}

// Returns the policy as JSON, without the entries that the default policy already has.
Result<OrderedJson> settings_of(Policy policy) {
  const Policy usual = TRY(load_policy("default", {}, {}));
  std::erase_if(policy.protect_on_apply, [&](const auto& entry) {
    return std::ranges::count(usual.protect_on_apply, entry) > 0;
  });
  // They name copies that only this run had.
  std::erase_if(policy.set_variables,
                [&](const auto& entry) { return policy.generated_files.contains(entry.second); });
  std::erase_if(policy.keep_variables, [&](const auto& entry) {
    return std::ranges::count(usual.keep_variables, entry) > 0;
  });
  std::erase_if(policy.set_variables, [&](const auto& entry) {
    return std::ranges::count(usual.set_variables, entry) > 0;
  });
  OrderedJson json = policy_json(policy);
  json.erase("limits");
  return json;
}

// Whether the file is a learned policy whose rules can be regenerated without losing anything.
bool can_be_rewritten(const LoadedPolicy& earlier) {
  const Node& root = earlier.documents.back();
  const Node* description = root.find("description");
  const Node* seccomp = root.find("seccomp");
  const Node* profile = seccomp == nullptr ? nullptr : seccomp->find("profile");
  return description != nullptr && description->text == kDescription && profile != nullptr &&
         profile->expect_keys({"defaultAction", "defaultErrnoRet", "syscalls"}) &&
         earlier.profile.unknown_names.empty() && !lets_through(earlier.profile.default_action) &&
         std::ranges::all_of(entries_of(*seccomp, "profile", "syscalls"), [](const Node& rule) {
           return rule.expect_keys({"names", "action", "errnoRet", "args"}).has_value();
         });
}

Result<std::optional<LoadedPolicy>> load_earlier(const std::string& path) {
  TRY(check(access(parent_of(path).c_str(), W_OK), "write beside ", path));
  if (trim(read_file(path).value_or(path_exists(path) ? "unreadable" : "")).empty())
    return std::nullopt;
  LoadedPolicy earlier = TRY(LoadedPolicy::load(path));
  if (can_be_rewritten(earlier)) return earlier;
  return fail(ErrorKind::conflict, path + " exists, and is not a learned policy",
              "name another file");
}

// Syscalls that the existing file explicitly denies stay denied.
void add_earlier_rules(std::vector<SyscallRule>& rules, const SeccompProfile& earlier) {
  for (const SyscallRule& denial : earlier.rules) {
    if (lets_through(denial.action)) continue;
    if (std::erase_if(rules, [&](const SyscallRule& rule) {
          return rule.syscall == denial.syscall && lets_through(rule.action);
        }) > 0)
      print_note(cat("not granted: the syscall ", syscall_name(denial.syscall),
                     ", which the file denies"));
  }
  std::ranges::copy(earlier.rules, std::back_inserter(rules));
}

Result<OrderedJson> learned_json(Policy policy, const Report& report,
                                 const std::optional<LoadedPolicy>& earlier) {
  std::vector<SyscallRule> rules = TRY(rules_for(policy, report));
  Limits limits = limits_for(policy.limits, report);
  OrderedJson json{{"version", 1}, {"description", kDescription}, {"extends", "default"}};
  if (earlier) {
    json = json_of(earlier->documents.back());
    add_earlier_rules(rules, earlier->profile);
    const Limits& before = earlier->policy.limits;
    limits.memory = std::max(limits.memory, before.memory);
    limits.pids = std::max(limits.pids, before.pids);
    limits.disk = std::max(limits.disk, before.disk);
    limits.timeout = before.timeout ? std::max(limits.timeout, before.timeout) : std::nullopt;
  }
  for (const LimitSetting& limit : limit_settings()) {
    const std::string name(limit.name);
    const bool is_measured =
        std::ranges::count(std::array{"memory", "pids", "disk", "timeout"}, name) > 0;
    const bool was_given =
        limit.get(policy.limits) != limit.get(Limits{}) && !json["limits"].contains(name);
    if (is_measured || was_given) json["limits"][name] = limit.get(limits);
  }
  add_hosts(policy.network, report);
  merge_settings(json, TRY(settings_of(std::move(policy))));
  tell_what_is_open(json);
  json["seccomp"]["profile"] =
      profile_json(earlier ? earlier->profile.default_action : SECCOMP_RET_ERRNO | EPERM, rules);
  return json;
}

}  // namespace

Result<int> learn_policy(const PolicyOptions& options, const std::optional<std::string>& file,
                         const Arguments& command) {
  if (command.empty())
    return invalid("there is no command to run", "see sandbox-policy learn --help");
  const Locations locations = TRY(Locations::from_environment());
  const Policy policy = TRY(options.resolve(locations, TRY(current_folder())));
  const std::string path = file ? real_path(*file).value_or(TRY(paths_here()).resolve(*file)) : "";
  if (file) TRY(load_earlier(path));
  // If the policy is written to stdout, send the command's output to stderr instead.
  const Fd output = TRY(own(dup(STDOUT_FILENO), "copy stdout"));
  if (!file) dup2(STDERR_FILENO, STDOUT_FILENO);

  const Report report = TRY(run_recording(policy, locations, command));
  if (!report.reason.empty() && report.denied_hosts.empty()) print_note(report.reason);
  if (report.used_syscalls.empty())
    return fail(
        ErrorKind::execution, "no syscall was seen, so nothing was learned",
        "see that the command starts, and that sandbox-ctl doctor finds a seccomp listener");
  if (report.exit_status() != 0)
    print_note(cat("the command ended with status ", report.exit_status(),
                   ", so it may need more than was learned"));
  for (const DeniedSyscall& denied : report.denied_syscalls)
    print_note("not granted: the syscall " + denied.name);

  // Lock and reload the file, because another run may have added to it meanwhile.
  const Folder locked = file ? TRY(Folder::open(parent_of(path))) : Folder();
  if (file) TRY(check(flock(locked.get(), LOCK_EX), "lock the folder of ", path));
  const std::optional<LoadedPolicy> earlier = file ? TRY(load_earlier(path)) : std::nullopt;
  const std::string text = readable_text(TRY(learned_json(policy, report, earlier)));
  TRY(file ? replace_file(path, text, Durability::survives_power_cut)
           : write_all(output.get(), text));
  return report.exit_status();
}

}  // namespace sandboxd
