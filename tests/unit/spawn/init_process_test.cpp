#include "spawn/init_process.h"

#include <sched.h>
#include <unistd.h>

#include <functional>

#include "ipc/channel.h"
#include "ipc/init_messages.h"
#include "tests/unit/support.h"

namespace sandboxd {
namespace {

// What a real init says to a mount whose source was changed after the daemon had checked it.
std::string answer_after(const std::function<void(const TestFolder&)>& change) {
  const TestFolder scratch;
  scratch.write("parent/source/file", "");
  const std::string source = scratch.path("parent/source");
  const FileId checked = id_of(must(stat_of(must(Folder::open(source)).get())));
  change(scratch);
  const UserIds self{geteuid(), getegid()};
  const InitProcess init = must(InitProcess::start(CLONE_NEWNS | CLONE_NEWPID, {self, self}));
  const Fd filter = must(make_sealed_file("filter", ""));
  must(send<InitRequest>(
      init.control(),
      InitConfig{.mounts = {{.target = "/in", .source = source, .source_id = checked}}},
      std::array{filter.get()}));
  return error_of(expect<SandboxReady>(must(receive<InitReply>(init.control())).message));
}

// Guard 5.
TEST(Init, RefusesASourceThatWasSwapped) {
  EXPECT_THAT(answer_after([](const TestFolder& scratch) {
                ASSERT_EQ(rename(scratch.path("parent").c_str(), scratch.path("moved").c_str()), 0);
                scratch.write("parent/source/file", "");
              }),
              HasSubstr("was replaced meanwhile"));
}

TEST(Init, RefusesASourceBehindANewLink) {
  EXPECT_THAT(answer_after([](const TestFolder& scratch) {
                ASSERT_EQ(rename(scratch.path("parent").c_str(), scratch.path("moved").c_str()), 0);
                ASSERT_EQ(symlink("moved", scratch.path("parent").c_str()), 0);
              }),
              HasSubstr("symbolic links"));
}

}  // namespace
}  // namespace sandboxd
