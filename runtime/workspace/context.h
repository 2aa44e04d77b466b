#pragma once

#include "sandbox/spec_builder.h"
#include "workspace/layer_resolver.h"
#include "workspace/worker_launcher.h"

namespace sandboxd {

// What all workspaces of one daemon share. Each part is safe from any thread.
struct WorkspaceContext {
  SandboxContext& sandboxes;
  SpecBuilder& specs;
  Store& store;
  const WorkerLauncher& workers;
  const LayerResolver& layers;
};

}  // namespace sandboxd
