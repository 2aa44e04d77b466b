#pragma once

#include <map>
#include <mutex>
#include <string>

#include "base/lease.h"

namespace sandboxd {

// A session is all the connections of one client. It lasts for as long as any of them is open.
class Sessions {
 public:
  Lease join(const std::string& name) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(sessions_, [](const auto& entry) { return !entry.second.is_held(); });
    Lease session = sessions_[name].share();
    if (!session) session = Lease::create();
    sessions_[name] = Lease::Observer(session);
    return session;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, Lease::Observer> sessions_;
};

}  // namespace sandboxd
