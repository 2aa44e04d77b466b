#pragma once

#include <functional>
#include <mutex>

#include "base/path.h"
#include "store/records.h"

namespace sandboxd {

// The parts of the folder that one apply's undo needs. The worker that applies fills it.
struct UndoFolder {
  std::string path;
  RECORD(UndoFolder, path)

  // Written last. A folder without it is the remains of an apply that changed nothing.
  [[nodiscard]] std::string record() const { return path + "/undo.json"; }
  // An ApplyJournal.
  [[nodiscard]] std::string steps() const { return path + "/steps.json"; }
  // What each step replaced, named by the step's number.
  [[nodiscard]] std::string files() const { return path + "/files"; }
  // A clone's layer of applied files, as it was before.
  [[nodiscard]] std::string applied() const { return path + "/applied"; }
};

// The applies that can be taken back. They outlast their workspaces. Safe from any thread.
class UndoStore {
 public:
  struct Limits {
    Millis retention{};
    std::uint64_t bytes = 0;
  };
  static constexpr std::size_t kMostRecords = 2000;

  UndoStore(const std::string& state_folder, Limits limits);

  [[nodiscard]] const Limits& limits() const { return limits_; }
  [[nodiscard]] UndoFolder folder_of(const std::string& id) const { return {join_path(path_, id)}; }
  // Makes an empty folder, and gives its id. Later ids sort after earlier ones.
  [[nodiscard]] Result<std::string> reserve() const;
  // Lists a reserved folder if it has a record by now, and removes it otherwise.
  void add(const std::string& id);
  void remove(const std::string& id);
  // Removes the oldest until the rest are within the limits.
  void trim();
  // Those that `wanted` accepts. The newest is first.
  [[nodiscard]] std::vector<UndoRecord> list(
      const std::function<bool(const UndoRecord&)>& wanted) const;

 private:
  std::string path_;
  Limits limits_;
  mutable std::mutex mutex_;
  std::map<std::string, UndoRecord> records_;
};

}  // namespace sandboxd
