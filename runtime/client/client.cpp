#include "client/client.h"

#include <spawn.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/files.h"
#include "base/path.h"
#include "ipc/daemon_socket.h"
#include "policy/secrets.h"

namespace sandboxd {
namespace {

Result<std::string> daemon_program() {
  std::string beside = join_path(parent_of(TRY(real_path("/proc/self/exe"))), "sandboxd");
  if (path_exists(beside)) return beside;
  const std::vector<std::string> on_path = programs_on_path("sandboxd");
  return on_path.empty() ? beside : on_path.front();
}

// `sandboxd --detach` exits once its child listens, or has said on stderr why it cannot.
Result<> start_daemon(const Locations& locations) {
  std::vector<std::string> arguments{TRY(daemon_program()), "--detach"};
  std::vector<std::string> environment = daemon_environment(locations);
  Pipe error_pipe = TRY(make_pipe());

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, error_pipe.writer.get(), STDERR_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDWR, 0);
  posix_spawn_file_actions_adddup2(&actions, STDIN_FILENO, STDOUT_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  pid_t starter = 0;
  const int status = posix_spawn(&starter, arguments[0].c_str(), &actions, nullptr,
                                 exec_array(arguments).data(), exec_array(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  if (status != 0) {
    return fail(
        fail_with_errno(status, "start " + arguments[0])
            .error()
            .with_remedy("install sandboxd in the same folder as this program, or on the PATH"));
  }
  error_pipe.writer.reset();
  // A new daemon may wait 30 s for the previous daemon to exit, and 30 s more for its workers.
  if (!wait_readable(error_pipe.reader.get(), Clock::now() + std::chrono::seconds(90)))
    return daemon_is_silent();
  const std::string error_text = read_all(error_pipe.reader.get()).value_or("");
  waitpid(starter, nullptr, 0);
  if (error_text.empty()) return {};
  return fail(ErrorKind::sandbox_setup, std::string(trim(error_text)));
}

}  // namespace

Result<Fd> connect_to_daemon(const Locations& locations) {
  const auto absent = [](const Result<Fd>& attempt) {
    return !attempt && attempt.error().kind == ErrorKind::not_found;
  };
  auto connection = connect_to_running_daemon(locations);
  if (!absent(connection)) return connection;

  // If several clients start at once, the first to get this lock starts the daemon for them all.
  const Folder state = TRY(open_private_folder(locations.state_folder));
  const Fd start_lock = TRY(state.open_file("start.lock", O_RDWR | O_CREAT));
  TRY(check(flock(start_lock.get(), LOCK_EX), "wait for the daemon to start"));
  connection = connect_to_running_daemon(locations);
  // A daemon with a very short idle timeout may be gone again before we connect.
  for (int attempt = 0; attempt < 3 && absent(connection); ++attempt) {
    TRY(start_daemon(locations));
    connection = connect_to_running_daemon(locations);
  }
  if (!absent(connection)) return connection;
  return fail(ErrorKind::sandbox_setup, "the daemon did not start", "see " + locations.log_file());
}

Result<Fd> connect_narrowed(const Locations& locations, const NarrowRequest& ceiling) {
  Fd connection = TRY(connect_to_daemon(locations));
  TRY(call<Done>(connection, ceiling));
  return connection;
}

Clock::duration HeartbeatMonitor::length() {
  const Clock::time_point now = Clock::now();
  length_ += std::min<Clock::duration>(now - std::exchange(checked_, now), 2 * kHeartbeatInterval);
  return length_;
}

Result<> HeartbeatMonitor::wait(std::span<pollfd> events, Clock::time_point latest) {
  wait_for_any(events, std::min(latest, next_check()));
  if (events[0].revents != 0) end();
  return length() < kTooLong ? Result<>() : daemon_is_silent();
}

Result<Received<Reply>> receive_reply(const Fd& connection) {
  for (HeartbeatMonitor silence;;) {
    std::array events{readable(connection.get())};
    TRY(silence.wait(events));
    if (events[0].revents == 0) continue;
    Received<Reply> reply = TRY(read_message(connection));
    if (reply.as<Alive>() == nullptr) return reply;
  }
}

Result<Received<Reply>> read_message(const Fd& connection) {
  auto reply = receive<Reply>(connection, Clock::now() + HeartbeatMonitor::kTooLong);
  if (!reply && reply.error().kind == ErrorKind::timeout) return daemon_is_silent();
  if (reply || reply.error().kind != ErrorKind::disconnected) return reply;
  return fail(ErrorKind::disconnected, "the daemon stopped, and its sandboxes with it",
              "try again, which starts a new one; sandbox-ctl list shows what changes were kept");
}

Result<> send_request(const Fd& connection, const Request& request,
                      std::span<const int> descriptors) {
  auto sent = send<Request>(connection, request, descriptors);
  if (!sent && sent.error().error_number == EAGAIN) return daemon_is_silent();
  if (sent || sent.error().kind != ErrorKind::disconnected) return sent;
  TRY(expect<Done>(TRY(receive_reply(connection)).message));
  return sent;
}

Result<Received<Reply>> exchange(const Fd& connection, const Request& request,
                                 const WaitOptions& waiting, std::span<const int> descriptors) {
  constexpr std::chrono::seconds kProgressInterval{2};
  TRY(send_request(connection, request, descriptors));
  const Clock::time_point start = Clock::now();
  Clock::time_point last_progress = start;
  HeartbeatMonitor silence;
  for (int cancellation = waiting.cancellation;;) {
    std::array events{readable(connection.get()), readable(cancellation)};
    TRY(silence.wait(events, last_progress + kProgressInterval));
    if (events[0].revents != 0) {
      Received<Reply> reply = TRY(read_message(connection));
      if (const auto* notice = reply.as<Notice>()) {
        waiting.on_progress(to_valid_utf8(notice->text));
        last_progress = Clock::now();
      } else if (reply.as<Alive>() == nullptr) {
        return reply;
      }
    } else if (events[1].revents != 0) {
      TRY(send_request(connection, CancelRequest{}));
      cancellation = -1;
    }
    if (const Clock::time_point now = Clock::now(); now - last_progress >= kProgressInterval) {
      waiting.on_progress(cat("running for ", (now - start) / std::chrono::seconds(1), " s"));
      last_progress = now;
    }
  }
}

Caller make_caller(Policy policy, const Locations& locations) {
  const auto path_in = [](const char* variable) {
    const std::string value = environment_value(variable);
    return value.starts_with('/') ? value : "";
  };
  Caller caller{
      .home = locations.home,
      .environment = select_environment(policy.keep_variables),
      .git_user = {locations.home, path_in("XDG_CONFIG_HOME"), path_in("GIT_CONFIG_GLOBAL")}};
  if (std::string spelled = path_in("PWD"); spelled != current_folder())
    caller.entered_as = std::move(spelled);
  const std::vector<Secret>& secrets = policy.network.secrets;
  for (Environment* variables : {&caller.environment, &policy.set_variables}) {
    for (auto& [name, value] : *variables) hide_secrets(secrets, value);
  }
  for (const Secret& secret : secrets) {
    if (secret.value.empty()) continue;
    policy.set_variables[secret.name] = placeholder_of(secret);
    for (const auto& [alias, name] : policy.agent.aliases) {
      if (name == secret.name) policy.set_variables.try_emplace(alias, placeholder_of(secret));
    }
  }
  caller.policy = std::move(policy);
  caller.policy.keep_variables.clear();
  return caller;
}

}  // namespace sandboxd
