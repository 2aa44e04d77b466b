#pragma once

#include "base/fd.h"
#include "tools/attach/screen_state.h"

namespace sandboxd {

// Carries one of the workload's output streams to ours, at the pace of whoever reads it.
class OutputRelay {
 public:
  // `screen` is told all that is written, if the destination is the terminal.
  OutputRelay(Fd source, int destination, ScreenState* screen = nullptr);

  [[nodiscard]] pollfd waits_for() const;
  // Returns false if no data could be moved.
  bool pump();
  // Writes all remaining output. Call it once the workload has exited.
  void drain();
  // -1 once the output has ended.
  [[nodiscard]] int our_end() const { return source_.get(); }
  // The errno of a failed write, or 0. A reader that closed its end does not count as a failure.
  [[nodiscard]] int write_errno() const { return error_number_; }

 private:
  bool splice_some();
  bool copy_some();
  bool give_up();

  Fd source_;
  int destination_;
  ScreenState* screen_;
  mode_t destination_type_ = 0;
  bool blocked_ = false;
  std::string pending_;
  int error_number_ = 0;
};

}  // namespace sandboxd
