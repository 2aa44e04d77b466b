#pragma once

#include "workspace/protocol/messages.h"

namespace sandboxd {

// Removes from a live workspace's upper layer the entries that are not real changes, such as files
// that were applied or only touched. Those paths then follow the source again. No command may run
// meanwhile.
Result<> prune(const LayerStack& stack);

}  // namespace sandboxd
