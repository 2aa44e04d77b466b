// Uses a given amount of one resource, and stops there even if no limit stops it.
// Usage: hog KIND AMOUNT [SECONDS_TO_HOLD]

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <string_view>

namespace {

constexpr std::size_t kMiB = 1U << 20U;
constexpr std::size_t kMostAmount = 1024;

using Seconds = std::chrono::duration<double>;

Seconds since(std::chrono::steady_clock::time_point start) {
  return std::chrono::steady_clock::now() - start;
}

void require(bool holds, const char* what) {
  if (holds) return;
  std::perror(what);
  std::exit(1);
}

void touch(void* memory, std::size_t megabytes) {
  require(memory != MAP_FAILED, "map");
  std::memset(memory, 1, megabytes * kMiB);
}

void* map(std::size_t megabytes, int sharing) {
  return mmap(nullptr, megabytes * kMiB, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
}

// Prints the seconds that it took.
void fill(int file, std::size_t megabytes) {
  void* block = map(1, MAP_PRIVATE);
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t done = 0; done < megabytes; ++done) {
    require(write(file, block, kMiB) == kMiB, "write");
  }
  std::printf("%f\n", since(start).count());
}

// Prints how many children it got.
void fork_children(std::size_t most) {
  std::size_t children = 0;
  for (pid_t child = 0; children < most && (child = fork()) >= 0; ++children) {
    if (child == 0) _exit(static_cast<int>(sleep(20)));
  }
  std::printf("%zu\n", children);
}

// Prints the share of one CPU that it got.
void spin(std::size_t seconds) {
  const auto start = std::chrono::steady_clock::now();
  const std::clock_t before = std::clock();
  while (since(start) < Seconds(static_cast<double>(seconds))) {
  }
  const double used = static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC;
  std::printf("%f\n", used / since(start).count());
}

// Asks for every CPU, and prints how many it got.
void widen_affinity() {
  cpu_set_t cpus;
  std::memset(&cpus, 0xff, sizeof cpus);
  sched_setaffinity(0, sizeof cpus, &cpus);
  sched_getaffinity(0, sizeof cpus, &cpus);
  std::printf("%d\n", CPU_COUNT(&cpus));
}

}  // namespace

int main(int count, char** words) {
  if (count < 3) return 2;
  const std::string_view kind = words[1];
  const std::size_t amount = std::min(std::strtoul(words[2], nullptr, 10), kMostAmount);
  if (kind == "private" || kind == "shared") {
    touch(map(amount, kind == "shared" ? MAP_SHARED : MAP_PRIVATE), amount);
  } else if (kind == "sysv") {
    void* segment = shmat(shmget(IPC_PRIVATE, amount * kMiB, 0600), nullptr, 0);
    touch(segment, amount);
    shmdt(segment);
  } else if (kind == "memfd") {
    fill(memfd_create("hog", 0), amount);
  } else if (kind == "tmp") {
    fill(creat("/tmp/hog", 0600), amount);
  } else if (kind == "unlinked") {
    const int file = creat("hog", 0600);
    unlink("hog");
    fill(file, amount);
  } else if (kind == "direct") {
    fill(open("hog", O_WRONLY | O_CREAT | O_DIRECT, 0600), amount);
  } else if (kind == "forks") {
    fork_children(amount);
  } else if (kind == "cpu") {
    spin(amount);
  } else if (kind == "affinity") {
    widen_affinity();
  } else {
    return 2;
  }
  require(std::fflush(stdout) == 0, "flush");
  if (count > 3) sleep(static_cast<unsigned>(std::min(std::strtoul(words[3], nullptr, 10), 60UL)));
}
