// sandbox-init: PID 1 of a sandbox. The daemon starts it in new namespaces, from a sealed copy,
// with nothing but the control socket.
#include <sys/prctl.h>
#include <unistd.h>

#include "init/overlay_probe.h"
#include "init/reaper.h"
#include "init/setup.h"
#include "ipc/init_messages.h"

namespace sandboxd {
namespace {

Result<> serve(const Fd& control) {
  // Stay dumpable until the first message: the daemon needs that to write our id maps, which it
  // does before sending.
  Received<InitRequest> first = TRY(receive<InitRequest>(control));
  TRY(check(prctl(PR_SET_DUMPABLE, 0), "hide from ptrace"));
  prctl(PR_SET_NAME, "sandbox-init");

  if (first.as<MeasureRequest>() != nullptr && first.descriptors.size() == 1) {
    return send<InitReply>(control, measure_tree(Folder(std::move(first.descriptors[0]))));
  }
  if (first.as<OverlayProbe>() != nullptr) {
    TRY(probe_overlay_events());
    return send<InitReply>(control, OverlayProbe{});
  }
  const InitConfig* config = first.as<InitConfig>();
  if (config == nullptr || getpid() != 1) return invalid("only sandboxd can start this program");
  Confinement confinement = TRY(set_up_sandbox(*config, std::move(first.descriptors), control));
  return serve_as_reaper(control, confinement);
}

}  // namespace
}  // namespace sandboxd

int main() {
  const sandboxd::Fd control(sandboxd::kControlDescriptor);
  const auto outcome = sandboxd::serve(control);
  if (!outcome) best_effort(sandboxd::send<sandboxd::InitReply>(control, outcome.error()));
  return outcome ? 0 : 1;
}
