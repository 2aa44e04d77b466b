#pragma once

#include <string>
#include <vector>

#include "ipc/report.h"
#include "sandbox/protected_search.h"
#include "view/view.h"

namespace sandboxd {

// Where a workload writes straight to the host, no apply holds protected paths back. So those that
// exist are made read-only, and new ones are reported.
class WriteGuard {
 public:
  WriteGuard() = default;
  // Adds its mounts to the view.
  WriteGuard(View& view, const Caller& caller, ProtectedSearches& searches,
             const MountTable& host_mounts);

  [[nodiscard]] bool covers_all() const;
  // Searches again, and tells the report of what is new.
  void add_findings(Report& report) const;

  bool operator==(const WriteGuard& other) const {
    return std::tie(patterns_, git_user_, by_folder_) ==
           std::tie(other.patterns_, other.git_user_, other.by_folder_);
  }

 private:
  std::vector<std::string> patterns_;
  GitUser git_user_;
  std::map<std::string, ProtectedFiles> by_folder_;
  std::map<std::string, std::shared_ptr<ProtectedSearch>> searches_;
};

}  // namespace sandboxd
