#include "daemon/heartbeat.h"

#include <linux/sockios.h>
#include <sys/ioctl.h>

namespace sandboxd {

namespace {

template <class... Bodies>
bool holds_any_of(const Reply& message) {
  return (std::holds_alternative<Bodies>(message) || ...);
}

}  // namespace

Heartbeat::Sender::Sender(Heartbeat& heartbeat, const Fd& socket)
    : heartbeat_(heartbeat), socket_(socket) {
  const std::scoped_lock lock(heartbeat_.mutex_);
  heartbeat_.senders_.insert(this);
}

Heartbeat::Sender::~Sender() {
  const std::scoped_lock lock(heartbeat_.mutex_);
  heartbeat_.senders_.erase(this);
}

void Heartbeat::Sender::begin_request() {
  const std::scoped_lock lock(mutex_);
  waits_since_ = Clock::now();
}

Result<> Heartbeat::Sender::reply(const Reply& message, std::span<const int> descriptors) {
  const std::scoped_lock lock(mutex_);
  if (!holds_any_of<Notice, Started, Suspended, Output, Event>(message)) waits_since_ = kNever;
  return send<Reply>(socket_, message, descriptors);
}

void Heartbeat::Sender::beat() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  // A client that is not reading gets no more, so its socket never fills up.
  int unread = 0;
  if (lock && waits_since_ < Clock::now() - kHeartbeatInterval &&
      ioctl(socket_.get(), SIOCOUTQ, &unread) == 0 && unread == 0)
    best_effort(send<Reply>(socket_, Alive{}));
}

void Heartbeat::beat() {
  const std::scoped_lock lock(mutex_);
  for (Sender* sender : senders_) sender->beat();
}

}  // namespace sandboxd
