#pragma once

#include <list>

#include "daemon/checkout_copies.h"
#include "daemon/host.h"
#include "daemon/write_guard.h"
#include "spawn/view_cache.h"
#include "workspace/source_survey.h"
#include "workspace/stand_ins.h"

namespace sandboxd {

// All that decides what a sandbox is. One that was built ahead serves a caller only if the spec
// that it was built from equals the one planned now.
struct SandboxSpec {
  View view;
  // Without the times, which belong to a command.
  Limits limits;
  std::shared_ptr<const Fd> filter;
  NetworkPolicy network;
  std::shared_ptr<const ImageTree> image;
  bool as_root = false;
  StandIns stand_ins;
  std::shared_ptr<SourceSurvey> survey;
  std::uint64_t mount_generation = 0;
  std::shared_ptr<const CheckoutCopy> checkout;
  WriteGuard write_guard;
  // The folder of a workspace's upper layers. Without one, the sandbox runs one command on scratch
  // ones.
  std::string changes;
  // The host folder that a workspace sees as kDataFolder.
  std::string data;
  bool operator==(const SandboxSpec&) const = default;

  [[nodiscard]] bool single_use() const { return changes.empty(); }
  // A file time. A sandbox that is built or refreshed from now on shows each older change.
  [[nodiscard]] std::int64_t source_time() const;
};

class SandboxPlanner {
 public:
  explicit SandboxPlanner(Host& host) : host_(host), checkouts_(host) {}

  Result<SandboxSpec> plan(const Caller& caller, ProjectView project, std::string changes = {});

 private:
  struct Surveyed {
    std::string source;
    FileId id;
    std::vector<std::string> skipped;
    std::shared_ptr<SourceSurvey> survey;
  };

  Result<SystemView> plan_system(const Caller& caller, SandboxSpec& spec);
  // Gives whether the overlay may have a lower directory.
  bool plan_stand_ins(SandboxSpec& spec, const MountTable& mounts);
  std::shared_ptr<SourceSurvey> survey_of(const Mount& project,
                                          const std::vector<std::string>& skipped);
  void finish_in_background(std::weak_ptr<SourceSurvey> survey);

  Host& host_;
  CheckoutCopies checkouts_;
  ViewCache views_;
  std::mutex mutex_;
  // The most recently used is first.
  std::list<Surveyed> surveys_;
};

// The whole environment of a command that starts in `folder`.
[[nodiscard]] std::vector<std::string> command_environment(const Caller& caller, const View& view,
                                                           const Identity& identity,
                                                           const std::string& folder);

}  // namespace sandboxd
