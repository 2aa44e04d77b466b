#include "sandbox/layers.h"

#include <sys/mount.h>

#include "base/files.h"
#include "base/tree/overlay_marks.h"
#include "spawn/init_process.h"
#include "telemetry/log.h"

namespace sandboxd {
namespace {

// A remount drops an overlay's cached view of its layers, so each file is looked up again.
Result<> remount_overlay(const Fd& overlay) {
  return check(fsconfig(overlay.get(), FSCONFIG_CMD_RECONFIGURE, nullptr, nullptr, 0),
               "refresh the workspace");
}

}  // namespace

SandboxLayers::~SandboxLayers() {
  // The file systems must be gone before their layers are removed.
  release_overlays();
  if (!scratch_.empty()) log_if_failed(context_.scratch.give_back(scratch_));
}

Result<SandboxLayers::Prepared> SandboxLayers::prepare(std::size_t first_descriptor) {
  scratch_ = TRY(context_.scratch.take());
  folder_ = spec_.single_use() ? scratch_ : spec_.changes;
  Prepared prepared;
  for (Mount mount : spec_.view.mounts) {
    if (mount.user_owned && context_.machine.identity.uses_other_host_id && !mount.source.empty())
      TRY(map_owner(mount, first_descriptor, prepared));
    if (mount.kind == MountKind::overlay) TRY(add_layers(mount, prepared));
    prepared.mounts.push_back(std::move(mount));
  }
  if (!spec_.data.empty()) TRY(add_data_folder(prepared));
  if (!spec_.home.empty()) TRY(use_lasting_home(prepared));
  return prepared;
}

Result<> SandboxLayers::make_run_note() {
  run_note_ = TRY(open_file(join_path(scratch_, kWorkspaceFile), O_WRONLY | O_CREAT | O_EXCL));
  return {};
}

void SandboxLayers::on_mounted(Fd project, std::vector<Fd> overlays) {
  project_ = Folder(std::move(project));
  overlays_ = std::move(overlays);
  if (spec_.single_use()) system_at_start_ = measure_system();
}

Result<> SandboxLayers::map_owner(Mount& mount, std::size_t first_descriptor, Prepared& prepared) {
  if (mount.is_project && spec_.copied_paths.everything) return {};
  auto mapped = context_.id_mapper.map(mount);
  if (mapped) {
    mount.descriptor = first_descriptor + prepared.descriptors.size();
    prepared.descriptors.push_back(std::move(*mapped));
  } else if (mapped.error().kind == ErrorKind::conflict) {
    return fail(mapped.error());
  } else if (mount.kind == MountKind::bind && mount.writable) {
    return fail(mapped.error().with_remedy(
        "root's workloads can write only where id-mapped mounts work: run as an ordinary user"));
  } else if (mount.is_project) {
    spec_.copied_paths.everything = true;
    prepared.warnings.emplace_back(
        "the project was copied, which is slower, because it cannot be id-mapped for root");
  } else if (mount.target == "/") {
    return fail(mapped.error().with_remedy("import it as an image"));
  } else if (mount.kind == MountKind::overlay) {
    mount.kind = MountKind::bind;
    mount.writable = false;
    prepared.warnings.push_back(mount.target +
                                " is read-only, because it cannot be id-mapped for root");
  }
  return {};
}

Result<> SandboxLayers::make_layer(const std::string& path, mode_t mode) const {
  if (mkdir(path.c_str(), mode) == 0)
    return context_.machine.identity.chown_to_workload(AT_FDCWD, path);
  return errno == EEXIST ? Result<>() : fail_errno("create ", path);
}

Result<> SandboxLayers::add_layers(Mount& mount, Prepared& prepared) {
  const std::size_t index = prepared.mounts.size();
  mount.layers.upper = mount.upper_layer_name.empty() ? cat(scratch_, "/upper-", index)
                                                      : upper_of(mount.upper_layer_name);
  mount.layers.work = cat(scratch_, '/', Scratch::kWorkPrefix, index);
  // The overlay's top folder has the upper layer's mode.
  TRY(make_layer(mount.layers.upper, (mount.mode & 01777) | S_IRWXU));
  TRY(make_layer(mount.layers.work, S_IRWXU));
  mount.upper_layer_name.empty() ? other_uppers_.push_back(mount.layers.upper)
                                 : kept_uppers_.push_back(mount.upper_layer_name);
  if (mount.is_project && mount.layers.lower.empty()) TRY(add_copy_layer(mount));
  if (mount.is_project && !spec_.view.project().source.empty()) TRY(add_whiteout_layer(mount));
  return mount.is_refreshable() ? add_checkout_layer(mount) : Result<>();
}

Result<> SandboxLayers::add_copy_layer(Mount& mount) {
  // A workspace may come to need copies while it runs, and an overlay needs some lower layer.
  if (!spec_.single_use() || mount.source.empty() || !spec_.copied_paths.empty()) {
    mount.layers.lower.push_back(copy_layer());
    TRY(make_layer(copy_layer(), S_IRWXU));
    if (!spec_.copied_paths.empty()) TRY(update_copies());
  }
  if (spec_.copied_paths.everything) mount.source.clear();
  return {};
}

Result<> SandboxLayers::add_whiteout_layer(Mount& mount) const {
  std::set<std::string> names(spec_.view.hidden_but_absent.begin(),
                              spec_.view.hidden_but_absent.end());
  std::erase_if(names, [](const std::string& path) { return path.contains('/'); });
  if (names.empty()) return {};
  const std::string path = scratch_ + "/whiteouts";
  TRY(make_layer(path, S_IRWXU));
  const Folder layer = TRY(Folder::open(path));
  for (const std::string& name : names) TRY(make_whiteout(layer, name));
  mount.layers.lower.insert(mount.layers.lower.begin(), path);
  return {};
}

// A workspace always gets this layer, since it may come to need it while it runs, and fills it
// itself.
Result<> SandboxLayers::add_checkout_layer(Mount& mount) const {
  const Identity& identity = context_.machine.identity;
  const bool has_checkout = spec_.checkout && spec_.checkout->overlay == mount.upper_layer_name;
  if (spec_.single_use() && !has_checkout) return {};
  const std::string layer = upper_of(kCheckoutLayers + mount.upper_layer_name);
  TRY(make_layer(layer, S_IRWXU));
  TRY(identity.chown_to_workload(AT_FDCWD, layer));
  mount.layers.lower.insert(mount.layers.lower.begin(), layer);
  return spec_.single_use() ? fill_layer(layer, spec_.checkout.get(), identity) : Result<>();
}

Result<> SandboxLayers::add_data_folder(Prepared& prepared) {
  // A workload may have taken its own permissions away.
  chmod(spec_.data.c_str(), S_IRWXU);
  const Folder folder = TRY(Folder::create(spec_.data));
  other_uppers_.push_back(spec_.data);
  TRY(context_.machine.identity.chown_to_workload(folder.get()));
  prepared.mounts.push_back({.target = kDataFolder,
                             .source = spec_.data,
                             .source_id = id_of(TRY(stat_of(folder.get()))),
                             .writable = true});
  return {};
}

// The view has a private folder there, so that nothing takes it for the user's own files.
Result<> SandboxLayers::use_lasting_home(Prepared& prepared) {
  const auto is_home = [&](const Mount& mount) { return mount.target == spec_.view.home; };
  if (std::ranges::count_if(prepared.mounts, is_home) != 1)
    return invalid("--home: another option already mounts something on " + spec_.view.home,
                   "leave one of the two out");
  TRY(context_.machine.identity.chown_to_workload(AT_FDCWD, spec_.home));
  other_uppers_.push_back(spec_.home);
  *std::ranges::find_if(prepared.mounts, is_home) = {.kind = MountKind::lasting_home,
                                                     .target = spec_.view.home,
                                                     .source = spec_.home,
                                                     .source_id = spec_.home_id,
                                                     .writable = true};
  return {};
}

Result<> SandboxLayers::update_copies() const {
  const std::string& source = spec_.view.project().source;
  return in_context(
      update_copy_layer(TRY(Folder::open(source)), TRY(Folder::open(copy_layer())),
                        spec_.copied_paths, context_.machine.identity, spec_.limits.disk),
      "copy from ", source);
}

Result<TreeUsage> SandboxLayers::measure_writable() const {
  std::vector<std::string> paths = other_uppers_;
  for (const std::string& name : kept_uppers_) paths.push_back(upper_of(name));
  TreeUsage usage;
  for (const std::string& path : paths)
    usage.add(measure_whole_tree(Folder(TRY(open_file(path, O_PATH | O_DIRECTORY)))));
  return usage;
}

TreeUsage SandboxLayers::measure_system() const {
  if (spec_.view.system_layer.empty()) return {};
  auto upper = open_file(upper_of(spec_.view.system_layer), O_PATH | O_DIRECTORY);
  return upper ? measure_whole_tree(Folder(std::move(*upper))) : TreeUsage{};
}

Result<> SandboxLayers::refresh(const SandboxSpec& current, bool is_at_rest) {
  const bool had_copies = !spec_.copied_paths.empty();
  if (!spec_.copied_paths.everything) spec_.copied_paths.paths = current.copied_paths.paths;
  const bool has_copies = had_copies || !spec_.copied_paths.empty();
  if (has_copies) TRY(update_copies());

  const bool is_live = !spec_.view.project().source.empty();
  const auto generation = current.source_generation();
  const bool project_changed =
      has_copies || (is_live && (!generation || generation != shown_generation_));
  auto overlay = overlays_.begin();
  for (const Mount& mount : spec_.view.mounts) {
    if (!mount.is_refreshable() || overlay == overlays_.end()) continue;
    if (mount.is_project ? project_changed : is_live) TRY(remount_overlay(*overlay));
    ++overlay;
  }
  if (project_changed) shown_generation_ = is_at_rest ? generation : std::nullopt;
  return {};
}

Result<> SandboxLayers::remount_all() const {
  for (const Fd& overlay : overlays_) TRY(remount_overlay(overlay));
  return {};
}

}  // namespace sandboxd
