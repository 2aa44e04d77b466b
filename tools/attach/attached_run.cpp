#include "tools/attach/attached_run.h"

#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/files.h"
#include "base/path.h"
#include "cli/program.h"
#include "client/client.h"
#include "policy/secrets.h"
#include "tools/attach/host_prompt.h"
#include "tools/attach/input_relay.h"
#include "tools/attach/output_relay.h"
#include "tools/attach/user_terminal.h"

namespace sandboxd {
namespace {

sigset_t signal_set(std::initializer_list<int> numbers) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : numbers) sigaddset(&set, number);
  return set;
}

// A signal that we were told to ignore, as by nohup, is left ignored.
sigset_t forwarded_signals() {
  sigset_t set = signal_set({SIGCONT, SIGWINCH});
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGTSTP}) {
    struct sigaction current{};
    sigaction(number, nullptr, &current);
    if (current.sa_handler != SIG_IGN) sigaddset(&set, number);
  }
  return set;
}

bool are_one_file(int first, int second) {
  const auto one = stat_of(first);
  const auto other = stat_of(second);
  return one && other && id_of(*one) == id_of(*other);
}

class AttachedRun {
 public:
  AttachedRun(const Fd& daemon, bool quiet) : daemon_(daemon), quiet_(quiet) {}

  Result<FinishedRun> run(RunRequest request) {
    const sigset_t forwarded = forwarded_signals();
    const sigset_t muted = signal_set({SIGPIPE, SIGTTIN, SIGTTOU, SIGXFSZ});
    sigprocmask(SIG_BLOCK, &forwarded, nullptr);
    sigprocmask(SIG_BLOCK, &muted, nullptr);
    if (const auto timeout = request.caller.policy.limits.timeout)
      timeout_at_ = Clock::now() + *timeout;
    limits_ = request.caller.policy.limits;
    if (request.caller.policy.network.asks) prompt_ = TRY(HostPrompt::subscribe(terminal_, quiet_));
    TRY(start(std::move(request)));
    signals_ = TRY(own(signalfd(-1, &forwarded, SFD_CLOEXEC), "watch for signals"));
    while (!outcome_) step();

    if (prompt_) prompt_->close();
    if (input_) input_->give_back_unread();
    // Unblock signals, so that they can still end us if a stalled reader blocks the drain below.
    if (!terminal_.is_raw()) sigprocmask(SIG_UNBLOCK, &forwarded, nullptr);
    if (lost_daemon_) wait_for_hangups();
    for (OutputRelay& output : outputs_) {
      output.drain();
      if (output.write_errno() != 0)
        return fail_with_errno(output.write_errno(), "write the command's output");
    }
    FinishedRun finished{TRY(std::move(*outcome_))};
    Report& report = finished.report;
    finished.unprinted = report.warnings;
    std::erase_if(finished.unprinted,
                  [&](const std::string& text) { return std::ranges::count(printed_, text) > 0; });
    if (report.signal == SIGINT && interrupted_) finished.interrupt = getpid();
    // In raw mode the key did not signal the rest of our process group, such as the script that ran
    // us. So signal the whole group (pid 0).
    if (report.signal == SIGINT && terminal_.saw_interrupt_key()) finished.interrupt = 0;
    return finished;
  }

 private:
  Result<> start(RunRequest request) {
    Command& command = request.command;
    command.terminal_streams = terminal_.streams();
    if (command.terminal_streams != 0) request.terminal = terminal_.describe();
    std::vector<int> pipes;
    if (!command.uses_terminal_for(STDIN_FILENO))
      pipes.push_back(input_.emplace(TRY(make_pipe())).workload_end());
    std::vector<Fd> writers;
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
      if (command.uses_terminal_for(stream)) continue;
      // If stdout and stderr are the same file (2>&1), they share one pipe to keep their order.
      if (writers.empty() || !are_one_file(STDOUT_FILENO, STDERR_FILENO)) {
        Pipe pipe = TRY(make_pipe());
        outputs_.emplace_back(std::move(pipe.reader), stream);
        writers.push_back(std::move(pipe.writer));
      }
      pipes.push_back(writers.back().get());
    }
    return send_request(daemon_, std::move(request), pipes);
  }

  void step() {
    for (std::string& text : std::exchange(deferred_, {})) take_notice(std::move(text));
    Clock::time_point next_check = prompt_ ? prompt_->update() : kNever;
    // The terminal is the question's for as long as that shows.
    const bool is_asking = prompt_ && prompt_->is_showing();
    if (!is_asking) next_check = std::min(next_check, terminal_.follow_foreground());
    std::vector events{readable(daemon_.get()), readable(signals_.get()),
                       is_asking ? prompt_->waits_for_keys() : terminal_.waits_for(),
                       input_ ? input_->waits_for() : readable(-1),
                       prompt_ ? prompt_->waits_for_events() : readable(-1)};
    const std::size_t first_output = events.size();
    for (const OutputRelay& output : outputs_)
      events.push_back(is_asking ? readable(-1) : output.waits_for());
    wait_for_any(events, std::min(next_check, silence_.next_check()));
    for (std::size_t index = first_output; index < events.size(); ++index) {
      if (events[index].revents != 0) outputs_[index - first_output].pump();
    }
    if (events[3].revents != 0 && input_) input_->pump();
    if (events[2].revents != 0) is_asking ? prompt_->read_answer() : terminal_.pump();
    if (events[4].revents != 0 && prompt_) prompt_->read_event();
    if (events[1].revents != 0) forward_signal();
    events[0].revents != 0 ? read_reply() : handle_daemon_silence();
  }

  // A sandbox ends a moment after its daemon. If we closed a stream before that, the command would
  // take the input that it has read for the whole, and go on to its next step.
  void wait_for_hangups() const {
    constexpr std::chrono::seconds kLongestWait{10};
    const Clock::time_point deadline = Clock::now() + kLongestWait;
    const auto wait_for = [&](int stream) {
      std::array hangup{pollfd{.fd = stream}};
      if (stream >= 0) wait_for_any(hangup, deadline);
    };
    if (input_) wait_for(input_->our_end());
    // The terminal is one of these.
    for (const OutputRelay& output : outputs_) wait_for(output.our_end());
  }

  // The daemon forwards signals and enforces the timeout. If it is unresponsive when either is due,
  // all we can do is exit.
  void handle_daemon_silence() {
    const Clock::duration length = silence_.length();
    if (length < HeartbeatMonitor::kSuspect) return;
    // A daemon that has read the request has probably started the command.
    if (int unread = 0; ioctl(daemon_.get(), SIOCOUTQ, &unread) == 0 && unread == 0)
      daemon_has_request_ = true;
    const Error silent = daemon_is_silent().error();
    Report report{.reason = silent.while_doing("the command may still run").describe(),
                  .limits = limits_};
    if (unacknowledged_signal_ != 0) {
      report.verdict = Verdict::signaled;
      report.signal = unacknowledged_signal_;
      outcome_ = std::move(report);
    } else if (Clock::now() >= timeout_at_) {
      report.verdict = Verdict::timeout;
      report.signal = SIGTERM;
      outcome_ = std::move(report);
    } else if (!daemon_has_request_) {
      if (length >= HeartbeatMonitor::kTooLong) outcome_ = fail(silent);
    } else if (!std::exchange(has_warned_, true)) {
      // Only warn: the command is running, and exiting would end it.
      note(silent.describe());
    }
  }

  void note(std::string_view text) const {
    print_note(text, terminal_.is_raw() && isatty(STDERR_FILENO) == 1 ? "\r\n" : "\n");
  }

  void forward_signal() {
    signalfd_siginfo signal{};
    if (read(signals_.get(), &signal, sizeof signal) < 0) return;
    const auto number = static_cast<int>(signal.ssi_signo);
    if (number == SIGWINCH) {
      terminal_.copy_size();
      return;
    }
    if (number == SIGTSTP) asked_to_suspend_ = true;
    if (number == SIGINT) interrupted_ = true;
    if (number == SIGINT && prompt_) prompt_->withdraw();
    if (number == SIGTERM || number == SIGINT || number == SIGHUP || number == SIGQUIT)
      unacknowledged_signal_ = number;
    // Terminals and shells send these signals to a whole process group.
    const bool to_group = number == SIGINT || number == SIGQUIT || number == SIGHUP ||
                          number == SIGTSTP || number == SIGCONT;
    best_effort(send<Request>(daemon_, ForwardSignal{number, to_group}));
  }

  void take_notice(std::string text) {
    // It must not spoil a screen, so it waits until that is free.
    if (isatty(STDERR_FILENO) == 1 &&
        (terminal_.is_read_by_key() || (prompt_ && prompt_->is_showing()))) {
      deferred_.push_back(std::move(text));
      return;
    }
    if (!quiet_) note(text);
    printed_.push_back(std::move(text));
  }

  void attach_terminal(Fd master) {
    outputs_.emplace_back(Fd(fcntl(master.get(), F_DUPFD_CLOEXEC, 0)), terminal_.descriptor(),
                          prompt_ ? &terminal_.screen() : nullptr);
    terminal_.attach(std::move(master));
  }

  void read_reply() {
    auto reply = read_message(daemon_);
    silence_.end();
    daemon_has_request_ = true;
    has_warned_ = false;
    unacknowledged_signal_ = 0;
    if (reply && reply->as<Alive>() != nullptr) return;
    if (!reply) {
      lost_daemon_ = reply.error().kind == ErrorKind::disconnected;
      outcome_ = fail(reply.error());
    } else if (auto* notice = reply->as<Notice>()) {
      take_notice(std::move(notice->text));
    } else if (const auto* started = reply->as<Started>()) {
      if (prompt_) prompt_->set_id(started->id);
      if (reply->descriptors.size() == 1) attach_terminal(std::move(reply->descriptors[0]));
    } else if (reply->as<Suspended>() != nullptr) {
      suspend();
    } else {
      outcome_ = expect<Report>(std::move(reply->message));
    }
  }

  // Suspends this process only if the user asked for it. If the workload stopped itself, nobody may
  // be there to resume us.
  void suspend() {
    const bool typed = terminal_.take_suspend_key();
    if (!std::exchange(asked_to_suspend_, false) && !typed) return;
    for (OutputRelay& output : outputs_) output.pump();
    terminal_.restore();
    const sigset_t stop = signal_set({SIGTSTP});
    sigprocmask(SIG_UNBLOCK, &stop, nullptr);
    // In raw mode the key did not signal the rest of our process group, such as the script that ran
    // us. So signal the whole group (pid 0).
    kill(typed ? 0 : getpid(), SIGTSTP);
    sigprocmask(SIG_BLOCK, &stop, nullptr);
    const sigset_t resumed = signal_set({SIGCONT});
    const timespec now{};
    sigtimedwait(&resumed, nullptr, &now);
    best_effort(send<Request>(daemon_, ForwardSignal{SIGCONT, true}));
  }

  const Fd& daemon_;
  bool quiet_;
  std::vector<std::string> printed_;
  std::vector<std::string> deferred_;
  bool interrupted_ = false;
  UserTerminal terminal_;
  std::optional<HostPrompt> prompt_;
  std::optional<InputRelay> input_;
  std::vector<OutputRelay> outputs_;
  Fd signals_;
  bool asked_to_suspend_ = false;
  Limits limits_;
  Clock::time_point timeout_at_ = kNever;
  HeartbeatMonitor silence_;
  bool daemon_has_request_ = false;
  bool lost_daemon_ = false;
  bool has_warned_ = false;
  // A terminating signal that arrived after the daemon's last message, or 0.
  int unacknowledged_signal_ = 0;
  std::optional<Result<Report>> outcome_;
};

}  // namespace

Result<RunRequest> request_from_here(Caller caller, std::vector<std::string> arguments) {
  RunRequest request;
  request.project = TRY(current_folder());
  request.publish = std::exchange(caller.policy.publish, {});
  // The user's shell may have put a secret's value into them.
  for (std::string& argument : arguments) hide_secrets(caller.policy.network.secrets, argument);
  request.caller = std::move(caller);
  struct stat here{};
  TRY(check(stat(".", &here), "the current folder"));
  request.project_id = id_of(here);

  rlimit open_files{};
  getrlimit(RLIMIT_NOFILE, &open_files);
  rlimit stack{};
  getrlimit(RLIMIT_STACK, &stack);
  request.command = {.arguments = std::move(arguments),
                     .umask = umask(0),
                     .open_files = open_files.rlim_cur,
                     .stack_bytes = stack.rlim_cur,
                     .niceness = getpriority(PRIO_PROCESS, 0)};
  umask(request.command.umask);
  return request;
}

Result<FinishedRun> run_attached(const Fd& daemon, RunRequest request, bool quiet) {
  return AttachedRun(daemon, quiet).run(std::move(request));
}

void FinishedRun::pass_interrupt_on() const {
  if (!interrupt) return;
  const sigset_t set = signal_set({SIGINT});
  sigprocmask(SIG_UNBLOCK, &set, nullptr);
  kill(*interrupt, SIGINT);
}

}  // namespace sandboxd
