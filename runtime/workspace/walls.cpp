#include "workspace/walls.h"

#include <linux/capability.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>

#include "base/capabilities.h"
#include "base/landlock.h"
#include "policy/builtin.h"
#include "policy/filter.h"
#include "wire/init_messages.h"

namespace sandboxd {
namespace {

Result<> confine(const Walls& walls) {
  std::vector<Folder> folders;
  std::vector<LandlockGrant> grants;
  for (const bool writable : {false, true}) {
    for (const std::string& path : writable ? walls.writable : walls.readable) {
      auto folder = Folder::open_without_links(path);
      // A source may be gone, and its workspace still be of use.
      if (!folder && folder.error().error_number == ENOENT) continue;
      grants.push_back({folders.emplace_back(TRY(std::move(folder))).get(), writable});
    }
  }
  if (walls.uid) {
    setfsgid(walls.gid);
    setfsuid(*walls.uid);
  }
  prctl(PR_SET_DUMPABLE, 0);
  TRY(forbid_new_privileges());
  // A workload can take every permission off its own files.
  TRY(keep_only_capabilities({CAP_DAC_OVERRIDE, CAP_FOWNER, CAP_CHOWN}));
  if (landlock_version() > 0) TRY(restrict_file_access(grants));
  return confine_with_profile("worker", builtin_worker_profile());
}

Result<WorkerReply> serve(const Fd& control, CarryOut carry_out) {
  umask(022);
  // It comes with the lock for which the next daemon waits, should this one be killed.
  const Received<WorkerRequest> first = TRY(receive<WorkerRequest>(control));
  const Walls walls = TRY(expect<Walls>(first.message));
  Received<WorkerRequest> request = TRY(receive<WorkerRequest>(control));
  TRY(in_context(confine(walls), "the worker cannot confine itself"));
  return carry_out(request, control);
}

}  // namespace

int work_within_walls(const char* name, CarryOut carry_out) {
  prctl(PR_SET_NAME, name);
  const Fd control(kControlDescriptor);
  const auto reply = serve(control, carry_out);
  return send<WorkerReply>(control, reply ? *reply : reply.error()) ? 0 : 1;
}

}  // namespace sandboxd
