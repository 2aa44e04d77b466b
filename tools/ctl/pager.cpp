#include "tools/ctl/pager.h"

#include <csignal>
#include <cstdlib>

#include "base/environment.h"
#include "base/files.h"
#include "cli/program.h"

namespace sandboxd {

Pager::Pager(bool is_wanted) {
  if (!is_wanted || isatty(STDOUT_FILENO) == 0 || environment_value("TERM") == "dumb") return;
  std::string command = environment_value("PAGER");
  if (const auto less = programs_on_path("less"); command.empty() && !less.empty())
    command = shell_word(less.front());
  if (command.empty()) return;
  // As git does: colours pass, and a short text needs no key press.
  setenv("LESS", "FRX", 0);
  // NOLINTNEXTLINE(cert-env33-c,bugprone-command-processor): PAGER is the user's own shell command.
  pipe_.reset(popen(command.c_str(), "we"));
  // The pager may be quit early, and it takes Ctrl-C itself.
  for (const int number : {SIGPIPE, SIGINT}) best_effort(std::signal(number, SIG_IGN));
}

void Pager::write(std::string_view text) const {
  if (pipe_) {
    best_effort(write_all(fileno(pipe_.get()), text));
  } else {
    print(text);
  }
}

}  // namespace sandboxd
