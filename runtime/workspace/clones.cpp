#include "workspace/clones.h"

#include <mutex>

#include "telemetry/log.h"

namespace sandboxd {

Result<Clones::Frozen> Clones::freeze(const std::string& source,
                                      const std::vector<std::string>& skipped,
                                      std::uint64_t most_bytes,
                                      const WorkerObserver& observer) const {
  BaseRecord earlier;
  for (const BaseRecord& base : bases_.list()) {
    if (base.reusable && base.source == source && base.skipped == skipped &&
        base.created > earlier.created)
      earlier = base;
  }
  const std::string id = TRY(bases_.reserve());
  const CloneParams params{source, bases_.folder_of(id),
                           earlier.id.empty() ? "" : bases_.folder_of(earlier.id), skipped,
                           most_bytes};
  WorkerPermissions permissions{.readable = {source}, .writable = {params.base}};
  if (!earlier.id.empty()) permissions.readable.push_back(params.earlier_base);

  auto cloned = workers_.ask<Cloned>(workers_.as_workload(permissions), params, observer);
  if (cloned && !cloned->is_unchanged) {
    if (auto saved = bases_.save(
            {id, source, skipped, !cloned->is_layer, cloned->bytes, unix_milliseconds()});
        !saved)
      cloned = fail(saved.error());
  }
  if (!cloned || cloned->is_unchanged) log_if_failed(bases_.remove(id));
  if (!cloned) return fail(cloned.error());
  Frozen frozen{.new_bytes = cloned->bytes, .warnings = cloned->warnings};
  if (!cloned->is_unchanged) frozen.bases.push_back(id);
  if (cloned->is_layer) frozen.bases.push_back(earlier.id);
  return frozen;
}

std::uint64_t Clones::remove_unused(const std::function<std::set<std::string>()>& in_use,
                                    Millis least_age) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return 0;
  const std::set<std::string> used = in_use();
  std::uint64_t freed = 0;
  for (const BaseRecord& base : bases_.list()) {
    if (used.contains(base.id) ||
        (base.reusable && unix_milliseconds() - base.created < least_age.count()))
      continue;
    log_if_failed(bases_.remove(base.id));
    freed += base.bytes;
  }
  return freed;
}

}  // namespace sandboxd
