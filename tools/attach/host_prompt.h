#pragma once

#include <deque>

#include "ipc/messages.h"
#include "policy/locations.h"
#include "tools/attach/user_terminal.h"

namespace sandboxd {

// Asks the person at the shell about the hosts that an attached command looks up.
//
// While a question shows, the command's output is held and it gets no keys. The answer is a random
// number that only the question shows, so what is typed at a prompt that the command has forged
// allows nothing. A full-screen program's screen is left alone: the person gets a bell and a title.
class HostPrompt {
 public:
  // Call it before the run starts, so that no question is missed.
  static Result<HostPrompt> subscribe(UserTerminal& terminal, bool quiet);

  void set_id(std::string id) { id_ = std::move(id); }
  // Shows the next question, if it can now. Returns when to call it again.
  Clock::time_point update();
  [[nodiscard]] bool is_showing() const { return !code_.empty(); }
  [[nodiscard]] pollfd waits_for_events() const {
    return readable(id_.empty() ? -1 : events_.get());
  }
  [[nodiscard]] pollfd waits_for_keys() const;
  void read_event();
  void read_answer();
  // Leaves what waits unanswered, and gives the terminal back.
  void withdraw();
  // Takes back whatever is showing.
  void close();

 private:
  HostPrompt(UserTerminal& terminal, bool quiet, Locations locations, Fd events)
      : terminal_(&terminal),
        quiet_(quiet),
        locations_(std::move(locations)),
        events_(std::move(events)) {}

  void show();
  void end_question(std::string_view outcome);
  void set_title(const std::string& host);
  void write(std::string_view text) const;
  [[nodiscard]] std::string how_to_answer(const std::string& host) const;

  UserTerminal* terminal_;
  bool quiet_;
  Locations locations_;
  Fd events_;
  std::string id_;
  // The first is the one that shows.
  std::deque<std::string> waiting_;
  std::string code_;
  // The host that the terminal's title names, if any.
  std::string titled_;
};

// Answers for the workspace or run, and with `always` for its project too.
Result<Answered> send_answer(const Locations& locations, const AnswerRequest& request, bool always);

}  // namespace sandboxd
