#pragma once

#include "base/fd.h"

namespace sandboxd {

// Feeds our standard input to the workload through a pipe of its own. What the workload does not
// read stays for the next reader, so `while read name; do sandbox-run ...; done` works.
class InputRelay {
 public:
  // Keeps the pipe's read end open too, to measure how much is unread.
  explicit InputRelay(Pipe pipe);

  [[nodiscard]] int workload_end() const { return pipe_.reader.get(); }
  [[nodiscard]] pollfd waits_for() const;
  void pump();
  // The last step. It closes our read end.
  void give_back_unread();
  // -1 once the input has ended.
  [[nodiscard]] int our_end() const { return pipe_.writer.get(); }

 private:
  void lend();
  void take_lent(std::size_t count);
  void copy();

  Pipe pipe_;
  bool seekable_ = false;
  // A pipe cannot be rewound. So at first its bytes are only duplicated with tee(2) ("lent"), a
  // page at a time, and are consumed once the workload has read them.
  bool lending_ = false;
  std::size_t lent_ = 0;
  std::size_t taken_ = 0;
  std::string pending_;
};

}  // namespace sandboxd
