#include <fcntl.h>
#include <unistd.h>

#include "base/process/capabilities.h"
#include "base/process/landlock.h"
#include "base/tree/tree_usage.h"
#include "tests/unit/support.h"

namespace sandboxd {
namespace {

TEST(Path, ContainmentGoesByWholeNames) {
  EXPECT_TRUE(is_within("/a/b", "/a"));
  EXPECT_TRUE(is_within("/a", "/"));
  EXPECT_FALSE(is_within("/ab", "/a"));
  EXPECT_EQ(absolute_path("../../../x//./y/", "/a/b"), "/x/y");
}

TEST(Folder, APathNeitherLeavesNorFollowsALink) {
  const TestFolder scratch;
  scratch.write("top/real/file", "x");
  scratch.write("outside", "x");
  ASSERT_EQ(symlink("real", scratch.path("top/link").c_str()), 0);
  const Folder top = must(Folder::open(scratch.path("top")));
  EXPECT_EQ(must(top.read("real/file")), "x");
  EXPECT_FALSE(top.read("link/file"));
  EXPECT_FALSE(top.read("../outside"));
  EXPECT_FALSE(top.read(scratch.path("outside")));
}

TEST(RemoveTree, TakesDeepAndLockedTreesButNotWhatTheyLinkTo) {
  const TestFolder scratch;
  scratch.write("kept/file", "x");
  Folder level = must(Folder::create(scratch.path("tree")));
  for (int depth = 0; depth < 3000; ++depth) {
    must(level.make_folder("d", 0700));
    level = must(level.open_folder("d"));
  }
  ASSERT_EQ(symlinkat(scratch.path("kept").c_str(), level.get(), "link"), 0);
  ASSERT_EQ(fchmod(level.get(), 0), 0);
  EXPECT_TRUE(measure_tree(must(Folder::open(scratch.path("tree")))).too_deep);
  must(remove_tree(scratch.path("tree")));
  EXPECT_FALSE(path_exists(scratch.path("tree")));
  EXPECT_TRUE(path_exists(scratch.path("kept/file")));
}

// Guard 6: the wall around sandbox-mcp, without its filter.
TEST(LandlockDeathTest, OnlyGrantedFoldersRemain) {
  const TestFolder scratch;
  scratch.write("granted/file", "x");
  scratch.write("other", "x");
  const auto probe = [&] {
    const Folder granted = must(Folder::open(scratch.path("granted")));
    must(forbid_new_privileges());
    must(restrict_file_access(std::array{LandlockGrant{granted.get()}}));
    _exit(granted.read("file") && !granted.write_new("new", "", 0600) &&
                  !read_file(scratch.path("other"))
              ? 0
              : 1);
  };
  EXPECT_EXIT(probe(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace sandboxd
