#include "base/process/capabilities.h"

#include <grp.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <memory>

namespace sandboxd {
namespace {

using Capabilities = std::unique_ptr<std::remove_pointer_t<cap_t>, decltype(&cap_free)>;

bool holds(cap_value_t capability) {
  const Capabilities current(cap_get_proc(), cap_free);
  cap_flag_value_t value = CAP_CLEAR;
  cap_get_flag(current.get(), capability, CAP_EFFECTIVE, &value);
  return value == CAP_SET;
}

}  // namespace

Result<> forbid_new_privileges() {
  TRY(check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "set no_new_privs"));
  TRY(check(cap_reset_ambient(), "clear the ambient capabilities"));
  if (!holds(CAP_SETPCAP)) return {};
  for (cap_value_t capability = 0; capability < cap_max_bits(); ++capability) {
    TRY(check(cap_drop_bound(capability), "drop capability ", capability));
  }
  return {};
}

Result<> keep_only_capabilities(std::initializer_list<int> kept) {
  const Capabilities wanted(cap_init(), cap_free);
  if (!wanted) return fail_errno("drop capabilities");
  for (const cap_value_t capability : kept) {
    cap_set_flag(wanted.get(), CAP_PERMITTED, 1, &capability, CAP_SET);
    cap_set_flag(wanted.get(), CAP_EFFECTIVE, 1, &capability, CAP_SET);
  }
  TRY(check(cap_set_proc(wanted.get()), "drop capabilities"));
  const Capabilities actual(cap_get_proc(), cap_free);
  if (!actual || cap_compare(actual.get(), wanted.get()) != 0) {
    return fail(ErrorKind::security, "capabilities remain after they were dropped");
  }
  return {};
}

Result<> become_user(std::uint32_t id) {
  TRY(check(setgroups(0, nullptr), "drop root's groups"));
  TRY(check(setresgid(id, id, id), "set the group id"));
  return check(setresuid(id, id, id), "set the user id");
}

}  // namespace sandboxd
