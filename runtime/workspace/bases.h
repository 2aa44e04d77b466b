#pragma once

#include <string>
#include <vector>

#include "base/error.h"

namespace sandboxd {

// Frozen copies of sources, which clones share. Each is a folder, bases/ID, that never changes once
// it has its record.

struct BaseRecord {
  std::string id;
  std::string source;
  std::vector<std::string> skipped;
  // A whole copy that a later clone may build on.
  bool reusable = false;
  std::uint64_t bytes = 0;
  // Milliseconds since 1970.
  std::int64_t created = 0;
  RECORD(BaseRecord, id, source, skipped, reusable, bytes, created)
};

[[nodiscard]] inline std::string tree_of_base(const std::string& folder) {
  return folder + "/tree";
}

class BaseStore {
 public:
  explicit BaseStore(const std::string& state_folder) : path_(state_folder + "/bases") {}

  // One without a record, the remains of a clone, has nothing but its id.
  [[nodiscard]] std::vector<BaseRecord> list() const;
  // Gives the id of a new, empty folder.
  [[nodiscard]] Result<std::string> reserve() const;
  [[nodiscard]] Result<> save(const BaseRecord& record) const;
  [[nodiscard]] Result<> remove(const std::string& id) const;
  [[nodiscard]] std::string folder_of(const std::string& id) const { return cat(path_, '/', id); }
  [[nodiscard]] std::vector<std::string> trees_of(const std::vector<std::string>& ids) const;

 private:
  std::string path_;
};

}  // namespace sandboxd
