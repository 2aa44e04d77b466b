#include "sandbox/change_record.h"

#include <sys/mman.h>

#include <filesystem>

#include "base/tree/file_time.h"
#include "tests/unit/random_edits.h"

namespace sandboxd {

namespace {

class ChangeRecordTest : public testing::Test {
 public:
  ChangeRecordTest() {
    top.write("old/deep/file", "old");
    EXPECT_TRUE(record.since(cursor).is_tree());
  }

  // The mode and content at each path.
  [[nodiscard]] std::map<std::string, std::string> listing() const {
    std::map<std::string, std::string> all;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(top.path()))
      all[relative_to(entry.path().string(), top.path())] = cat(
          static_cast<int>(entry.status().permissions()), read_file(entry.path()).value_or("/"));
    return all;
  }

  TestFolder top;
  SharedInotify inotify;
  ChangeRecord record{inotify, must(Folder::open(top.path()))};
  ChangeRecord::Cursor cursor;
};

TEST_F(ChangeRecordTest, GivesEachReaderOnlyWhatIsNewToIt) {
  EXPECT_TRUE(record.since(cursor).empty());
  ChangeRecord::Cursor other = cursor;
  top.write("old/deep/file", "new");
  const ChangedPaths changed = record.since(cursor);
  EXPECT_TRUE(changed.contains("old/deep/file"));
  EXPECT_FALSE(changed.contains("old/deep/other"));
  EXPECT_TRUE(record.since(cursor).empty());
  EXPECT_TRUE(record.since(other).contains("old/deep/file"));
}

TEST_F(ChangeRecordTest, MissesNoChangeWhileFoldersComeMoveAndGo) {
  RandomEdits edits(7);
  auto before = listing();
  for (int round = 0; round < 3000; ++round) {
    for (int count = 0; count <= round % 6; ++count) edits.make_one(top.path());
    const ChangedPaths changed = record.since(cursor);
    ASSERT_FALSE(changed.is_tree()) << round;
    const auto after = listing();
    std::vector<std::pair<std::string, std::string>> differences;
    std::ranges::set_symmetric_difference(before, after, std::back_inserter(differences));
    for (const auto& [path, state] : differences)
      ASSERT_TRUE(changed.contains(path)) << round << ' ' << path;
    before = after;
  }
}

TEST_F(ChangeRecordTest, AnOverflowMeansEverythingAndThenItGoesOn) {
  const Fd one = must(open_file(top.path("one"), O_WRONLY | O_CREAT));
  const Fd other = must(open_file(top.path("other"), O_WRONLY | O_CREAT));
  for (int count = 0; count < 20'000; ++count)
    must(write_all((count % 2 == 0 ? one : other).get(), "x"));
  top.write("late/file", "");
  EXPECT_TRUE(record.since(cursor).is_tree());
  top.write("late/file", "again");
  const ChangedPaths changed = record.since(cursor);
  EXPECT_TRUE(changed.contains("late/file") && !changed.is_tree());
}

TEST_F(ChangeRecordTest, SeesAWriteThroughAMappingThatStaysOpen) {
  const Fd file = must(open_file(top.path("mapped"), O_RDWR | O_CREAT));
  must(write_all(file.get(), "old"));
  void* memory = mmap(nullptr, 1, PROT_WRITE, MAP_SHARED, file.get(), 0);
  record.since(cursor);
  best_effort(next_file_time());
  *static_cast<char*>(memory) = 'n';
  EXPECT_TRUE(record.since(cursor).contains("mapped"));
  munmap(memory, 1);
}

TEST_F(ChangeRecordTest, OneThatIsClosedNeverKnows) {
  record.close();
  EXPECT_TRUE(record.since(cursor).is_tree());
  EXPECT_TRUE(record.since(cursor).is_tree());
}

}  // namespace

}  // namespace sandboxd
