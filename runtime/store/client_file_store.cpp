#include "store/client_file_store.h"

#include "base/files.h"
#include "base/folder.h"
#include "base/names.h"
#include "store/formats.h"

namespace sandboxd {
namespace {

constexpr std::string_view kClientFileSuffix = ".json";
constexpr std::size_t kLargestClientFile = 16 * kMiB;

}  // namespace

std::string ClientFileStore::path_of(const std::string& id) const {
  return cat(folder_, '/', id, kClientFileSuffix);
}

std::unique_lock<std::mutex> ClientFileStore::lock_and_load() {
  std::unique_lock lock(mutex_);
  if (std::exchange(loaded_, true)) return lock;
  for (std::string& name : Folder::open(folder_).value_or(Folder()).readable_names()) {
    if (!name.ends_with(kClientFileSuffix)) continue;
    name.resize(name.size() - kClientFileSuffix.size());
    tags_by_id_[name] = read(name).value_or(ClientFile{}).tags;
  }
  return lock;
}

std::vector<ClientFile> ClientFileStore::list() {
  const auto lock = lock_and_load();
  std::vector<ClientFile> files;
  files.reserve(tags_by_id_.size());
  for (const auto& [id, tags] : tags_by_id_) files.push_back({.id = id, .tags = tags});
  return files;
}

bool ClientFileStore::has(const std::string& id) {
  const auto lock = lock_and_load();
  return tags_by_id_.contains(id);
}

Result<ClientFile> ClientFileStore::read(const std::string& id) const {
  TRY(check_name(id));
  const std::string path = path_of(id);
  return in_context(from_stored<ClientFile>(TRY(read_file(path, kLargestClientFile))),
                    "cannot read ", path);
}

Result<> ClientFileStore::save(const ClientFile& file, bool is_new) {
  TRY(check_name(file.id));
  const std::string text = to_stored(file);
  if (text.size() > kLargestClientFile)
    return invalid(cat(file.id, " is larger than ", format_size(kLargestClientFile)));
  const std::scoped_lock writing(write_mutex_);
  if (closed_)
    return fail(ErrorKind::not_found, cat("workspace ", file.workspace_id, " has been removed"));
  auto lock = lock_and_load();
  const bool exists = tags_by_id_.contains(file.id);
  if (exists && is_new)
    return fail({ErrorKind::conflict, file.id + " exists already", "try again", EEXIST});
  if (!exists && tags_by_id_.size() >= kMostClientFiles) {
    return fail({ErrorKind::resource_limit,
                 cat(file.workspace_id, " has ", kMostClientFiles, " client files"),
                 "go on in a fork of it, which starts with none", EMLINK});
  }
  lock.unlock();
  TRY(Folder::create(folder_));
  TRY(replace_file(path_of(file.id), text, Durability::survives_power_cut));
  lock.lock();
  tags_by_id_[file.id] = file.tags;
  return {};
}

void ClientFileStore::close() {
  const std::scoped_lock writing(write_mutex_);
  const std::scoped_lock lock(mutex_);
  loaded_ = closed_ = true;
  tags_by_id_.clear();
}

}  // namespace sandboxd
