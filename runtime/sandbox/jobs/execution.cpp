#include "sandbox/jobs/execution.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/statfs.h>

#include <algorithm>
#include <bit>
#include <csignal>

#include "base/files.h"
#include "base/path.h"
#include "base/programs.h"
#include "host/toolchain_rules.h"
#include "policy/command_rules.h"
#include "view/clues.h"

namespace sandboxd {
namespace {

constexpr Millis kFirstTick{10};
constexpr Millis kTick{100};
constexpr std::chrono::seconds kLongestTick{5};
// If a tree outlives SIGKILL this long, its whole sandbox is killed.
constexpr std::chrono::seconds kKillTimeout{5};
constexpr std::chrono::seconds kMessageTimeout{10};
// A command that ends sooner has the denial in its report.
constexpr std::chrono::seconds kTimeBeforeDenialNotice{3};

Result<> check_command(const CommandSpec& spec) {
  const Command& command = spec.command;
  if (command.arguments.empty()) return invalid("there is no command");
  if (command.is_file_helper && spec.denial_log) return invalid("the file helper is no service");
  if (command.sends_program && (command.is_file_helper || !is_sealed(spec.program)))
    return fail(ErrorKind::security, "an attached program must be a sealed memory file");
  const auto has_nul = [](const std::string& text) { return text.contains('\0'); };
  if (std::ranges::any_of(command.arguments, has_nul) || has_nul(command.folder)) {
    return invalid("a command or its folder cannot hold a NUL byte");
  }
  TRY(check_variables(command.variables));
  const int on_terminal = std::popcount(command.terminal_streams);
  if (command.terminal_streams >> kStandardStreams != 0 ||
      (on_terminal > 0) != spec.terminal.has_value() ||
      std::cmp_not_equal(spec.pipes.size(), kStandardStreams - on_terminal)) {
    return invalid("each of the three standard streams needs a pipe or the terminal");
  }
  for (const Fd& pipe : spec.pipes) {
    // A file or folder could be opened afresh, with more rights, through /proc/self/fd.
    struct statfs file_system{};
    if (fstatfs(pipe.get(), &file_system) < 0 || file_system.f_type != PIPEFS_MAGIC) {
      return fail(ErrorKind::security, "a standard stream is not a pipe", "relay it through one");
    }
  }
  return {};
}

// The host's variables, without those that would be wrong in the image or override its own.
Environment kept_in_image(const Caller& caller, const Environment& own) {
  Environment kept = caller.environment;
  for (const std::string& name : toolchain_variables()) kept.erase(name);
  kept.erase("PATH");
  // The host's LC_ALL would override the image's LANG, with a locale that the image may lack.
  const bool has_locale = own.contains("LANG") || own.contains("LC_ALL");
  std::erase_if(kept, [&](const auto& variable) {
    const std::string& name = variable.first;
    return own.contains(name) ||
           (has_locale && (name == "LANG" || name == "LANGUAGE" || name.starts_with("LC_")));
  });
  for (const std::string& name : caller.policy.passed_variables) {
    if (const auto passed = caller.environment.find(name); passed != caller.environment.end())
      kept.insert(*passed);
  }
  return kept;
}

// The whole environment of a command whose folder is absolute.
std::vector<std::string> command_environment(const Caller& caller, const Sandbox& sandbox,
                                             const Command& command, bool is_offline) {
  const std::string& folder = command.folder;
  const View& view = sandbox.spec().view;
  const Identity& identity = sandbox.context().machine.identity;
  Environment environment =
      view.system_layer.empty() ? caller.environment : kept_in_image(caller, view.variables);
  environment.insert(view.variables.begin(), view.variables.end());
  environment.try_emplace("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
  environment.try_emplace("SHELL", "/bin/sh");
  // npm and pnpm would try a denied registry again for over a minute.
  if (is_offline) environment.try_emplace("NPM_CONFIG_FETCH_RETRIES", "0");
  environment["HOME"] = view.project_is_home ? view.project_path : view.home;
  environment["USER"] = environment["LOGNAME"] =
      caller.policy.image.as_root ? "root" : identity.user_name;
  environment["PWD"] = folder;
  for (const Mount& link : view.mounts) {
    if (link.kind == MountKind::link && is_within(caller.entered_as, link.target) &&
        is_within(folder, link.text))
      environment["PWD"] = join_path(link.target, relative_to(folder, link.text));
  }
  for (const auto& [name, value] : caller.policy.set_variables) environment[name] = value;
  sandbox.trust().set_variables(environment);
  for (const auto& [name, value] : command.variables) environment[name] = value;
  return flatten(environment);
}

Result<Fd> lock_home(const SandboxSpec& spec) {
  if (spec.home.empty()) return Fd();
  Fd home = TRY(open_file(spec.home, O_RDONLY | O_DIRECTORY));
  if (flock(home.get(), LOCK_SH | LOCK_NB) == 0 && id_of(TRY(stat_of(home.get()))) == spec.home_id)
    return home;
  return fail(ErrorKind::conflict, "its home was removed meanwhile", "try again");
}

Result<int> sealed_file_helper() {
  static const Result<Fd> program = seal_program("sandbox-files", files_program());
  if (!program) return fail(program.error());
  return program->get();
}

}  // namespace

Result<std::unique_ptr<Execution>> Execution::start(SandboxLease sandbox, const Caller& caller,
                                                    CommandSpec spec) {
  TRY(check_command(spec));
  if (!spec.command.is_file_helper && !spec.socket_for_input)
    TRY(check_denied_commands(caller.policy.denied_commands, spec.command.arguments));
  Observations seen{.program = spec.command.arguments[0].substr(0, 200),
                    .limits = caller.policy.limits,
                    .timeout_option = std::move(spec.timeout_option),
                    .has_cgroup = sandbox->has_cgroup()};
  seen.limits.timeout = spec.timeout;
  seen.memory_held_back = sandbox->spec().limits.memory < seen.limits.memory;
  seen.disk_held_back = sandbox->spec().limits.disk < seen.limits.disk;
  seen.limits.memory = sandbox->spec().limits.memory;
  seen.limits.disk = sandbox->spec().limits.disk;
  CommandChannel channel = TRY(sandbox->open_channel(spec.terminal));
  auto execution =
      std::make_unique<Execution>(std::move(sandbox), std::move(channel), std::move(seen));
  TRY(in_context(execution->launch(caller, spec), "cannot start the command"));
  return execution;
}

Execution::Execution(SandboxLease sandbox, CommandChannel channel, Observations seen)
    : sandbox_(std::move(sandbox)),
      channel_(std::move(channel)),
      watch_(sandbox_->watchdog()),
      seen_(std::move(seen)),
      next_tick_(start_ + kFirstTick) {
  if (seen_.limits.timeout) timeout_at_ = start_ + *seen_.limits.timeout;
}

Execution::~Execution() {
  if (!over_) kill_tree();
}

std::map<std::string, std::string> Execution::missing_files(const Caller& caller) {
  const View& view = sandbox_->spec().view;
  std::map<std::string, std::string> files;
  for (const auto& [path, text] : caller.policy.generated_files) {
    const auto known = std::ranges::find(view.mounts, path, &Mount::target);
    if (known != view.mounts.end() && (!known->writable || known->text.starts_with(text))) continue;
    if (std::ranges::count(view.withheld_files, path) > 0) continue;
    if (is_within(path, view.home)) {
      files[path] = text;
    } else {
      setup_warnings_.push_back(cat(
          path,
          " cannot be added while other commands run; give --allow-packages to sandbox-ctl init"));
    }
  }
  return files;
}

Result<> Execution::launch(const Caller& caller, CommandSpec& spec) {
  // Nobody reads a service's report, so its first call takes the set-up's warnings.
  if (!spec.socket_for_input) setup_warnings_ = sandbox_->take_warnings();
  if (spec.terminal) {
    auto opened = TRY(receive<ShepherdEvent>(channel_.socket, Clock::now() + kMessageTimeout));
    TRY(expect<TerminalOpened>(std::move(opened.message)));
    if (opened.descriptors.size() != 1) return invalid("init sent no terminal");
    terminal_ = std::move(opened.descriptors[0]);
  }
  std::vector<int> pipes;
  for (const Fd& pipe : spec.pipes) {
    // The workload must own a pipe in order to open it as /dev/stdout.
    TRY(context_.machine.identity.chown_to_workload(pipe.get()));
    pipes.push_back(pipe.get());
  }
  home_lock_ = TRY(lock_home(sandbox_->spec()));
  warns_early_ = spec.warns_early;
  keeps_leftovers_ = spec.keeps_leftovers;
  publications_ = std::move(spec.publications);
  network_ = std::move(spec.network);
  if (spec.socket_for_input) pipes.at(0) = spec.socket_for_input.get();
  if (spec.command.is_file_helper) pipes.push_back(TRY(sealed_file_helper()));
  if (spec.command.sends_program) pipes.push_back(spec.program.get());
  if (spec.denial_log) pipes.push_back(spec.denial_log.get());
  const View& view = sandbox_->spec().view;
  Launch message{.command = std::move(spec.command),
                 .logs_denials = static_cast<bool>(spec.denial_log),
                 .has_lasting_home = static_cast<bool>(home_lock_)};
  if (network_) message.files = missing_files(caller);
  message.command.folder = absolute_path(
      expand_home(message.command.folder, view.project_is_home ? view.project_path : view.home),
      view.project_path);
  const NetworkPolicy& network = network_ ? network_->rules : caller.policy.network;
  message.environment = command_environment(caller, *sandbox_.sandbox, message.command,
                                            !network.opens_hosts() && network.host_ports.empty());
  if (!message.command.is_file_helper && !message.command.sends_program && !spec.socket_for_input)
    command_ = message.command;
  if (const auto path = caller.environment.find("PATH"); path != caller.environment.end())
    search_path_ = {*path};
  auto sent = send<ShepherdRequest>(channel_.socket, std::move(message), pipes);
  // A shepherd that has gone has left its reason, for `wait` to find.
  if (!sent && sent.error().kind == ErrorKind::disconnected) return {};
  return sent;
}

void Execution::wait(std::span<pollfd> others, Clock::time_point deadline) {
  std::vector<pollfd> events(others.begin(), others.end());
  events.push_back(readable(killing_ ? -1 : context_.scheduler.stopping.get()));
  events.push_back(readable(channel_.socket.get()));
  wait_for_any(events, std::min({deadline, next_tick_, timeout_at_, kill_at_, give_up_at_}));
  std::ranges::copy(std::span(events).first(others.size()), others.begin());
  if (events[others.size()].revents != 0) stop_for(StopCause::daemon_stopping);
  if (events.back().revents != 0) read_event();
  if (!over_) check_clocks();
}

void Execution::read_event() {
  auto event = receive<ShepherdEvent>(channel_.socket, Clock::now() + kMessageTimeout);
  if (event && event->as<Suspended>() != nullptr) {
    suspended_ = true;
  } else if (const auto* started = event ? event->as<CommandStarted>() : nullptr) {
    pid_ = started->pid;
  } else if (event && event->as<LookupWaits>() != nullptr) {
    sandbox_->answer_lookups();
  } else if (auto* exit = event ? event->as<CommandExited>() : nullptr) {
    on_exit(std::move(*exit));
  } else {
    if (const auto* error = event ? event->as<Error>() : nullptr; error != nullptr && !outcome_) {
      outcome_ = fail(*error);
    }
    // Init kills what a lost shepherd leaves. A caller that is about to return must not race that.
    if (sandbox_->spec().single_use()) sandbox_->kill();
    over_ = true;
    if (!outcome_ && !seen_.exit) {
      seen_.wall = elapsed();
      seen_.usage = watch_.conclude(true);
    }
    finish();
  }
}

void Execution::on_exit(CommandExited exit) {
  over_ = !exit.descendants_remain;
  const bool first = !seen_.exit;
  seen_.exit = std::move(exit);
  if (first) {
    seen_.wall = elapsed();
    timeout_at_ = kNever;
    seen_.usage = watch_.conclude(seen_.failed());
  }
  // After a timeout, the remaining processes get the remainder of the grace period.
  if (over_ || (keeps_leftovers_ && seen_.stop_cause == StopCause::none)) {
    finish();
  } else if (seen_.stop_cause == StopCause::none) {
    kill_tree();
  }
}

void Execution::check_clocks() {
  const Clock::time_point now = Clock::now();
  if (now >= next_tick_) {
    watch_.start_sampling();
    // The watchdog acts by itself, so an idle command's warnings can wait.
    next_tick_ = now + (sandbox_->watchdog().is_idle()
                            ? std::clamp<Clock::duration>(elapsed() / 10, kTick, kLongestTick)
                            : kTick);
    if (!seen_.exit) {
      seen_.wall = now - start_;
      seen_.usage = watch_.so_far();
    }
    if (seen_.usage.breach != Breach::none) kill_tree();
  }
  if (now >= timeout_at_) {
    timeout_at_ = kNever;
    if (!killing_) {
      seen_.stop_cause = StopCause::timeout;
      sandbox_->signal_tree(channel_.id, SIGTERM);
      kill_at_ = now + seen_.limits.grace;
    }
  }
  if (now >= kill_at_) kill_tree();
  if (now >= give_up_at_) {
    give_up_at_ = kNever;
    sandbox_->kill();
  }
}

void Execution::forward(const ForwardSignal& signal) {
  best_effort(send<ShepherdRequest>(channel_.socket, signal));
}

void Execution::stop_for(StopCause why) {
  if (seen_.stop_cause == StopCause::none && !killing_ && !seen_.exit) seen_.stop_cause = why;
  kill_tree();
}

void Execution::kill_tree() {
  kill_at_ = kNever;
  if (std::exchange(killing_, true)) return;
  give_up_at_ = Clock::now() + kKillTimeout;
  sandbox_->signal_tree(channel_.id, SIGKILL);
}

std::vector<std::string> Execution::find_clues() const {
  if (!command_) return {};
  const bool failed =
      seen_.failed() && seen_.stop_cause == StopCause::none && seen_.usage.breach == Breach::none;
  std::vector<std::string> clues = clues_for(
      sandbox_->spec().view, {command_->arguments, command_->folder, search_path_, failed});
  return clues.empty() && failed && seen_.network.denied.empty() ? sandbox_->take_link_clues()
                                                                 : clues;
}

void Execution::finish() {
  if (outcome_) return;
  seen_.network = sandbox_->network_events_since(network_mark_);
  if (seen_.failed()) seen_.stop_reason = sandbox_->stop_reason();
  seen_.clues = find_clues();
  Report report = explain(seen_);
  report.not_enforced = sandbox_->not_enforced();
  if (network_ && network_->rules.uses_proxy())
    report.not_enforced.emplace_back("address_check_behind_proxy");
  report.warnings.insert(report.warnings.begin(), setup_warnings_.begin(), setup_warnings_.end());
  // Files in memory would starve every later command, the one to delete them included.
  if (!sandbox_->spec().single_use() && seen_.usage.breach == Breach::memory &&
      seen_.usage.memory_file_bytes > seen_.limits.memory / 2) {
    sandbox_->kill();
    report.warnings.emplace_back(
        "/tmp, home and shared memory were emptied; the project is unchanged");
  }
  sandbox_->spec().write_guard.add_findings(report);
  if (seen_.failed() && !context_.machine.inherited_limits.empty()) {
    report.warnings.push_back(cat("the daemon was started under ",
                                  context_.machine.inherited_limits,
                                  ", which binds every command; sandbox-ctl stop ends it"));
  }
  context_.telemetry.counters.add(cat("verdict_", name_of(report.verdict)));
  context_.telemetry.counters.add("cpu_us", static_cast<std::uint64_t>(report.cpu_ms * 1000));
  outcome_ = std::move(report);
}

std::vector<std::string> Execution::take_notices() {
  if (!warns_early_) return {};
  std::vector<std::string> due = setup_warnings_;
  if (!killing_ && !seen_.exit) {
    // A program that keeps trying a denied host seems to hang.
    if (!has_told_denial_ && elapsed() > kTimeBeforeDenialNotice &&
        sandbox_->network_mark() != noticed_mark_) {
      noticed_mark_ = sandbox_->network_mark();
      const std::vector<std::string> reasons =
          sandbox_->network_events_since(network_mark_).reasons;
      has_told_denial_ = !reasons.empty();
      if (has_told_denial_) due.push_back(reasons.front());
    }
    for (LimitWarning& warning : near_limits(seen_)) {
      if (warning.limit != "time" || !has_told_denial_) due.push_back(std::move(warning.text));
    }
  }
  std::erase_if(due, [&](const std::string& text) { return !announced_.insert(text).second; });
  return due;
}

}  // namespace sandboxd
