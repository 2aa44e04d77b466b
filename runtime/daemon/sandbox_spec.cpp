#include "daemon/sandbox_spec.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "base/file_time.h"
#include "base/files.h"
#include "policy/limit_settings.h"
#include "policy/project_folder.h"
#include "spawn/toolchains.h"

namespace sandboxd {

std::int64_t SandboxSpec::source_time() const {
  if (view.project().source.empty()) return 0;
  return survey ? survey->time() : next_file_time();
}

Result<SandboxSpec> SandboxPlanner::plan(const Caller& caller, ProjectView project,
                                         std::string changes) {
  const Limits& limits = caller.policy.limits;
  TRY(validate(limits));
  TRY(validate(caller.policy.network));
  if (limits.require_cgroup && !host_.cgroups) {
    return fail(host_.cgroups.error().while_doing("--require-cgroup").as(ErrorKind::sandbox_setup));
  }
  const auto mounts = TRY(host_.mounts.current());
  SandboxSpec spec{.limits = limits,
                   .network = caller.policy.network,
                   .mount_generation = mounts->generation(),
                   .changes = std::move(changes)};
  spec.limits.timeout = spec.limits.lifetime = std::nullopt;
  spec.limits.grace = {};
  if (caller.policy.image != ImagePolicy{}) project.system = TRY(plan_system(caller, spec));
  spec.view = TRY(views_.get(caller, project, host_.identity, host_.locations, *mounts));

  spec.write_guard = WriteGuard(spec.view, caller);
  const bool shows_git = spec.view.keeps(checkout_place(project.repository).layer);
  if (auto checkout = shows_git ? checkouts_.get(project) : nullptr) {
    spec.checkout = std::move(*checkout);
  } else {
    spec.view.warnings.push_back(
        "do not commit here, since git's HEAD and index could not be copied: " +
        checkout.error().message);
  }
  const bool overlays_source = !project.source.empty() && !project.writable;
  const bool has_lower_folders = overlays_source && plan_stand_ins(spec, *mounts);
  const FilterOptions options{
      .clamp_affinity = !host_.kernel_limits_cpu() &&
                        std::ceil(limits.cpus) < static_cast<double>(host_.cpus.size()),
      .lift_renames = has_lower_folders || project.system ||
                      (project.path != kEmptyProject && !spec.single_use()),
      .forbid_setuid_files = host_.identity.switched && spec.view.writes_to_host(),
      .fake_ownership = spec.as_root};
  FilterCache::Found filter = TRY(host_.filters.get(caller.policy.seccomp, options));
  host_.counters.add(filter.was_cached ? "filter_hits" : "filter_misses");
  spec.filter = std::move(filter.file);
  return spec;
}

Result<SystemView> SandboxPlanner::plan_system(const Caller& caller, SandboxSpec& spec) {
  const auto& [rootfs, as_root] = caller.policy.image;
  if (rootfs.empty())
    return invalid("only a workload in an image can be root", "give --rootfs too");
  spec.as_root = as_root;
  if (!rootfs.starts_with('/')) {
    spec.image = TRY(host_.images.use(rootfs));
    return SystemView{spec.image->path, false, kSystemLayers + spec.image->info.digest,
                      spec.image->info.environment};
  }
  const std::string path = TRY(in_context(real_path(rootfs), "--rootfs"));
  const FileId id = id_of(TRY(stat_of(TRY(in_context(Folder::open(path), "--rootfs")).get())));
  if (!can_be_project(path, caller.home))
    return invalid(cat("--rootfs: ", path, " would show the home folder"),
                   "give a folder that holds only a system");
  return SystemView{path, true, cat(kSystemLayers, id.inode)};
}

bool SandboxPlanner::plan_stand_ins(SandboxSpec& spec, const MountTable& mounts) {
  const Mount& project = spec.view.project();
  spec.stand_ins.skipped = spec.view.hidden_in_project();
  if (const auto beneath = mounts.first_mount_beneath(project.source)) {
    spec.stand_ins.everything = true;
    spec.view.warnings.push_back(
        cat("the project was copied, which is slower, because ", *beneath, " is a mount point"));
    return true;
  }
  spec.survey = survey_of(project, spec.stand_ins.skipped);
  SourceSurvey::Findings findings = spec.survey->findings();
  if (findings.unfinished) finish_in_background(spec.survey);
  if (!findings.foreign.empty()) {
    spec.view.warnings.push_back(cat(count_of(findings.foreign.size(), "path"),
                                     " of another owner or group had to be copied, such as ",
                                     *findings.foreign.begin()));
  }
  spec.stand_ins.paths = std::move(findings.foreign);
  return findings.may_have_folders;
}

std::shared_ptr<SourceSurvey> SandboxPlanner::survey_of(const Mount& project,
                                                        const std::vector<std::string>& skipped) {
  constexpr std::size_t kMostSurveys = 8;
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find_if(surveys_, [&](const Surveyed& entry) {
    return entry.source == project.source && entry.id == project.source_id &&
           entry.skipped == skipped;
  });
  if (found != surveys_.end()) {
    surveys_.splice(surveys_.begin(), surveys_, found);
    return found->survey;
  }
  // Root's sandboxes know the project's owner, through an id-mapped mount.
  Owner native = host_.identity.on_host;
  if (struct stat status{}; host_.identity.switched && stat(project.source.c_str(), &status) == 0) {
    native = {status.st_uid, status.st_gid};
  }
  surveys_.push_front({project.source, project.source_id, skipped,
                       std::make_shared<SourceSurvey>(project.source, native, skipped)});
  if (surveys_.size() > kMostSurveys) {
    // Closing an inotify instance takes milliseconds.
    host_.background.post([oldest = std::move(surveys_.back())] {});
    surveys_.pop_back();
  }
  return surveys_.front().survey;
}

void SandboxPlanner::finish_in_background(std::weak_ptr<SourceSurvey> survey) {
  host_.background.post(
      [this, survey = std::move(survey)] {
        const auto held = survey.lock();
        if (held && !is_readable(host_.stopping.get()) && held->advance())
          finish_in_background(survey);
      },
      Millis(1));
}

std::vector<std::string> command_environment(const Caller& caller, const View& view,
                                             const Identity& identity, const std::string& folder) {
  Environment environment = caller.environment;
  if (!view.system_layer.empty()) {
    // These describe the host.
    for (const std::string& name : toolchain_variables()) environment.erase(name);
    environment.erase("PATH");
  }
  environment.insert(view.variables.begin(), view.variables.end());
  environment.try_emplace("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
  environment.try_emplace("SHELL", "/bin/sh");
  environment["HOME"] = view.home;
  environment["USER"] = environment["LOGNAME"] =
      caller.policy.image.as_root ? "root" : identity.user_name;
  environment["PWD"] = folder;
  for (const auto& [name, value] : caller.policy.set_variables) environment[name] = value;
  return flatten(environment);
}

}  // namespace sandboxd
