#include "sandbox/sandbox.h"

#include <sys/mount.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>

#include "base/files.h"
#include "base/path.h"
#include "base/step_timer.h"
#include "base/tree/remove_tree.h"
#include "host/host_remedies.h"
#include "ipc/init_messages.h"
#include "ipc/service_messages.h"
#include "sandbox/machine_files.h"
#include "telemetry/log.h"
#include "view/clues.h"
#include "view/mount_list.h"

namespace sandboxd {
namespace {

constexpr int kNamespaces = CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS;
constexpr std::chrono::seconds kSetupTimeout{60};

// Init, one shepherd, and in a workspace the two processes of the spare.
std::uint64_t own_tasks(const SandboxSpec& spec) { return spec.single_use() ? 2 : 4; }

std::set<std::string> disks_written_by(const SandboxSpec& spec, SandboxContext& context) {
  std::vector<std::string> paths{context.machine.locations.state_folder};
  for (const Mount& mount : spec.view.mounts) {
    if (mount.user_owned && !mount.source.empty()) paths.push_back(mount.source);
  }
  const auto mounts = context.mounts.current();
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

Result<std::shared_ptr<Sandbox>> Sandbox::build(SandboxContext& context, SandboxSpec spec) {
  auto sandbox = std::make_shared<Sandbox>(context, std::move(spec));
  if (const auto started = sandbox->start(); !started) {
    const Error error = started.error().while_doing("cannot set up the sandbox");
    log_warning(error.describe());
    return fail(error.kind == ErrorKind::file_system ? error.as(ErrorKind::sandbox_setup) : error);
  }
  context.telemetry.counters.add("sandboxes_built");
  if (sandbox->spec().is_open()) context.open_sandboxes.add(sandbox);
  return sandbox;
}

Sandbox::Sandbox(SandboxContext& context, SandboxSpec spec)
    : context_(context),
      spec_(std::move(spec)),
      number_(context.next_sandbox++),
      events_(context.telemetry.events),
      changes_(std::make_shared<ChangeRecord>(context.inotify,
                                              !spec_.single_use() && upper_layers_report_writes()
                                                  ? Folder::open(spec_.changes).value_or(Folder())
                                                  : Folder())),
      warnings_(spec_.view.warnings) {}

Sandbox::~Sandbox() {
  if (init_) kill();
  // The threads of the gateway and the watchdog use the other members.
  publications_.clear();
  gateway_.reset();
  watchdog_.reset();
}

Result<> Sandbox::start() {
  StepTimer timer;
  const Identity& identity = context_.machine.identity;
  const UserIds inside = spec_.as_root ? UserIds{} : identity.inside;
  InitConfig config{.uid = inside.uid,
                    .gid = inside.gid,
                    .switch_user = identity.uses_other_host_id,
                    .memory = spec_.limits.memory,
                    .memory_file_bytes = spec_.limits.disk,
                    .largest_file = spec_.limits.largest_file(),
                    .egress_ports = spec_.network.allowed_ports(),
                    .host_ports = spec_.network.host_ports,
                    .spare_sockets = spec_.is_open() ? Gateway::kSparePorts : 0};
  TRY(apply_limits(config));
  timer.finished("limits");

  // Init starts up while its layers are made.
  init_.emplace(TRY(InitProcess::start(kNamespaces | (cgroup_ ? 0 : CLONE_NEWCGROUP),
                                       {inside, identity.on_host})));
  timer.finished("namespaces");

  std::vector<int> descriptors{spec_.filter->get()};
  if (cgroup_) descriptors.push_back(cgroup_->folder().get());
  SandboxLayers::Prepared prepared = TRY(layers_.prepare(descriptors.size()));
  for (const Fd& mount : prepared.descriptors) descriptors.push_back(mount.get());
  std::ranges::move(prepared.warnings, std::back_inserter(warnings_));
  config.mounts = std::move(prepared.mounts);
  TRY(add_trust_store(config.mounts));
  for (Mount& file : files_for_limits(spec_.limits.memory, config.cpus)) {
    // The policy may have hidden the folder.
    const Mount* holder = mount_at(config.mounts, file.target);
    if (holder != nullptr && holder->kind != MountKind::mask)
      config.mounts.push_back(std::move(file));
  }
  if (cgroup_) {
    // Runtimes size their heaps and thread pools by what they read here.
    config.mounts.push_back({.target = "/sys/fs/cgroup",
                             .source = cgroup_->path(),
                             .source_id = id_of(TRY(stat_of(cgroup_->folder().get())))});
  }
  timer.finished("layers");

  TRY(send<InitRequest>(init_->control(), std::move(config), descriptors));
  prepare_spare();
  if (spec_.single_use()) TRY(layers_.make_run_note());
  TRY(await_ready());
  timer.finished("init");
  if (debug_logging()) log_debug(cat("sandbox ", number_, " built: ", timer.summary()));
  return {};
}

Result<> Sandbox::apply_limits(InitConfig& config) {
  const Machine& machine = context_.machine;
  const Limits& limits = spec_.limits;
  // The affinity is set under a cgroup too, since `make -j$(nproc)` goes by it.
  const auto count =
      std::min(static_cast<std::size_t>(std::ceil(limits.cpus)), machine.cpus.size());
  const std::size_t first = context_.next_cpu.fetch_add(count);
  for (std::size_t index = 0; index < count; ++index)
    config.cpus.push_back(machine.cpus[(first + index) % machine.cpus.size()]);

  if (machine.cgroups) {
    cgroup_.emplace(TRY(Cgroup::create(cat(machine.cgroups->path, "/sandbox-", number_))));
    not_enforced_ = TRY(cgroup_->apply(
        limits, machine.cgroups->controllers,
        limits.io_bps ? disks_written_by(spec_, context_) : std::set<std::string>{}));
    TRY(machine.identity.chown_to_workload(cgroup_->folder().get(), "cgroup.procs"));
    config.has_cgroup = true;
  } else {
    config.most_tasks = limits.pids + own_tasks(spec_);
    not_enforced_.emplace_back("kernel_memory");
    if (limits.io_bps) not_enforced_.emplace_back("io_bps");
  }
  if (!spec_.write_guard.covers_all()) not_enforced_.emplace_back("deep_protected_paths");
  if (std::ranges::count(not_enforced_, "io_bps") > 0) {
    warnings_.emplace_back(
        "--io-bps is not enforced: it needs a delegated cgroup with the io "
        "controller, and files on a block device; see sandbox-ctl doctor");
  }
  if (!machine.kernel_limits_cpu() && limits.cpus < static_cast<double>(count)) {
    not_enforced_.emplace_back("fractional_cpus");
    warnings_.push_back(cat("--cpus ", limits.cpus, " is enforced as ", count,
                            ": a part of a CPU needs a delegated cgroup; see sandbox-ctl doctor"));
  }
  return {};
}

Result<> Sandbox::await_ready() {
  // Init sends three descriptors for the watchdog and the project's, then its overlays, and then
  // its sockets.
  constexpr std::size_t kFixed = 4;
  auto reply =
      TRY(in_context(receive<InitReply>(init_->control(), Clock::now() + kSetupTimeout), "init"));
  const auto ready = expect<SandboxReady>(std::move(reply.message));
  if (!ready)
    return ready.error().error_number == EPERM ? namespace_failure(ready.error())
                                               : fail(ready.error());
  std::vector<Fd>& descriptors = reply.descriptors;
  if (descriptors.size() < kFixed + ready->sockets) return invalid("init sent too few descriptors");
  if (debug_logging()) log_debug(cat("sandbox ", number_, " init: ", ready->timings));

  const auto take_last = [&](std::size_t count) {
    std::vector<Fd> taken;
    std::ranges::move(std::span(descriptors).last(count), std::back_inserter(taken));
    descriptors.resize(descriptors.size() - count);
    return taken;
  };
  std::vector<Fd> sockets = take_last(ready->sockets);
  if (spec_.network.reaches_anything()) TRY(start_gateway(std::move(sockets)));
  std::vector<Fd> overlays = take_last(descriptors.size() - kFixed);
  layers_.on_mounted(std::move(descriptors[3]), std::move(overlays));
  start_watchdog({init_->pid(), Folder(std::move(descriptors[0])),
                  Folder(std::move(descriptors[1])), std::move(descriptors[2]), own_tasks(spec_)});
  return {};
}

void Sandbox::start_watchdog(MemoryMeter::Sources sources) {
  WatchedSandbox watched{.limits = spec_.limits,
                         .cgroup = cgroup_ ? &*cgroup_ : nullptr,
                         .starts_empty = spec_.single_use() && spec_.home.empty(),
                         .measure = [this] { return layers_.measure_writable(); },
                         .kill_workloads = [this] { signal_tree(std::nullopt, SIGKILL); },
                         .while_paused =
                             [this](const std::function<void()>& action) {
                               const auto paused = pause();
                               action();
                             },
                         .on_sample =
                             [this](std::uint64_t memory, std::uint64_t disk, std::uint64_t tasks,
                                    const Folder& proc) {
                               const Limits& limits = spec_.limits;
                               events_.on_sample({memory, disk, tasks, limits.memory, limits.disk,
                                                  limits.pids, 0, limits.cpus},
                                                 proc);
                             }};
  for (const Mount& mount : spec_.view.mounts) {
    if (mount.kind == MountKind::mask && !mount.text.empty())
      watched.covered.push_back({mount.text, mount.source_id});
  }
  watchdog_.emplace(std::move(watched), std::move(sources), context_.disk_growth, context_.idle);
}

HeldFiles Sandbox::held_project_files() const {
  return files_held_beneath(watchdog_->proc(), spec_.view.project_path);
}

std::vector<std::string> Sandbox::take_warnings() {
  const std::scoped_lock lock(messages_mutex_);
  return std::exchange(warnings_, {});
}

void Sandbox::add_warning(std::string text) {
  const std::scoped_lock lock(messages_mutex_);
  warnings_.push_back(std::move(text));
}

std::vector<std::string> Sandbox::take_link_clues() {
  constexpr std::chrono::minutes kInterval{5};
  std::unique_lock lock(messages_mutex_);
  if (Clock::now() < next_link_search_) return {};
  next_link_search_ = Clock::now() + kInterval;
  lock.unlock();
  return describe_outward_links(spec_.view);
}

void Sandbox::set_stop_reason(std::string reason) {
  const std::scoped_lock lock(messages_mutex_);
  stop_reason_ = std::move(reason);
}

std::string Sandbox::stop_reason() const {
  const std::scoped_lock lock(messages_mutex_);
  return stop_reason_;
}

Result<CommandChannel> Sandbox::prepare(const std::optional<Terminal>& terminal) {
  auto [ours, theirs] = TRY(make_socket_pair());
  // The timeout is needed because a workload can stop the process at the other end.
  const timeval timeout{.tv_sec = 5};
  setsockopt(ours.get(), SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
  const std::uint64_t id = next_command_++;
  TRY(send<InitRequest>(init_->control(), PrepareCommand{id, terminal}, std::array{theirs.get()}));
  return CommandChannel{id, std::move(ours)};
}

void Sandbox::prepare_spare() {
  const std::scoped_lock lock(control_mutex_);
  if (spare_) return;
  if (auto channel = prepare(std::nullopt)) spare_ = std::move(*channel);
}

Result<CommandChannel> Sandbox::open_channel(const std::optional<Terminal>& terminal) {
  const std::scoped_lock lock(control_mutex_);
  if (!terminal || spec_.single_use()) {
    // A spare's socket is readable only if it has failed or was killed.
    auto spare = std::exchange(spare_, std::nullopt);
    if (spare && !terminal && !is_readable(spare->socket.get())) return std::move(*spare);
  }
  return prepare(terminal);
}

void Sandbox::signal_tree(std::optional<std::uint64_t> id, int number) {
  const std::scoped_lock lock(control_mutex_);
  if (!id) spare_.reset();
  best_effort(send<InitRequest>(init_->control(), SignalTree{id, number}));
}

void Sandbox::release_layers() {
  kill();
  running_view_.close();
  changes_->close();
  const std::scoped_lock lock(control_mutex_);
  layers_.release_overlays();
  publications_.clear();
}

Result<> Sandbox::refresh(const SandboxSpec& current, bool is_at_rest) {
  const std::scoped_lock lock(control_mutex_);
  return layers_.refresh(current, is_at_rest);
}

Result<> Sandbox::remount() {
  const std::scoped_lock lock(control_mutex_);
  layers_.note_changed();
  return layers_.refresh(spec_, false);
}

Result<Folder> Sandbox::open_project() {
  const std::scoped_lock lock(control_mutex_);
  return layers_.open_project();
}

Result<Sandbox::Paused> Sandbox::pause() {
  control_mutex_.lock();
  Paused paused(this);
  // A sandbox that has just ended counts as paused.
  if (const auto outcome = set_paused(true);
      !outcome && outcome.error().kind != ErrorKind::disconnected)
    return fail(outcome.error().while_doing("cannot pause the workspace"));
  return paused;
}

void Sandbox::Resume::operator()(Sandbox* sandbox) const {
  // A sandbox that cannot be resumed is killed, so that nothing waits for it for ever.
  if (!sandbox->set_paused(false)) sandbox->kill();
  sandbox->control_mutex_.unlock();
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
