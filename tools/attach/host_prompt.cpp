#include "tools/attach/host_prompt.h"

#include <sys/random.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/files.h"
#include "cli/program.h"
#include "cli/projects.h"
#include "client/client.h"
#include "policy/project_folder.h"

namespace sandboxd {
namespace {

// The workload may have left a sequence open, or hidden text by its colour, its character set, a
// scrolling region or a line that does not wrap. The region's reset moves the cursor, so that is
// saved.
constexpr std::string_view kPlainText =
    "\030\033\\\033[0m\017\033(B\033[?7h\0337\033[r\0338\033[?25h";
constexpr std::string_view kSaveTitle = "\033[22;2t";
constexpr std::string_view kRestoreTitle = "\033[23;2t";
// Neither a change of modes nor of the foreground job comes with a signal.
constexpr Millis kRecheck{200};

}  // namespace

Result<Answered> send_answer(const Locations& locations, const AnswerRequest& request,
                             bool always) {
  Result<Answered> answered = call<Answered>(TRY(connect_to_daemon(locations)), request);
  if (!always || !answered) return answered;
  if (!can_be_project(answered->source, locations.home) || answered->source.empty())
    return invalid("the answer holds only for " + request.id + ", which has no project");
  TRY(store_lasting_answer(locations, answered->source, answered->host, request.allows));
  return answered;
}

Result<HostPrompt> HostPrompt::subscribe(UserTerminal& terminal, bool quiet) {
  Locations locations = TRY(Locations::from_environment());
  Fd events = TRY(connect_to_daemon(locations));
  TRY(call<Event>(events, SubscribeRequest{}));
  return HostPrompt(terminal, quiet, std::move(locations), std::move(events));
}

void HostPrompt::read_event() {
  auto reply = read_message(events_);
  if (!reply || reply->as<Error>() != nullptr) events_.reset();
  const Event* event = reply ? reply->as<Event>() : nullptr;
  if (event == nullptr || event->kind != kHostQuestion || HostQuestion{event->origin}.id() != id_)
    return;
  const std::string& host = event->subject_id;
  if (event->type == EventType::question) {
    waiting_.push_back(host);
    if (terminal_->descriptor() < 0 && !quiet_) print_note(how_to_answer(host));
  } else if (event->type == EventType::answer) {
    if (is_showing() && waiting_.front() == host)
      end_question(event->success ? "\nallowed from elsewhere\n" : "\nnot allowed\n");
    std::erase(waiting_, host);
  }
}

std::string HostPrompt::how_to_answer(const std::string& host) const {
  return cat("the sandbox asks to reach ", host, "; answer with sandbox-ctl allow ", id_, ' ',
             host);
}

Clock::time_point HostPrompt::update() {
  if (is_showing() || terminal_->descriptor() < 0 || (waiting_.empty() && titled_.empty()))
    return kNever;
  const bool can_show =
      !waiting_.empty() && terminal_->in_foreground() && !terminal_->is_full_screen();
  if (can_show || terminal_->screen().is_between_sequences())
    set_title(can_show || waiting_.empty() ? "" : waiting_.front());
  if (can_show) show();
  return Clock::now() + kRecheck;
}

void HostPrompt::set_title(const std::string& host) {
  if (host == titled_) return;
  if (!titled_.empty()) write(kRestoreTitle);
  // The last byte rings the bell.
  if (!host.empty()) write(cat(kSaveTitle, "\033]2;", printable(how_to_answer(host)), "\033\\\a"));
  titled_ = host;
}

void HostPrompt::show() {
  std::uint32_t random = 0;
  if (getrandom(&random, sizeof random, 0) != sizeof random) return;
  code_ = cat(100 + (random % 900));
  // What was typed until now is the command's.
  terminal_->pump();
  terminal_->restore();
  write(cat(kPlainText, "\n\033[Jsandbox-run: the sandbox asks to reach ",
            printable(waiting_.front()), "\nType ", code_, " to allow it, \"", code_,
            " always\" to allow it in this project from now on,", " or just Enter to refuse: "));
}

pollfd HostPrompt::waits_for_keys() const {
  return readable(is_showing() && terminal_->in_foreground() ? terminal_->keyboard() : -1);
}

void HostPrompt::read_answer() {
  if (!is_showing()) return;
  std::array<char, 4 * kKiB> line{};
  const ssize_t count = read(terminal_->keyboard(), line.data(), line.size());
  if (count < 0 && errno == EAGAIN) return;
  const std::string typed =
      lowercase(trim({line.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))}));
  const bool always = typed == code_ + " always";
  const bool allows = always || typed == code_;
  if (!allows && !typed.empty() && typed != "n" && typed != "no")
    return write(cat("Type ", code_, " to allow ", printable(waiting_.front()),
                     ", or just Enter to refuse: "));
  const auto answered = send_answer(locations_, {id_, waiting_.front(), allows}, always);
  end_question(answered ? "" : answered.error().describe() + '\n');
  waiting_.pop_front();
}

void HostPrompt::end_question(std::string_view outcome) {
  // Half an answer must not reach the command.
  tcflush(terminal_->keyboard(), TCIFLUSH);
  write(outcome);
  code_.clear();
}

void HostPrompt::withdraw() {
  if (!is_showing()) return;
  end_question(cat("\nsandbox-run: ", printable(how_to_answer(waiting_.front())), '\n'));
  waiting_.clear();
}

void HostPrompt::close() {
  if (is_showing()) end_question("\n");
  set_title("");
}

void HostPrompt::write(std::string_view text) const {
  best_effort(write_all(terminal_->descriptor(), text));
}

}  // namespace sandboxd
