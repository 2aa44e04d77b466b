#include "workspace/protocol/confined_worker.h"

#include <linux/capability.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>

#include "base/process/capabilities.h"
#include "base/process/landlock.h"
#include "ipc/init_messages.h"
#include "seccomp/builtin_profiles.h"
#include "seccomp/filter.h"

namespace sandboxd {
namespace {

Result<> confine(const WorkerPermissions& permissions, std::span<const Fd> descriptors,
                 BpfProgram filter) {
  std::vector<Folder> folders;
  std::vector<LandlockGrant> grants;
  for (const bool writable : {false, true}) {
    for (const std::string& path : writable ? permissions.writable : permissions.readable) {
      auto folder = Folder::open_without_links(path);
      // A source may be gone, and its workspace still be of use.
      if (!folder && folder.error().error_number == ENOENT) continue;
      grants.push_back({folders.emplace_back(TRY(std::move(folder))).get(), writable});
    }
  }
  if (permissions.takes_folder && !descriptors.empty())
    grants.push_back({descriptors[0].get(), true});
  if (permissions.uid) {
    setfsgid(permissions.gid);
    setfsuid(*permissions.uid);
  }
  prctl(PR_SET_DUMPABLE, 0);
  TRY(forbid_new_privileges());
  // A workload can take every permission off its own files.
  TRY(keep_only_capabilities({CAP_DAC_OVERRIDE, CAP_FOWNER, CAP_CHOWN}));
  if (landlock_version() > 0) TRY(restrict_file_access(grants));
  return confine_with_filter(std::move(filter));
}

Result<WorkerReply> serve(const char* name, const Fd& control, Handler handle) {
  umask(022);
  BpfProgram filter = TRY(compile_own_filter("worker", builtin_worker_profile()));
  // It comes with the lock for which the next daemon waits, should this one be killed.
  const Received<WorkerRequest> first = TRY(receive<WorkerRequest>(control));
  prctl(PR_SET_NAME, name);
  const WorkerPermissions permissions = TRY(expect<WorkerPermissions>(first.message));
  Received<WorkerRequest> request = TRY(receive<WorkerRequest>(control));
  TRY(in_context(confine(permissions, request.descriptors, std::move(filter)),
                 "the worker cannot confine itself"));
  return handle(request, control);
}

}  // namespace

int run_confined_worker(const char* name, Handler handle) {
  prctl(PR_SET_NAME, "sandbox-spare");
  const Fd control(kControlDescriptor);
  const auto reply = serve(name, control, handle);
  return send<WorkerReply>(control, reply ? *reply : reply.error()) ? 0 : 1;
}

}  // namespace sandboxd
