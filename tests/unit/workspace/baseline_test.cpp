#include "workspace/layers/baseline.h"

#include <unistd.h>

#include "base/tree/file_time.h"
#include "sandbox/change_record.h"
#include "store/formats.h"
#include "tests/unit/random_edits.h"
#include "tests/unit/support.h"

namespace sandboxd {
namespace {

// As the follower takes the source's edits.
void add_as_trees(ChangedPaths& all, const ChangedPaths& more, const std::string& path) {
  if (more.is_tree() || (more.empty() && !path.empty())) all.add(path);
  for (const std::string& name : more.names())
    add_as_trees(all, more.in(name), join_path(path, name));
}

class BaselineTest : public testing::Test {
 public:
  BaselineTest() {
    top.write("source/src/main.c", "original");
    must(Folder::create(top.path("upper")));
    baseline = Baseline::load({top.path("none")}, {.source_time = next_file_time()});
  }

  void start_command() { baseline.command_started = next_file_time(); }
  Folder open(std::string_view name) const { return must(Folder::open(top.path(name))); }
  std::set<std::string> shadowed() { return baseline.scan(open("upper"), open("source")).shadowed; }

  TestFolder top;
  Baseline baseline;
};

TEST_F(BaselineTest, AChangeOnOneSideIsNoConflict) {
  top.write("upper/src/main.c", "the agent's");
  top.write("source/src/other.c", "the user's");
  EXPECT_THAT(shadowed(), ElementsAre());
  EXPECT_FALSE(baseline.scan(open("upper"), open("source")).altered);
}

TEST_F(BaselineTest, ScanningWhatHasChangedGivesTheSameAsScanningAll) {
  SharedInotify inotify;
  ChangeRecord record(inotify, open(""));
  ChangeRecord::Cursor cursor;
  Baseline partial = baseline;
  Baseline::Scan found;
  RandomEdits edits(1);
  for (int round = 0; round < 2000; ++round) {
    if (round % 3 == 0) partial.command_started = baseline.command_started = coarse_file_time();
    for (int count = 0; count <= round % 3; ++count)
      edits.make_one(top.path((round + count) % 2 == 0 ? "upper" : "source"));
    const ChangedPaths recorded = record.since(cursor);
    ChangedPaths changed = recorded.in("upper");
    add_as_trees(changed, recorded.in("source"), "");
    found = partial.scan(open("upper"), open("source"), {.changed = changed, .earlier = found});
    const Baseline::Scan whole = baseline.scan(open("upper"), open("source"));
    ASSERT_EQ(found.behind, whole.behind) << round;
    // These two only save reading a file again.
    for (Baseline* one : {&partial, &baseline}) {
      for (auto& [path, note] : one->notes) std::tie(note.changed, note.inode) = std::tuple(0, 0);
    }
    ASSERT_EQ(to_stored<BaselineRecord>(partial), to_stored<BaselineRecord>(baseline)) << round;
  }
}

TEST_F(BaselineTest, ALargeOneIsAppendedToAndSurvivesALineThatIsCutShort) {
  const WorkspaceFolder folder{top.path("workspace")};
  must(Folder::create(folder.changes()));
  const auto stored = [&] { return must(read_file(folder.baseline())); };
  const auto loaded = [&] { return to_stored<BaselineRecord>(Baseline::load(folder, {})); };
  for (int number = 0; number < 300; ++number) top.write(cat("upper/", number), "");
  shadowed();
  must(baseline.save_changes(folder.baseline()));
  const std::string first = stored();
  must(remove_tree(top.path("upper/7")));
  top.write("upper/src/main.c", "the agent's");
  start_command();
  shadowed();
  must(baseline.save_changes(folder.baseline()));
  EXPECT_THAT(stored(), testing::StartsWith(first));
  EXPECT_LT(stored().size(), first.size() + 500);
  EXPECT_EQ(loaded(), to_stored<BaselineRecord>(baseline));
  top.write("workspace/changes/baseline.json", stored().substr(0, stored().size() - 9));
  EXPECT_EQ(loaded(), first);
  must(baseline.save_changes(folder.baseline()));
  EXPECT_EQ(stored(), to_stored<BaselineRecord>(baseline));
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
