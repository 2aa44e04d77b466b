#pragma once

#include <string>
#include <vector>

#include "base/record.h"

namespace sandboxd {

// The part of a policy from which the filter is compiled.
struct SeccompPolicy {
  // A profile in Docker's format, and where it came from. Empty means the built-in one.
  std::string profile_text;
  std::string profile_name;
  std::vector<std::string> allow;
  std::vector<std::string> deny;
  // Lists the allowed syscalls in the report. This makes each of those calls much slower.
  bool records_calls = false;
  RECORD(SeccompPolicy, profile_text, profile_name, allow, deny, records_calls)
};

}  // namespace sandboxd
