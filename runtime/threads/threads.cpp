#include "threads/threads.h"

#include "telemetry/log.h"

namespace sandboxd {
namespace {

// The task is taken by value, so that all that it holds is released on its own thread.
void run_and_release(Task task) {
  try {
    task();
  } catch (const std::exception& error) {
    log_warning(cat("a task failed: ", error.what()));
  }
}

}  // namespace

Result<> ThreadGroup::start(Task task) {
  const std::scoped_lock lock(mutex_);
  try {
    std::thread([this, task = std::move(task)]() mutable {
      run_and_release(std::move(task));
      const std::scoped_lock finishing(mutex_);
      --running_;
      finished_.notify_all();
    }).detach();
  } catch (const std::system_error& error) {
    return fail(ErrorKind::resource_limit, cat("start a thread: ", error.what()),
                "run less at once");
  }
  ++running_;
  return {};
}

std::size_t ThreadGroup::running() const {
  const std::scoped_lock lock(mutex_);
  return running_;
}

bool ThreadGroup::wait_for_all(Clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  return finished_.wait_until(lock, deadline, [this] { return running_ == 0; });
}

WorkQueue::WorkQueue(unsigned workers) : running_(workers) {
  while (workers_.size() < workers) workers_.emplace_back([this] { work(); });
}

void WorkQueue::post(Task task, Clock::duration delay) {
  {
    const std::scoped_lock lock(mutex_);
    if (running_ == 0) return;
    queue_.emplace(Clock::now() + delay, std::move(task));
  }
  changed_.notify_one();
}

std::size_t WorkQueue::backlog() const {
  const std::scoped_lock lock(mutex_);
  return queue_.size();
}

void WorkQueue::finish() {
  {
    const std::scoped_lock lock(mutex_);
    finishing_ = true;
  }
  changed_.notify_all();
  workers_.clear();
}

void WorkQueue::work() {
  std::unique_lock lock(mutex_);
  while (!queue_.empty() || !finishing_) {
    if (queue_.empty()) {
      changed_.wait(lock);
    } else if (const auto due = queue_.begin()->first; !finishing_ && due > Clock::now()) {
      changed_.wait_until(lock, due);
    } else {
      Task task = std::move(queue_.extract(queue_.begin()).mapped());
      lock.unlock();
      run_and_release(std::move(task));
      lock.lock();
    }
  }
  --running_;
}

}  // namespace sandboxd
