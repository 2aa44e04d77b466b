#include "registry/login.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <vector>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"

namespace sandboxd {
namespace {

// It has no time limit, because a helper may ask the person to unlock a key ring.
Result<RegistryLogin> ask_credential_helper(const std::string& name, const std::string& server) {
  const std::vector<std::string> programs = programs_on_path(name);
  if (programs.empty()) return fail(ErrorKind::not_found, "it is not on the PATH");
  Pipe input = TRY(make_pipe());
  TRY(write_all(input.writer.get(), server.substr(0, kKiB)));
  input.writer.reset();
  Pipe output = TRY(make_pipe());

  std::vector<std::string> arguments{programs.front(), "get"};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input.reader.get(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output.writer.get(), STDOUT_FILENO);
  pid_t helper = 0;
  int status = posix_spawn(&helper, programs.front().c_str(), &actions, nullptr,
                           exec_array(arguments).data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (status != 0) return fail_with_errno(status, "start it");
  output.writer.reset();
  const auto printed = read_all(output.reader.get(), kMiB);
  output.reader.reset();
  TRY(check(waitpid(helper, &status, 0), "wait for it"));

  const std::string reply = TRY(printed);
  if (status == 0) return parse_helper_reply(reply);
  if (reply.contains("credentials not found")) return RegistryLogin{};
  return fail(ErrorKind::execution, cat("it failed: ", trim(reply).substr(0, 200)));
}

}  // namespace

std::string docker_config_file(const std::string& home) {
  const std::string folder = environment_value("DOCKER_CONFIG");
  return join_path(folder.empty() ? home + "/.docker" : folder, "config.json");
}

Result<RegistryLogin> find_login(const std::string& config_file, const ImageReference& reference,
                                 const std::function<void(const std::string&)>& warn) {
  const auto text = read_file(config_file, kMiB);
  if (!text && text.error().error_number == ENOENT) return RegistryLogin{};
  const DockerConfigEntry entry = TRY(parse_docker_config(config_file, TRY(text), reference));
  if (entry.helper.empty()) return entry.login;
  const std::string program = "docker-credential-" + entry.helper;
  const auto stored = ask_credential_helper(program, entry.server);
  if (!stored) warn(cat("going on without ", program, ": ", stored.error().message));
  return stored && !stored->empty() ? *stored : entry.login;
}

}  // namespace sandboxd
