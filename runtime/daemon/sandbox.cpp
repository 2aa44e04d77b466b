#include "daemon/sandbox.h"

#include <sys/mount.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>

#include "base/files.h"
#include "base/path.h"
#include "base/remove_tree.h"
#include "base/step_timer.h"
#include "daemon/log.h"
#include "spawn/host_remedies.h"
#include "wire/service_messages.h"

namespace sandboxd {
namespace {

constexpr int kNamespaces = CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS;
constexpr std::chrono::seconds kSetupTimeout{60};

// Init, one shepherd, and in a workspace the two processes of the spare.
std::uint64_t own_tasks(const SandboxSpec& spec) { return spec.single_use() ? 2 : 4; }

std::set<std::string> disks_written_by(const SandboxSpec& spec, Host& host) {
  std::vector<std::string> paths{host.locations.state_folder};
  for (const Mount& mount : spec.view.mounts) {
    if (mount.personal && !mount.source.empty()) paths.push_back(mount.source);
  }
  const auto mounts = host.mounts.current();
  std::set<std::string> disks;
  for (const std::string& path : paths) {
    struct stat status{};
    if (stat(path.c_str(), &status) < 0) continue;
    auto disk = whole_disk_of(status.st_dev);
    // btrfs gives its files a device number of its own.
    if (!disk && mounts && stat((*mounts)->device_path_of(path).c_str(), &status) == 0 &&
        S_ISBLK(status.st_mode)) {
      disk = whole_disk_of(status.st_rdev);
    }
    if (disk) disks.insert(*disk);
  }
  return disks;
}

}  // namespace

Result<std::shared_ptr<Sandbox>> Sandbox::build(Host& host, SandboxSpec spec) {
  auto sandbox = std::make_shared<Sandbox>(host, std::move(spec));
  if (const auto started = sandbox->start(); !started) {
    const Error error = started.error().while_doing("cannot set up the sandbox");
    log_warning(error.describe());
    return fail(error.kind == ErrorKind::file_system ? error.as(ErrorKind::sandbox_setup) : error);
  }
  host.counters.add("sandboxes_built");
  return sandbox;
}

Sandbox::Sandbox(Host& host, SandboxSpec spec)
    : host_(host),
      spec_(std::move(spec)),
      number_(host.next_sandbox++),
      shown_edition_(spec_.survey ? spec_.survey->edition() : std::nullopt),
      warnings_(spec_.view.warnings) {}

Sandbox::~Sandbox() {
  if (init_) kill();
  publications_.clear();
  gateway_.reset();
  // These hold its file systems, which must be gone before their layers are removed.
  watchdog_.reset();
  kept_overlays_.clear();
  if (!scratch_.empty()) log_if_failed(host_.scratch.give_back(scratch_));
}

Result<> Sandbox::start() {
  StepTimer timer;
  const Identity& identity = host_.identity;
  const Owner inside = spec_.as_root ? Owner{} : identity.inside;
  LaunchPlan plan{.uid = inside.uid,
                  .gid = inside.gid,
                  .switch_user = identity.switched,
                  .memory_file_bytes = spec_.limits.disk,
                  .largest_file = spec_.limits.largest_file(),
                  .egress_ports = spec_.network.allowed_ports(),
                  .host_ports = spec_.network.host_ports};
  TRY(limit(plan));
  timer.finished("limits");

  // Init starts up while its layers are made.
  init_.emplace(TRY(InitProcess::start(kNamespaces | (cgroup_ ? 0 : CLONE_NEWCGROUP),
                                       {inside, identity.on_host})));
  timer.finished("namespaces");

  WatchedSandbox watched;
  std::vector<Fd> mapped;
  scratch_ = TRY(host_.scratch.take());
  layers_ = spec_.single_use() ? scratch_ : spec_.changes;
  for (Mount mount : spec_.view.mounts) {
    if (mount.personal && identity.switched && !mount.source.empty()) TRY(map_owner(mount, mapped));
    if (mount.kind == MountKind::overlay) TRY(add_layers(mount, plan.mounts.size(), watched));
    plan.mounts.push_back(std::move(mount));
  }
  if (!spec_.data.empty()) plan.mounts.push_back(TRY(data_mount(watched)));
  if (cgroup_) {
    // Runtimes size their heaps and thread pools by what they read here.
    plan.mounts.push_back({.target = "/sys/fs/cgroup",
                           .source = cgroup_->path(),
                           .source_id = id_of(TRY(stat_of(cgroup_->folder().get())))});
  }
  timer.finished("layers");

  std::vector<int> descriptors{spec_.filter->get()};
  if (cgroup_) descriptors.push_back(cgroup_->folder().get());
  for (const Fd& mount : mapped) descriptors.push_back(mount.get());
  TRY(send<InitRequest>(init_->control(), std::move(plan), descriptors));
  prepare_spare();
  if (spec_.single_use()) run_note_ = TRY(WorkspaceStore::make_run_note(scratch_));
  TRY(await_ready(std::move(watched)));
  if (spec_.single_use()) system_at_start_ = measure_system();
  timer.finished("init");
  if (debug_logging()) log_debug(cat("sandbox ", number_, " built: ", timer.summary()));
  return {};
}

Result<> Sandbox::limit(LaunchPlan& plan) {
  const Limits& limits = spec_.limits;
  // Under a cgroup too, since `make -j$(nproc)` goes by the affinity.
  const auto count = std::min(static_cast<std::size_t>(std::ceil(limits.cpus)), host_.cpus.size());
  const std::size_t first = host_.next_cpu.fetch_add(count);
  for (std::size_t index = 0; index < count; ++index) {
    plan.cpus.push_back(host_.cpus[(first + index) % host_.cpus.size()]);
  }
  if (host_.cgroups) {
    cgroup_.emplace(TRY(Cgroup::create(cat(host_.cgroups->path, "/sandbox-", number_))));
    not_enforced_ = TRY(
        cgroup_->apply(limits, host_.cgroups->controllers,
                       limits.io_bps ? disks_written_by(spec_, host_) : std::set<std::string>{}));
    TRY(host_.identity.give(cgroup_->folder().get(), "cgroup.procs"));
    plan.has_cgroup = true;
  } else {
    plan.most_tasks = limits.pids + own_tasks(spec_);
    not_enforced_.emplace_back("kernel_memory");
    if (limits.io_bps) not_enforced_.emplace_back("io_bps");
  }
  if (!spec_.write_guard.covers_all()) not_enforced_.emplace_back("deep_protected_paths");
  if (std::ranges::count(not_enforced_, "io_bps") > 0) {
    warnings_.emplace_back(
        "--io-bps is not enforced: it needs a delegated cgroup with the io "
        "controller, and files on a block device; see sandbox-ctl doctor");
  }
  if (!host_.kernel_limits_cpu() && limits.cpus < static_cast<double>(count)) {
    not_enforced_.emplace_back("fractional_cpus");
    warnings_.push_back(cat("--cpus ", limits.cpus, " is enforced as ", count,
                            ": a part of a CPU needs a delegated cgroup; see sandbox-ctl doctor"));
  }
  return {};
}

Result<> Sandbox::map_owner(Mount& mount, std::vector<Fd>& descriptors) {
  const bool copied = mount.is_project && spec_.stand_ins.everything;
  if (copied) return {};
  auto mapped = host_.id_mapper.map(mount);
  if (mapped) {
    mount.descriptor = descriptors.size() + (cgroup_ ? 2 : 1);
    descriptors.push_back(std::move(*mapped));
  } else if (mapped.error().kind == ErrorKind::conflict) {
    return fail(mapped.error());
  } else if (mount.kind == MountKind::bind && mount.writable) {
    return fail(mapped.error().with_remedy(
        "root's workloads can write only where id-mapped mounts work: run as an ordinary user"));
  } else if (mount.is_project) {
    spec_.stand_ins.everything = true;
    warnings_.emplace_back(
        "the project was copied, which is slower, because it cannot be id-mapped for root");
  } else if (mount.target == "/") {
    return fail(mapped.error().with_remedy("import it as an image"));
  } else if (mount.kind == MountKind::overlay) {
    mount.kind = MountKind::bind;
    mount.writable = false;
    warnings_.push_back(mount.target + " is read-only, because it cannot be id-mapped for root");
  }
  return {};
}

Result<> Sandbox::make_layer(const std::string& path, mode_t mode) const {
  if (mkdir(path.c_str(), mode) == 0) return host_.identity.give(AT_FDCWD, path);
  return errno == EEXIST ? Result<>() : fail_errno("create ", path);
}

Result<> Sandbox::add_layers(Mount& mount, std::size_t index, WatchedSandbox& watched) {
  mount.layers.upper =
      mount.kept_as.empty() ? cat(scratch_, "/upper-", index) : upper_of(mount.kept_as);
  mount.layers.work = cat(scratch_, '/', Scratch::kWorkPrefix, index);
  // The overlay's top folder has the upper layer's mode.
  TRY(make_layer(mount.layers.upper, (mount.mode & 01777) | S_IRWXU));
  TRY(make_layer(mount.layers.work, S_IRWXU));
  watched.upper_layers.emplace_back(TRY(open_file(mount.layers.upper, O_PATH | O_DIRECTORY)));
  if (mount.is_project && mount.layers.lower.empty()) TRY(add_stand_in_layer(mount));
  return mount.is_refreshable() ? add_checkout_layer(mount) : Result<>();
}

// A workspace fills its own, and may come to need it while it runs.
Result<> Sandbox::add_checkout_layer(Mount& mount) const {
  const bool has_copy = spec_.checkout && spec_.checkout->place.layer == mount.kept_as;
  if (spec_.single_use() && !has_copy) return {};
  const std::string layer = upper_of(kCheckoutLayers + mount.kept_as);
  TRY(make_layer(layer, S_IRWXU));
  TRY(host_.identity.give(AT_FDCWD, layer));
  mount.layers.lower.insert(mount.layers.lower.begin(), layer);
  return spec_.single_use() ? spec_.checkout->put_in(layer, host_.identity) : Result<>();
}

Result<> Sandbox::add_stand_in_layer(Mount& mount) {
  // A workspace may come to need stand-ins while it runs, and an overlay needs some lower layer.
  if (!spec_.single_use() || mount.source.empty() || !spec_.stand_ins.empty()) {
    mount.layers.lower.push_back(scratch_ + "/stand-ins");
    TRY(make_layer(mount.layers.lower.back(), S_IRWXU));
    if (!spec_.stand_ins.empty()) TRY(copy_stand_ins());
  }
  if (spec_.stand_ins.everything) mount.source.clear();
  return {};
}

Result<Mount> Sandbox::data_mount(WatchedSandbox& watched) {
  // A workload may have locked itself out.
  chmod(spec_.data.c_str(), S_IRWXU);
  const Folder& folder = watched.upper_layers.emplace_back(TRY(Folder::create(spec_.data)));
  TRY(host_.identity.give(folder.get()));
  return Mount{.target = kDataFolder,
               .source = spec_.data,
               .source_id = id_of(TRY(stat_of(folder.get()))),
               .writable = true};
}

HeldFiles Sandbox::held_project_files() const {
  return files_held_beneath(watchdog_->proc(), spec_.view.project_path);
}

TreeUsage Sandbox::measure_system() const {
  if (spec_.view.system_layer.empty()) return {};
  auto upper = open_file(upper_of(spec_.view.system_layer), O_PATH | O_DIRECTORY);
  return upper ? measure_whole_tree(Folder(std::move(*upper))) : TreeUsage{};
}

Result<> Sandbox::copy_stand_ins() {
  const std::string& source = spec_.view.project().source;
  return in_context(
      update_stand_ins(TRY(Folder::open(source)), TRY(Folder::open(scratch_ + "/stand-ins")),
                       spec_.stand_ins, host_.identity, spec_.limits.disk),
      "copy from ", source);
}

Result<> Sandbox::await_ready(WatchedSandbox watched) {
  auto reply =
      TRY(in_context(receive<InitReply>(init_->control(), Clock::now() + kSetupTimeout), "init"));
  const auto ready = expect<SandboxReady>(std::move(reply.message));
  if (!ready) {
    return ready.error().error_number == EPERM ? namespace_failure(ready.error())
                                               : fail(ready.error());
  }
  if (reply.descriptors.size() < std::size_t{3} + ready->sockets)
    return invalid("init sent too few descriptors");
  if (debug_logging()) log_debug(cat("sandbox ", number_, " init: ", ready->timings));
  std::vector<Fd> sockets;
  std::ranges::move(std::span(reply.descriptors).last(ready->sockets), std::back_inserter(sockets));
  reply.descriptors.resize(reply.descriptors.size() - sockets.size());
  if (has_network()) TRY(start_gateway(std::move(sockets)));
  std::ranges::move(std::span(reply.descriptors).subspan(3), std::back_inserter(kept_overlays_));

  watched.limits = spec_.limits;
  watched.init = init_->pid();
  watched.cgroup = cgroup_ ? &*cgroup_ : nullptr;
  watched.proc = Folder(std::move(reply.descriptors[0]));
  watched.memory_files = Folder(std::move(reply.descriptors[1]));
  watched.sysv_segments = std::move(reply.descriptors[2]);
  watched.starts_empty = spec_.single_use();
  watched.own_tasks = own_tasks(spec_);
  watched.measure = measure_whole_tree;
  watched.kill_workloads = [this] { signal_tree(std::nullopt, SIGKILL); };
  watchdog_.emplace(std::move(watched));
  return {};
}

std::vector<std::string> Sandbox::take_warnings() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(warnings_, {});
}

void Sandbox::add_warning(std::string text) {
  const std::scoped_lock lock(mutex_);
  warnings_.push_back(std::move(text));
}

Result<CommandChannel> Sandbox::prepare(const std::optional<Terminal>& terminal) {
  auto [ours, theirs] = TRY(make_socket_pair());
  // A workload can stop the process at the other end.
  const timeval patience{.tv_sec = 5};
  setsockopt(ours.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  const std::uint64_t id = next_command_++;
  TRY(send<InitRequest>(init_->control(), PrepareCommand{id, terminal}, std::array{theirs.get()}));
  return CommandChannel{id, std::move(ours)};
}

void Sandbox::prepare_spare() {
  const std::scoped_lock lock(mutex_);
  if (spare_) return;
  if (auto channel = prepare(std::nullopt)) spare_ = std::move(*channel);
}

Result<CommandChannel> Sandbox::open_channel(const std::optional<Terminal>& terminal) {
  const std::scoped_lock lock(mutex_);
  if (!terminal || spec_.single_use()) {
    // A spare has nothing to say unless it has failed or was killed.
    auto spare = std::exchange(spare_, std::nullopt);
    if (spare && !terminal && !is_readable(spare->socket.get())) return std::move(*spare);
  }
  return prepare(terminal);
}

void Sandbox::signal_tree(std::optional<std::uint64_t> id, int number) {
  const std::scoped_lock lock(mutex_);
  if (!id) spare_.reset();
  best_effort(send<InitRequest>(init_->control(), SignalTree{id, number}));
}

std::string Sandbox::upper_of(std::string_view layer) const { return join_path(layers_, layer); }

void Sandbox::release_layers() {
  kill();
  const std::scoped_lock lock(mutex_);
  kept_overlays_.clear();
  publications_.clear();
}

Result<> Sandbox::refresh(const SandboxSpec& planned, bool is_at_rest) {
  const std::scoped_lock lock(mutex_);
  const bool had_stand_ins = !spec_.stand_ins.empty();
  if (!spec_.stand_ins.everything) spec_.stand_ins.paths = planned.stand_ins.paths;
  if (had_stand_ins || !spec_.stand_ins.empty()) TRY(copy_stand_ins());
  const bool is_live = !spec_.view.project().source.empty();
  const auto edition = planned.survey ? planned.survey->edition() : std::nullopt;
  const bool source_changed = is_live && (!edition || edition != shown_edition_);
  const bool project_changed = source_changed || had_stand_ins || !spec_.stand_ins.empty();
  // A remount drops an overlay's cached view of its layers, so that each file has to be looked up
  // again. Init sent the overlays in the order of their mounts.
  auto overlay = kept_overlays_.begin();
  for (const Mount& mount : spec_.view.mounts) {
    if (!mount.is_refreshable() || overlay == kept_overlays_.end()) continue;
    const int handle = (overlay++)->get();
    if (mount.is_project ? !project_changed : !is_live) continue;
    TRY(check(fsconfig(handle, FSCONFIG_CMD_RECONFIGURE, nullptr, nullptr, 0),
              "refresh the workspace"));
  }
  if (project_changed) shown_edition_ = is_at_rest ? edition : std::nullopt;
  return {};
}

Result<Sandbox::Paused> Sandbox::pause() {
  mutex_.lock();
  Paused paused(this);
  // One that has just ended is as still as can be.
  if (const auto stilled = set_paused(true);
      !stilled && stilled.error().kind != ErrorKind::disconnected)
    return fail(stilled.error().while_doing("cannot pause the workspace"));
  return paused;
}

Result<> Sandbox::remount(const Paused& /*paused*/) {
  for (const Fd& overlay : kept_overlays_) {
    TRY(check(fsconfig(overlay.get(), FSCONFIG_CMD_RECONFIGURE, nullptr, nullptr, 0),
              "refresh the workspace"));
  }
  return {};
}

void Sandbox::Resume::operator()(Sandbox* sandbox) const {
  // Better ended than frozen for ever.
  if (!sandbox->set_paused(false)) sandbox->kill();
  sandbox->mutex_.unlock();
}

Result<> Sandbox::set_paused(bool paused) {
  if (cgroup_) TRY(cgroup_->set_frozen(paused));
  if (cgroup_ && !paused) return {};
  TRY(send<InitRequest>(init_->control(), Pause{paused, has_cgroup()}));
  TRY(expect<Pause>(
      TRY(receive<InitReply>(init_->control(), Clock::now() + kSetupTimeout)).message));
  return {};
}

}  // namespace sandboxd
