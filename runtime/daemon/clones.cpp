#include "daemon/clones.h"

#include "daemon/log.h"

namespace sandboxd {

Result<Clones::Frozen> Clones::freeze(const std::string& source,
                                      const std::vector<std::string>& skipped,
                                      std::uint64_t most_bytes, const Observer& observer) const {
  const BaseStore& bases = host_.bases;
  BaseRecord earlier;
  for (const BaseRecord& base : bases.list()) {
    if (base.reusable && base.source == source && base.skipped == skipped &&
        base.created > earlier.created)
      earlier = base;
  }
  const std::string id = TRY(bases.reserve());
  const CloneOrder order{source, bases.folder_of(id),
                         earlier.id.empty() ? "" : bases.folder_of(earlier.id), skipped,
                         most_bytes};
  Walls walls{.readable = {source}, .writable = {order.base}};
  if (!earlier.id.empty()) walls.readable.push_back(order.earlier_base);

  auto cloned = ask_worker<Cloned>(host_, as_workload(walls, host_.identity), order, observer);
  if (cloned && !cloned->is_unchanged) {
    if (auto saved = bases.save(
            {id, source, skipped, !cloned->is_layer, cloned->bytes, unix_milliseconds()});
        !saved)
      cloned = fail(saved.error());
  }
  if (!cloned || cloned->is_unchanged) log_if_failed(bases.remove(id));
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
  for (const BaseRecord& base : host_.bases.list()) {
    if (used.contains(base.id) ||
        (base.reusable && unix_milliseconds() - base.created < least_age.count()))
      continue;
    log_if_failed(host_.bases.remove(base.id));
    freed += base.bytes;
  }
  return freed;
}

}  // namespace sandboxd
