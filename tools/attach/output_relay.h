#pragma once

#include "base/fd.h"

namespace sandboxd {

// Carries one of the workload's output streams to ours, at the pace of whoever reads it.
class OutputRelay {
 public:
  OutputRelay(Fd source, int destination);

  [[nodiscard]] pollfd waits_for() const;
  // False if nothing could move.
  bool pump();
  // Passes on all that is left, once the workload has gone.
  void drain();
  // A write failed for another reason than the reader's leaving.
  [[nodiscard]] int lost_to() const { return error_number_; }

 private:
  bool splice_some();
  bool copy_some();
  bool give_up();

  Fd source_;
  int destination_;
  mode_t destination_type_ = 0;
  bool blocked_ = false;
  std::string pending_;
  int error_number_ = 0;
};

}  // namespace sandboxd
