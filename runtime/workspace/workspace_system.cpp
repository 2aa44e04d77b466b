#include "workspace/workspace_system.h"

namespace sandboxd {
namespace {

Result<SpecBuilder::Image> find_image(ImageStore& images, const std::string& name) {
  const ImageTree tree = TRY(images.use(name));
  return SpecBuilder::Image{
      {tree.path, false, kSystemLayers + tree.info.digest, tree.info.environment}, tree.lease};
}

}  // namespace

WorkspaceSystem::WorkspaceSystem(SandboxContext& sandboxes, Store& store, Fd worker_lock,
                                 const Config& config)
    : workers(sandboxes.machine.identity, std::move(worker_lock), sandboxes.scheduler,
              std::min<std::size_t>(config.pool_size, 3)),
      layers(sandboxes.machine.locations, sandboxes.mounts, sandboxes.hidden, store),
      checkouts(sandboxes.scratch, workers),
      specs(sandboxes,
            {[&store](const std::string& name) { return find_image(store.images, name); },
             [this](const ProjectView& project) { return checkouts.get(project); }}),
      context{sandboxes, specs, store, workers, layers},
      table(context),
      clones(store.bases, workers),
      collector(table, clones, store, config.max_total_disk),
      factory(context, table, clones, collector),
      first_runs(context, table, collector),
      changes(sandboxes.scheduler, sandboxes.telemetry.events),
      following(sandboxes.scheduler),
      undoer(store.undo, table, factory, collector) {}

}  // namespace sandboxd
