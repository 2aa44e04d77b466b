#pragma once

#include "workspace/protocol/messages.h"

// Keeps each git checkout of a live workspace consistent: see workspace/checkout.h.

namespace sandboxd {

// Drops the workspace's own copies of a checkout's files unless they contain work, such as a commit
// or a staged change. If they do, makes sure that no part of that checkout follows the host.
Result<CheckoutOwnership> reconcile_checkouts(const CheckoutParams& params);

// Sets skip-worktree on the index entries outside the part of the work tree that the sandbox sees.
// Otherwise git would report them as deleted.
Result<> skip_unshown_entries(const IndexParams& params);

}  // namespace sandboxd
