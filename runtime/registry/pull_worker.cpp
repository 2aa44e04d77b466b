#include "registry/pull_worker.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/process/bundled_libraries.h"
#include "base/tree/hash.h"
#include "ipc/channel.h"

namespace sandboxd {
namespace {

// The worker gets no other variable of the user's. libcurl would ignore HTTP_PROXY.
std::vector<std::string> proxy_variables() {
  Environment variables;
  for (const char* upper : {"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"}) {
    const std::string lower = lowercase(upper);
    for (const char* name : {lower.c_str(), upper}) {
      if (const std::string value = environment_value(name); !value.empty())
        variables.try_emplace(lower, value);
    }
  }
  return flatten(variables);
}

}  // namespace

PullWorker::~PullWorker() {
  if (pid_ == 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

Result<ResolvedImage> PullWorker::start(std::string_view program, const PullSetup& setup) {
  auto [ours, theirs] = TRY(make_socket_pair());
  control_ = std::move(ours);
  const Fd sealed = TRY(make_sealed_file("sandbox-pull", program, true));
  std::vector<std::string> arguments{"sandbox-pull"};
  std::vector<std::string> environment = proxy_variables();
  const Result<BundledLibraries>& libraries = bundled_libraries();
  if (!libraries) return fail(libraries.error());
  environment.insert(environment.end(), libraries->variables.begin(), libraries->variables.end());
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDIN_FILENO);
  if (const int folder = libraries->folder.get(); folder >= 0)
    posix_spawn_file_actions_adddup2(&actions, folder, folder);
  pid_t started = 0;
  const int status = posix_spawn(&started, sealed.proc_path().c_str(), &actions, nullptr,
                                 exec_array(arguments).data(), exec_array(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  if (status != 0) return fail_with_errno(status, "start sandbox-pull");
  pid_ = started;
  theirs.reset();

  ResolvedImage image = TRY(expect<ResolvedImage>(TRY(ask(setup, {}))));
  // The digests become file names.
  for (const BlobId& layer : image.layers) TRY(parse_digest("sha256:" + layer.digest));
  return image;
}

Result<> PullWorker::fetch(const BlobId& blob, const Fd& file) {
  TRY(expect<Done>(TRY(ask(blob, std::array{file.get()}))));
  if (TRY(sha256_of(file)) == blob.digest) return {};
  return fail(ErrorKind::security, "what the registry sent does not have its digest",
              "try again, or have the image pushed again");
}

Result<PullReply> PullWorker::ask(const PullRequest& request, std::span<const int> descriptors) {
  TRY(in_context(send<PullRequest>(control_, request, descriptors), "sandbox-pull has ended"));
  while (true) {
    auto reply = TRY(in_context(receive<PullReply>(control_), "sandbox-pull has ended"));
    const auto* notice = reply.as<Notice>();
    if (notice == nullptr) return std::move(reply.message);
    on_notice_(notice->text);
  }
}

}  // namespace sandboxd
