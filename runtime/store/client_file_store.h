#pragma once

#include <map>
#include <mutex>

#include "base/error.h"
#include "model/client_file.h"

namespace sandboxd {

// One workspace's client files. Safe from any thread.
class ClientFileStore {
 public:
  explicit ClientFileStore(std::string folder) : folder_(std::move(folder)) {}

  // Each has only its id and its tags.
  [[nodiscard]] std::vector<ClientFile> list();
  [[nodiscard]] bool has(const std::string& id);
  [[nodiscard]] Result<ClientFile> read(const std::string& id) const;
  // With `is_new`, the error's number is EEXIST if the file exists, and EMLINK if there are
  // kMostClientFiles already.
  Result<> save(const ClientFile& file, bool is_new);
  // Refuses later saves, since the workspace is being removed and another may get its folder's
  // name.
  void close();

 private:
  std::unique_lock<std::mutex> lock_and_load();
  [[nodiscard]] std::string path_of(const std::string& id) const;

  const std::string folder_;
  // Held across a write to the disk. Readers never take it.
  std::mutex write_mutex_;
  bool closed_ = false;
  std::mutex mutex_;
  bool loaded_ = false;
  std::map<std::string, std::vector<std::string>> tags_by_id_;
};

}  // namespace sandboxd
