#include "sandbox/spec_builder.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "base/files.h"
#include "base/names.h"
#include "base/path.h"
#include "base/tree/file_time.h"
#include "policy/limit_settings.h"
#include "policy/project_folder.h"

namespace sandboxd {

Result<SandboxSpec> SpecBuilder::build(const Caller& caller, ProjectView project,
                                       std::string changes) {
  const Machine& machine = context_.machine;
  const Limits& limits = caller.policy.limits;
  TRY(validate(limits));
  TRY(validate(caller.policy.network));
  if (limits.require_cgroup && !machine.cgroups) {
    return fail(
        machine.cgroups.error().while_doing("--require-cgroup").as(ErrorKind::sandbox_setup));
  }
  const auto mounts = TRY(context_.mounts.current());
  SandboxSpec spec{.limits = limits,
                   .network = caller.policy.network,
                   .mount_generation = mounts->generation(),
                   .changes = std::move(changes)};
  spec.limits.timeout = spec.limits.lifetime = std::nullopt;
  spec.limits.grace = {};
  if (const std::string& name = caller.policy.home; !name.empty()) {
    TRY(check_name(name));
    spec.home = join_path(machine.locations.homes_folder(), name);
    // A workload may have taken its own permissions away.
    chmod(spec.home.c_str(), S_IRWXU);
    spec.home_id = id_of(TRY(stat_of(TRY(Folder::create(spec.home)).get())));
  }
  if (caller.policy.image != ImagePolicy{}) project.system = TRY(find_system(caller, spec));
  project.hidden_matches = context_.hidden.find(caller.policy, project);
  // Each needs a mount.
  if (constexpr std::size_t kMostMatches = 1000; project.hidden_matches.size() > kMostMatches)
    return invalid(
        cat("the patterns to hide match ", project.hidden_matches.size(), " paths, and at most ",
            kMostMatches, " can be hidden"),
        "hide their folders, or leave some out with a pattern such as '!**/node_modules/**'");
  spec.view = TRY(views_.get(caller, project, machine.identity, machine.locations, *mounts));

  spec.write_guard = WriteGuard(spec.view, caller, searches_, *mounts);
  const bool shows_git = spec.view.keeps(project.repository ? kGitLayer : kProjectLayer);
  if (auto checkout = shows_git ? sources_.checkout(project) : nullptr) {
    spec.checkout = std::move(*checkout);
  } else {
    spec.view.warnings.push_back(
        "do not commit here, since git's HEAD and index could not be copied: " +
        checkout.error().message);
  }
  const bool overlays_source = !project.source.empty() && !project.writable;
  const bool has_lower_folders = overlays_source && find_copied_paths(spec, *mounts);
  const UserIds& inside = machine.identity.inside;
  const FilterOptions options{
      .clamp_affinity = !machine.kernel_limits_cpu() &&
                        std::ceil(limits.cpus) < static_cast<double>(machine.cpus.size()),
      .lift_renames = has_lower_folders || project.system ||
                      (project.path != kEmptyProject && !project.is_home && !spec.single_use()),
      .forbid_setuid_files = machine.identity.uses_other_host_id && spec.view.writes_to_host(),
      .fake_ownership = spec.as_root,
      .only_ids = spec.as_root ? std::nullopt : std::optional(std::pair(inside.uid, inside.gid)),
      .limit_system_info = true};
  FilterCache::Found filter = TRY(filters_.get(caller.policy.seccomp, options));
  context_.telemetry.counters.add(filter.was_cached ? "filter_hits" : "filter_misses");
  spec.filter = std::move(filter.file);
  return spec;
}

Result<SystemView> SpecBuilder::find_system(const Caller& caller, SandboxSpec& spec) const {
  const auto& [rootfs, as_root] = caller.policy.image;
  if (rootfs.empty())
    return invalid("only a workload in an image can be root", "give --rootfs too");
  spec.as_root = as_root;
  if (!rootfs.starts_with('/')) {
    const Image image = TRY(sources_.image(rootfs));
    spec.image = image.lease;
    return image.system;
  }
  const std::string path = TRY(in_context(real_path(rootfs), "--rootfs"));
  const FileId id = id_of(TRY(stat_of(TRY(in_context(Folder::open(path), "--rootfs")).get())));
  if (!can_be_project(path, caller.home))
    return invalid(cat("--rootfs: ", path, " would show the home folder"),
                   "give a folder that holds only a system");
  return SystemView{path, true, cat(kSystemLayers, id.inode)};
}

bool SpecBuilder::find_copied_paths(SandboxSpec& spec, const MountTable& mounts) {
  const Mount& project = spec.view.project();
  spec.copied_paths.skipped = spec.view.hidden_in_project();
  if (const auto beneath = mounts.first_mount_beneath(project.source)) {
    spec.copied_paths.everything = true;
    spec.view.warnings.push_back(
        cat("the project was copied, which is slower, because ", *beneath, " is a mount point"));
    return true;
  }
  spec.watcher = watcher_of(project, spec.copied_paths.skipped);
  SourceWatcher::Findings findings = spec.watcher->findings();
  if (findings.unfinished) finish_in_background(spec.watcher);
  if (!findings.foreign.empty()) {
    spec.view.warnings.push_back(cat(count_of(findings.foreign.size(), "path"),
                                     " of another owner or group had to be copied, such as ",
                                     *findings.foreign.begin()));
  }
  spec.copied_paths.paths = std::move(findings.foreign);
  return findings.may_have_folders;
}

std::shared_ptr<SourceWatcher> SpecBuilder::watcher_of(const Mount& project,
                                                       const std::vector<std::string>& skipped) {
  constexpr std::size_t kMostWatched = 8;
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find_if(watched_, [&](const WatchedSource& entry) {
    return entry.source == project.source && entry.id == project.source_id &&
           entry.skipped == skipped;
  });
  if (found != watched_.end()) {
    watched_.splice(watched_.begin(), watched_, found);
    return found->watcher;
  }
  // Root's sandboxes know the project's owner, through an id-mapped mount.
  const Identity& identity = context_.machine.identity;
  UserIds native = identity.on_host;
  if (struct stat status{};
      identity.uses_other_host_id && stat(project.source.c_str(), &status) == 0) {
    native = {status.st_uid, status.st_gid};
  }
  watched_.push_front({project.source, project.source_id, skipped,
                       std::make_shared<SourceWatcher>(project.source, native, skipped)});
  if (watched_.size() > kMostWatched) {
    // Closing an inotify instance takes milliseconds.
    context_.scheduler.background.post([oldest = std::move(watched_.back())] {});
    watched_.pop_back();
  }
  return watched_.front().watcher;
}

void SpecBuilder::finish_in_background(std::weak_ptr<SourceWatcher> watcher) {
  context_.scheduler.background.post(
      [this, watcher = std::move(watcher)] {
        const auto held = watcher.lock();
        if (held && !context_.scheduler.is_stopping() && held->advance())
          finish_in_background(watcher);
      },
      Millis(1));
}

}  // namespace sandboxd
