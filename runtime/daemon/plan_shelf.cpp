#include "daemon/plan_shelf.h"

#include "base/files.h"
#include "base/folder.h"
#include "base/names.h"
#include "wire/frame.h"
#include "wire/stored.h"

namespace sandboxd {
namespace {

constexpr std::string_view kPlanEnding = ".json";
constexpr std::size_t kMostPlans = 1000;

Result<StoredPlan> read_plan_file(const std::string& path) {
  return in_context(decode_record<StoredPlan>(TRY(read_file(path, kLargestFrame))), "cannot read ",
                    path);
}

}  // namespace

std::string PlanShelf::path_of(const std::string& id) const {
  return cat(folder_, '/', id, kPlanEnding);
}

std::unique_lock<std::mutex> PlanShelf::lock_and_load() {
  std::unique_lock lock(mutex_);
  if (std::exchange(loaded_, true)) return lock;
  const auto folder = Folder::open(folder_);
  if (!folder) return lock;
  for (std::string& name : folder->readable_names()) {
    if (!name.ends_with(kPlanEnding)) continue;
    name.resize(name.size() - kPlanEnding.size());
    entries_[name].is_open = read_plan_file(path_of(name)).value_or(StoredPlan{}).is_open;
  }
  return lock;
}

std::vector<StoredPlan> PlanShelf::list() {
  const auto lock = lock_and_load();
  std::vector<StoredPlan> plans;
  plans.reserve(entries_.size());
  for (const auto& [id, entry] : entries_)
    plans.push_back({.id = id,
                     .is_open = entry.is_open,
                     .is_running = entry.is_running,
                     .is_held = !entry.hold.expired()});
  return plans;
}

bool PlanShelf::has(const std::string& id) {
  const auto lock = lock_and_load();
  return entries_.contains(id);
}

Result<StoredPlan> PlanShelf::read(const std::string& id) {
  const auto lock = lock_and_load();
  StoredPlan plan = TRY(read_plan_file(path_of(id)));
  plan.is_held = entries_.contains(id) && !entries_[id].hold.expired();
  return plan;
}

PlanShelf::Hold PlanShelf::hold(const std::string& id) {
  const auto lock = lock_and_load();
  const auto entry = entries_.find(id);
  if (entry == entries_.end() || !entry->second.hold.expired()) return nullptr;
  Hold hold = std::make_shared<const std::string>(id);
  entry->second.hold = hold;
  return hold;
}

Result<PlanShelf::Hold> PlanShelf::add(const StoredPlan& plan) {
  TRY(check_name(plan.id));
  const auto lock = lock_and_load();
  if (entries_.contains(plan.id))
    return fail(ErrorKind::conflict, cat("a plan called ", plan.id, " exists already"),
                "try again");
  if (entries_.size() >= kMostPlans) {
    return fail(ErrorKind::resource_limit, cat(plan.workspace_id, " has ", kMostPlans, " plans"),
                "go on in a fork of it, which starts with none");
  }
  TRY(write(plan));
  Hold hold = std::make_shared<const std::string>(plan.id);
  entries_[plan.id].hold = hold;
  return hold;
}

Result<> PlanShelf::save(const StoredPlan& plan) {
  const auto lock = lock_and_load();
  return write(plan);
}

Result<> PlanShelf::write(const StoredPlan& plan) {
  if (closed_)
    return fail(ErrorKind::not_found, cat("workspace ", plan.workspace_id, " has been removed"));
  for (const auto& [id, other] : entries_) {
    if (plan.is_running && id != plan.id && other.is_running && !other.hold.expired()) {
      return fail(ErrorKind::conflict, cat(id, " is running in ", plan.workspace_id),
                  "wait for it to stop, or make this plan in a fork of the workspace");
    }
  }
  TRY(Folder::create(folder_));
  TRY(replace_file(path_of(plan.id), encode_record(plan), Durability::survives_power_cut));
  entries_[plan.id].is_open = plan.is_open;
  entries_[plan.id].is_running = plan.is_running;
  return {};
}

void PlanShelf::close() {
  const std::scoped_lock lock(mutex_);
  loaded_ = closed_ = true;
  entries_.clear();
}

}  // namespace sandboxd
