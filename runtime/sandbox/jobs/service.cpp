#include "sandbox/jobs/service.h"

#include <sys/socket.h>
#include <unistd.h>

#include <csignal>

#include "base/chunk.h"
#include "ipc/frame.h"
#include "ipc/record_codec.h"

namespace sandboxd {
namespace {

constexpr std::size_t kLargestGreeting = 160 * kKiB;
constexpr std::size_t kMostServices = 8;
constexpr std::chrono::seconds kTimeToSave{20};
// A busy service is interrupted first, and may ignore that.
constexpr std::chrono::seconds kTimeToSaveIfBusy{5};

// Packets keep their bounds, so junk from the other end cannot corrupt the next message.
Result<std::pair<Fd, Fd>> make_packet_sockets() {
  std::array<int, 2> ends{};
  TRY(check(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), "create sockets"));
  std::pair sockets{Fd(ends[0]), Fd(ends[1])};
  TRY(set_nonblocking(sockets.first.get()));
  return sockets;
}

// The service's command, and the answering of its questions about the workspace.
class ServiceProcess : public Runnable {
 public:
  ServiceProcess(std::unique_ptr<Execution> execution, Fd questions,
                 std::shared_ptr<FileChanges> changes)
      : execution_(std::move(execution)),
        questions_(std::move(questions)),
        changes_(std::move(changes)) {}

  void wait(std::span<pollfd> others, Clock::time_point deadline) override {
    std::vector<pollfd> events(others.begin(), others.end());
    events.push_back(readable(questions_.get()));
    execution_->wait(events, deadline);
    std::ranges::copy(std::span(events).first(others.size()), others.begin());
    if (events.back().revents != 0) answer_question();
  }
  void forward(const ForwardSignal& signal) override { execution_->forward(signal); }
  void cancel() override { execution_->cancel(); }
  [[nodiscard]] const std::optional<Result<Report>>& outcome() const override {
    return execution_->outcome();
  }
  [[nodiscard]] bool over() const override { return execution_->over(); }

 private:
  void answer_question() {
    constexpr std::string_view kIsAddition = "added ";
    const std::span<char> buffer = chunk_buffer();
    const ssize_t size = read(questions_.get(), buffer.data(), buffer.size());
    if (size <= 0) {
      questions_.reset();
      return;
    }
    const std::string question(buffer.data(), static_cast<std::size_t>(size));
    if (question == "changes") {
      best_effort(send_frame(questions_, encode_record(changes_->scan()), {}));
    } else if (question.starts_with(kIsAddition)) {
      best_effort(send_frame(
          questions_, changes_->is_addition(question.substr(kIsAddition.size())) ? "yes" : "no",
          {}));
    }
  }

  std::unique_ptr<Execution> execution_;
  Fd questions_;
  std::shared_ptr<FileChanges> changes_;
};

}  // namespace

Result<std::shared_ptr<Service>> Service::start(Setting setting, const std::string& name,
                                                const ServiceStart& start) {
  if (start.greeting.size() > kLargestGreeting) return invalid("a service's greeting is too long");
  auto service = std::make_shared<Service>();
  service->changes_ = std::make_shared<FileChanges>(std::move(setting.places), start,
                                                    setting.sandbox->context().inotify);
  service->caller_ = setting.caller;
  std::pair<Fd, Fd> control = TRY(make_packet_sockets());
  std::pair<Fd, Fd> questions = TRY(make_packet_sockets());
  TRY(send_frame(control.first, start.greeting, {}));
  TRY(send_frame(control.first, "questions", std::array{questions.second.get()}));
  Pipe denials = TRY(make_pipe());
  TRY(set_nonblocking(denials.reader.get()));
  TRY(set_nonblocking(denials.writer.get()));

  const auto launch = [&](CommandSpec command) -> Result<std::unique_ptr<Runnable>> {
    command.socket_for_input = std::move(control.second);
    command.denial_log = std::move(denials.writer);
    return std::make_unique<ServiceProcess>(
        TRY(Execution::start({.sandbox = setting.sandbox}, setting.caller, std::move(command))),
        std::move(questions.first), service->changes_);
  };
  JobSpec spec{.id = Job::new_id(true),
               .workspace_id = setting.workspace_id,
               .owner = setting.owner,
               .label = name,
               .command = {.command = start.command},
               .buffered = JobOptions{}};
  service->job_ = TRY(Job::start(std::move(spec), launch));
  service->control_ = std::move(control.first);
  service->denials_ = std::move(denials.reader);
  return service;
}

Result<> Service::queue_call(const std::string& token, std::span<const int> descriptors) const {
  auto sent = send_frame(control_, token, descriptors);
  // If the service has gone, the call learns why from its job.
  if (sent || sent.error().kind == ErrorKind::disconnected) return {};
  return fail(ErrorKind::resource_limit, "too many calls are waiting for their turn",
              cat("wait for them, or stop ", job_->id()));
}

std::vector<Denial> Service::take_denials() const {
  std::vector<Denial> denials;
  std::array<LoggedDenial, 256> entries;  // NOLINT(*-member-init): filled by the read
  // A pipe holds no more than this, and a thread may go on filling it.
  for (std::size_t taken = 0; taken < kChunkSize; taken += sizeof entries) {
    const ssize_t size = read(denials_.get(), entries.data(), sizeof entries);
    if (size <= 0) break;
    for (const LoggedDenial& entry :
         std::span(entries).first(static_cast<std::size_t>(size) / sizeof(LoggedDenial))) {
      auto known = std::ranges::find(denials, entry.syscall, &Denial::syscall);
      if (known == denials.end())
        known = denials.insert(known, {entry.syscall, entry.foreign_architecture != 0, entry.answer,
                                       0, entry.by_fixed_rule != 0, entry.first_argument});
      ++known->count;
    }
  }
  return denials;
}

Clock::time_point Service::request_exit() {
  shutdown(control_.get(), SHUT_WR);
  // It is interrupted even if none of our calls runs, since it may have callers within the sandbox.
  job_->signal({.number = SIGINT, .to_group = true});
  return Clock::now() + (calls_in_flight == 0 ? kTimeToSave : kTimeToSaveIfBusy);
}

Result<std::shared_ptr<Service>> ServiceTable::find_or_start(const std::string& name,
                                                             const Caller* caller, bool restart,
                                                             const Start& start) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = services_.find(name);
      found != services_.end() && !found->second->job()->ended()) {
    Service& service = *found->second;
    if (!restart && (caller == nullptr || service.has_environment_of(*caller)))
      return found->second;
    if (!start) return nullptr;
    if (!restart && service.calls_in_flight > 0)
      return fail(ErrorKind::conflict,
                  cat(service.job()->id(), " is busy for a caller with another environment"),
                  "wait for it, or stop it");
    if (!restart) wait_readable(service.job()->end_event().get(), service.request_exit());
    service.job()->cancel();
    wait_readable(service.job()->end_event().get());
  }
  std::erase_if(services_, [](const auto& entry) { return entry.second->job()->ended(); });
  if (!start) return nullptr;
  if (services_.size() >= kMostServices)
    return fail(ErrorKind::resource_limit, cat("the workspace runs ", kMostServices, " kernels"),
                "end one of them");
  std::shared_ptr<Service> service = TRY(start());
  return services_[name] = std::move(service);
}

bool ServiceTable::any_running() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(services_,
                             [](const auto& entry) { return !entry.second->job()->ended(); });
}

ServiceTable::Exits ServiceTable::shut_down() {
  const std::scoped_lock lock(mutex_);
  return shut_down_locked(kNever);
}

ServiceTable::Exits ServiceTable::shut_down_by(Clock::time_point latest) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  return lock ? shut_down_locked(latest) : Exits{};
}

ServiceTable::Exits ServiceTable::shut_down_locked(Clock::time_point latest) {
  Exits exits;
  for (const auto& [name, service] : std::exchange(services_, {}))
    exits.jobs.emplace_back(service->job(), std::min(service->request_exit(), latest));
  return exits;
}

void ServiceTable::Exits::wait() const {
  for (const auto& [job, deadline] : jobs) wait_readable(job->end_event().get(), deadline);
}

}  // namespace sandboxd
