#include "workspace/store.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/folder.h"
#include "base/path.h"
#include "base/remove_tree.h"
#include "wire/stored.h"

namespace sandboxd {
namespace {

constexpr const char* kWorkspaceFile = "workspace.json";

// Entry N turns format N + 1 into the next. It may be cut short and run again.
using Migration = Result<> (*)(const std::string& state_folder);
constexpr std::array<Migration, kStateFormat - 1> kMigrations{};

std::string boot_id() { return read_file("/proc/sys/kernel/random/boot_id").value_or(""); }

}  // namespace

std::vector<SnapshotInfo> WorkspaceFolder::list_snapshots() const {
  constexpr std::string_view kEnding = ".json";
  std::vector<std::pair<std::int64_t, std::string>> found;
  if (const auto folder = Folder::open(snapshots())) {
    for (const std::string& name : folder->readable_names()) {
      const auto status = name.ends_with(kEnding) ? folder->status(name) : std::nullopt;
      if (status)
        found.emplace_back(nanoseconds_of(status->st_mtim),
                           name.substr(0, name.size() - kEnding.size()));
    }
  }
  std::ranges::sort(found);
  std::vector<SnapshotInfo> list;
  list.reserve(found.size());
  for (const auto& [time, name] : found) list.push_back({name, time / 1'000'000});
  return list;
}

Result<> WorkspaceStore::check_format(const std::string& state_folder) {
  const std::string path = join_path(state_folder, "format");
  const auto record = [&](std::uint64_t format) {
    return replace_file(path, cat(format, '\n'), Durability::survives_power_cut);
  };
  const auto text = read_file(path);
  if (!text && text.error().error_number == ENOENT) return record(kStateFormat);
  std::uint64_t format = parse_number<std::uint64_t>(trim(TRY(text))).value_or(0);
  if (format == 0 || format > kStateFormat) {
    return fail(ErrorKind::conflict,
                cat("the state in ", state_folder, " has format '", trim(*text).substr(0, 20),
                    "', and this version reads format ", kStateFormat),
                "upgrade sandboxd, or set SANDBOX_HOME to another folder");
  }
  for (const Migration migrate : std::span(kMigrations).subspan(format - 1)) {
    TRY(migrate(state_folder));
    TRY(record(++format));
  }
  return {};
}

Result<WorkspaceStore::Loaded> WorkspaceStore::load_all() const {
  const Folder folder = TRY(Folder::create(folder_of("").path));
  folder.spread_children();
  Loaded loaded;
  for (const std::string& id : TRY(folder.names())) {
    const auto text = folder.read(join_path(id, kWorkspaceFile));
    if (!text && text.error().error_number == ENOENT) {
      loaded.remains.push_back(folder_of(id).path);
    } else if (auto record = text ? decode_record<WorkspaceRecord>(*text) : fail(text.error())) {
      record->id = id;
      loaded.records.push_back(std::move(*record));
    } else {
      loaded.problems.push_back(record.error().while_doing(
          "cannot read " + join_path(folder_of(id).path, kWorkspaceFile)));
    }
  }
  return loaded;
}

Result<WorkspaceFolder> WorkspaceStore::reserve(const std::string& id) const {
  TRY(check_name(id));
  WorkspaceFolder folder = folder_of(id);
  if (mkdir(folder.path.c_str(), 0700) == 0) return folder;
  if (errno != EEXIST) return fail_errno("create workspace ", id);
  return fail(ErrorKind::conflict, cat("a workspace called '", id, "' exists already"),
              "choose another name, or remove that one");
}

Result<> WorkspaceStore::save(const WorkspaceRecord& record) const {
  return replace_file(join_path(folder_of(record.id).path, kWorkspaceFile), encode_record(record),
                      Durability::survives_power_cut);
}

Result<> WorkspaceStore::remove(const std::string& id) const {
  TRY(remove_tree(join_path(folder_of(id).path, kWorkspaceFile)));
  return remove_tree(folder_of(id).path);
}

WorkspaceFolder WorkspaceStore::folder_of(const std::string& id) const {
  return {join_path(state_folder_ + "/workspaces", id)};
}

Result<> WorkspaceStore::mark_unsynced() {
  const std::scoped_lock lock(mutex_);
  // The mark of a daemon that was killed in this boot stays, with its time.
  if (!marked_ && read_file(mark_path()) != boot_id())
    TRY(replace_file(mark_path(), boot_id(), Durability::survives_power_cut));
  marked_ = true;
  return {};
}

void WorkspaceStore::sync_and_unmark() {
  const std::scoped_lock lock(mutex_);
  const auto folder = Folder::open(state_folder_);
  if (path_exists(mark_path()) && folder && syncfs(folder->get()) == 0) unlink(mark_path().c_str());
  marked_ = false;
}

std::optional<std::int64_t> WorkspaceStore::interrupted_at() const {
  struct stat status{};
  if (stat(mark_path().c_str(), &status) < 0 || read_file(mark_path()) == boot_id())
    return std::nullopt;
  return nanoseconds_of(status.st_mtim) / 1'000'000;
}

}  // namespace sandboxd
