// sandbox-pull: fetches one image from a registry for sandbox-ctl, whose socket is its stdin.
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "base/process/landlock.h"
#include "ipc/channel.h"
#include "registry/worker/confine.h"
#include "registry/worker/registry_client.h"

namespace sandboxd {
namespace {

Result<> serve(const Fd& control) {
  const auto notify = [&](const std::string& text) {
    best_effort(send<PullReply>(control, Notice{text}));
  };
  PullSetup setup = TRY(expect<PullSetup>(TRY(receive<PullRequest>(control)).message));
  // This reads OpenSSL's configuration, which is out of reach afterwards.
  if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
    return fail(ErrorKind::execution, "libcurl cannot start");
  if (landlock_version() == 0)
    notify("this kernel has no Landlock, so sandbox-pull can read your files");
  TRY(in_context(confine_pull(setup.run_as), "sandbox-pull cannot confine itself"));

  RegistryClient registry(std::move(setup), notify);
  TRY(send<PullReply>(control, TRY(registry.resolve())));
  while (auto request = receive<PullRequest>(control)) {
    TRY(registry.download(TRY(expect<BlobId>(request->message)), request->descriptors.at(0)));
    TRY(send<PullReply>(control, Done{}));
  }
  return {};
}

}  // namespace

}  // namespace sandboxd

int main() {
  using namespace sandboxd;
  prctl(PR_SET_NAME, "sandbox-pull");
  best_effort(std::signal(SIGPIPE, SIG_IGN));
  const Fd control(STDIN_FILENO);
  const Result<> outcome = serve(control);
  if (!outcome) best_effort(send<PullReply>(control, outcome.error()));
  return outcome ? 0 : 1;
}
