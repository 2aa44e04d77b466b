#pragma once

#include "sandbox/context.h"
#include "sandbox/spec.h"
#include "spawn/filter_cache.h"
#include "view/view_cache.h"

namespace sandboxd {

// Works out the sandbox that a caller would get now. Safe from any thread.
class SpecBuilder {
 public:
  struct Image {
    SystemView system;
    Lease lease;
  };
  // Where the parts come from that this layer does not store itself.
  struct Sources {
    std::function<Result<Image>(const std::string& name)> image;
    // Null if the project needs none.
    std::function<Result<std::shared_ptr<const LayerTemplate>>(const ProjectView&)> checkout;
  };

  SpecBuilder(SandboxContext& context, Sources sources)
      : context_(context), sources_(std::move(sources)) {}

  // `changes` is SandboxSpec::changes.
  Result<SandboxSpec> build(const Caller& caller, ProjectView project, std::string changes = {});

 private:
  struct WatchedSource {
    std::string source;
    FileId id;
    std::vector<std::string> skipped;
    std::shared_ptr<SourceWatcher> watcher;
  };

  Result<SystemView> find_system(const Caller& caller, SandboxSpec& spec) const;
  // Returns whether the source may have folders in it.
  bool find_copied_paths(SandboxSpec& spec, const MountTable& mounts);
  std::shared_ptr<SourceWatcher> watcher_of(const Mount& project,
                                            const std::vector<std::string>& skipped);
  void finish_in_background(std::weak_ptr<SourceWatcher> watcher);

  SandboxContext& context_;
  Sources sources_;
  ViewCache views_;
  FilterCache filters_;
  ProtectedSearches searches_{context_.inotify};
  std::mutex mutex_;
  // The most recently used is first.
  std::list<WatchedSource> watched_;
};

}  // namespace sandboxd
