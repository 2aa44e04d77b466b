#include "store/store.h"

#include "store/client_file_store.h"
#include "tests/unit/support.h"

namespace sandboxd {
namespace {

TEST(StateFolder, IsUpgradedAndANewerOneIsLeftAlone) {
  const TestFolder state;
  state.write("format", "1\n");
  must(upgrade_state_folder(state.path()));
  EXPECT_EQ(must(read_file(state.path("format"))), "2\n");
  state.write("format", "3\n");
  EXPECT_THAT(error_of(upgrade_state_folder(state.path())), HasSubstr("upgrade sandboxd"));
  EXPECT_EQ(must(read_file(state.path("format"))), "3\n");
}

TEST(WorkspaceStore, AFolderBecomesAWorkspaceOnlyWithItsRecord) {
  const TestFolder state;
  const WorkspaceStore store(state.path());
  must(store.load_all());
  const WorkspaceRecord record{.id = "whole", .source = "/project", .created = 1};
  must(store.reserve("whole"));
  must(store.save(record));
  const WorkspaceFolder cut_short = must(store.reserve("cut"));
  EXPECT_FALSE(store.reserve("whole"));

  const WorkspaceStore::Loaded loaded = must(store.load_all());
  EXPECT_THAT(loaded.records, ElementsAre(record));
  EXPECT_THAT(loaded.remains, ElementsAre(cut_short.path));
}

TEST(WorkspaceStore, ADamagedRecordKeepsItsFiles) {
  const TestFolder state;
  const WorkspaceStore store(state.path());
  must(store.load_all());
  must(store.reserve("ws"));
  state.write("workspaces/ws/changes/project/work", "a day's");
  state.write("workspaces/ws/workspace.json", "{");

  const WorkspaceStore::Loaded loaded = must(store.load_all());
  ASSERT_EQ(loaded.records.size(), 1);
  EXPECT_TRUE(loaded.records[0].is_damaged());
  EXPECT_TRUE(loaded.problems.contains("ws"));
  EXPECT_TRUE(loaded.remains.empty());
}

TEST(ClientFileStore, KeepsContentAndTagsForTheNextDaemon) {
  const TestFolder state;
  const ClientFile file{
      .id = "one", .workspace_id = "ws", .content = "\xff text", .tags = {"open"}};
  must(ClientFileStore(state.path("files")).save(file, true));

  ClientFileStore store(state.path("files"));
  EXPECT_THAT(store.list(), ElementsAre(ClientFile{.id = "one", .tags = {"open"}}));
  EXPECT_EQ(must(store.read("one")), file);
  EXPECT_THAT(error_of(store.save(file, true)), HasSubstr("exists already"));
  EXPECT_FALSE(store.save({.id = "../out"}, true));
  store.close();
  EXPECT_THAT(error_of(store.save(file, false)), HasSubstr("has been removed"));
}

}  // namespace
}  // namespace sandboxd
