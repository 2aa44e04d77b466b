#pragma once

#include "workspace/orders.h"

// Keeps each checkout of a live workspace whole: see workspace/checkout.h.

namespace sandboxd {

// Drops the workspace's own files of a checkout unless they hold work, such as a commit or a staged
// change. If they do, it makes sure that no part of that checkout follows the host.
Result<CheckoutKept> settle_checkouts(const CheckoutOrder& order);

// The sandbox shows only a part of the work tree. Without this, git would take the rest for
// deleted.
Result<> skip_unshown_entries(const IndexOrder& order);

}  // namespace sandboxd
