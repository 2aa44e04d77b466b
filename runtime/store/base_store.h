#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "store/records.h"

namespace sandboxd {

// Frozen copies of sources, which clones share. Each is a folder, bases/ID, that never changes once
// it has its record.

[[nodiscard]] inline std::string tree_of_base(const std::string& folder) {
  return folder + "/tree";
}

class BaseStore {
 public:
  explicit BaseStore(const std::string& state_folder) : path_(state_folder + "/bases") {}

  // A copy that was cut short has no record, and is listed with nothing but its id.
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
