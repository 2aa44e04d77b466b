#include "workspace/layers/baseline.h"

#include <unistd.h>

#include "base/tree/file_time.h"
#include "tests/unit/support.h"

namespace sandboxd {
namespace {

class BaselineTest : public testing::Test {
 public:
  BaselineTest() {
    top.write("source/src/main.c", "original");
    must(Folder::create(top.path("upper")));
    baseline = Baseline::load({top.path("none")}, {.source_time = next_file_time()});
  }

  void start_command() { baseline.command_started = next_file_time(); }
  Folder open(std::string_view name) const { return must(Folder::open(top.path(name))); }
  std::vector<std::string> shadowed() {
    return baseline.scan(open("upper"), open("source")).shadowed;
  }

  TestFolder top;
  Baseline baseline;
};

TEST_F(BaselineTest, AChangeOnOneSideIsNoConflict) {
  top.write("upper/src/main.c", "the agent's");
  top.write("source/src/other.c", "the user's");
  EXPECT_THAT(shadowed(), ElementsAre());
  EXPECT_FALSE(baseline.scan(open("upper"), open("source")).altered);
}

TEST_F(BaselineTest, ALaterChangeOfTheSourceIsAConflictUntilItIsUndone) {
  top.write("upper/src/main.c", "the agent's");
  shadowed();
  top.write("source/src/main.c", "the user's");
  EXPECT_THAT(shadowed(), ElementsAre("src/main.c"));
  top.write("source/src/main.c", "original");
  EXPECT_THAT(shadowed(), ElementsAre());
}

TEST_F(BaselineTest, ChangesOnBothSidesDuringOneCommandAreAConflict) {
  top.write("upper/src/main.c", "the agent's");
  top.write("source/src/main.c", "the user's");
  EXPECT_THAT(shadowed(), ElementsAre("src/main.c"));
}

TEST_F(BaselineTest, AChangeThatTheCommandSawIsNoConflict) {
  top.write("source/src/main.c", "the user's");
  start_command();
  top.write("upper/src/main.c", "the agent's, on top of the user's");
  EXPECT_THAT(shadowed(), ElementsAre());
}

TEST_F(BaselineTest, DeletingOrAddingInTheSourceIsAChangeToo) {
  top.write("upper/src/main.c", "the agent's");
  top.write("upper/src/new.c", "the agent's");
  shadowed();
  ASSERT_EQ(unlink(top.path("source/src/main.c").c_str()), 0);
  top.write("source/src/new.c", "the user's");
  EXPECT_THAT(shadowed(), ElementsAre("src/main.c", "src/new.c"));
}

TEST_F(BaselineTest, AnAppliedFileIsComparedWithWhatWasApplied) {
  top.write("upper/src/main.c", "the agent's");
  shadowed();
  top.write("source/src/main.c", "the agent's");
  must(baseline.note_applied("src/main.c", open("upper/src"), open("source/src"), true));
  EXPECT_THAT(shadowed(), ElementsAre());
  top.write("source/src/main.c", "the user's");
  EXPECT_THAT(shadowed(), ElementsAre("src/main.c"));
}

TEST_F(BaselineTest, SurvivesARestartAndSuspectsEverythingWhenDamaged) {
  const WorkspaceFolder folder{top.path("workspace")};
  const WorkspaceRecord record{.source_time = baseline.command_started};
  top.write("source/src/main.c", "the user's");
  start_command();
  top.write("upper/src/main.c", "the agent's");
  shadowed();
  must(Folder::create(folder.changes()));
  must(baseline.save(folder.baseline()));
  baseline = Baseline::load(folder, record);
  EXPECT_THAT(shadowed(), ElementsAre());

  top.write("workspace/changes/baseline.json", "{");
  baseline = Baseline::load(folder, record);
  EXPECT_THAT(shadowed(), ElementsAre("src/main.c"));
}

}  // namespace
}  // namespace sandboxd
