#include <sys/fsuid.h>
#include <unistd.h>

#include "host/host_files.h"
#include "host/host_remedies.h"
#include "host/mount_table.h"
#include "host/toolchains.h"
#include "tests/unit/support.h"

namespace sandboxd {
namespace {

TEST(MountTable, FindsEveryAliasThatIsNotCovered) {
  const MountTable table(R"(1 0 8:1 / / rw - ext4 /dev/a rw
2 1 8:1 /home /mnt/all\040homes rw - ext4 /dev/a rw
3 1 8:1 /home/me/state/run /srv/part rw - ext4 /dev/a rw
4 1 8:1 /home /covered rw - ext4 /dev/a rw
5 4 0:9 / /covered/me rw - tmpfs none rw
)");
  EXPECT_THAT(table.aliases_of("/home/me/state"),
              ElementsAre("/home/me/state", "/mnt/all homes/me/state", "/srv/part"));
  EXPECT_EQ(table.first_mount_beneath("/covered"), "/covered/me");
  EXPECT_FALSE(table.first_mount_beneath("/home"));
}

TEST(HostFiles, NoticesAChangeBehindALinkAndNoOther) {
  const TestFolder scratch;
  scratch.write("real/other", "");
  ASSERT_EQ(symlink("real", scratch.path("link").c_str()), 0);
  HostFiles files;
  EXPECT_FALSE(files.exists(scratch.path("link/wanted")));
  scratch.write("real/other", "edited");
  EXPECT_TRUE(files.unchanged());
  scratch.write("real/wanted", "");
  EXPECT_FALSE(files.unchanged());
}

// `closed` can be passed through but not listed, as /home often is, and so it gets no watch.
class HostFilesBehindAClosedFolder : public testing::Test {
 protected:
  void SetUp() override {
    scratch.write("closed/home/tool", "");
    scratch.write("closed/file", "");
    ASSERT_EQ(symlink("home", scratch.path("closed/link").c_str()), 0);
    for (const char* open : {"closed/..", "closed/home"})
      ASSERT_EQ(chmod(scratch.path(open).c_str(), 0755), 0);
    ASSERT_EQ(chmod(scratch.path("closed").c_str(), 0311), 0);
  }

  // Root could list any folder.
  bool exists(const std::string& path) {
    constexpr uid_t kNobody = 65534;
    const auto before = static_cast<uid_t>(setfsuid(kNobody));
    const bool found = files.exists(scratch.path(path));
    setfsuid(before);
    return found;
  }

  TestFolder scratch;
  HostFiles files;
};

TEST_F(HostFilesBehindAClosedFolder, NoticeANewEntryAndNoOther) {
  EXPECT_TRUE(exists("closed/link/tool"));
  EXPECT_FALSE(exists("closed/absent/tool"));
  ASSERT_EQ(mkdir(scratch.path("closed/other").c_str(), 0755), 0);
  EXPECT_TRUE(files.unchanged());
  ASSERT_EQ(mkdir(scratch.path("closed/absent").c_str(), 0755), 0);
  EXPECT_FALSE(files.unchanged());
}

TEST_F(HostFilesBehindAClosedFolder, NoticeALinkThatLeadsElsewhere) {
  EXPECT_TRUE(exists("closed/link/tool"));
  ASSERT_EQ(unlink(scratch.path("closed/link").c_str()), 0);
  ASSERT_EQ(symlink("other", scratch.path("closed/link").c_str()), 0);
  EXPECT_FALSE(files.unchanged());
}

TEST_F(HostFilesBehindAClosedFolder, NoticeAFolderThatWasMovedAway) {
  EXPECT_TRUE(exists("closed/home/tool"));
  ASSERT_EQ(rename(scratch.path("closed/home").c_str(), scratch.path("closed/old").c_str()), 0);
  EXPECT_FALSE(files.unchanged());
}

TEST_F(HostFilesBehindAClosedFolder, NeverVouchForAFile) {
  EXPECT_TRUE(exists("closed/file"));
  EXPECT_FALSE(files.unchanged());
}

TEST(HostRemedies, EachRestrictionHasItsOwn) {
  EXPECT_THAT(namespace_remedy(EPERM, {.apparmor_restricts = "1"}), HasSubstr("AppArmor"));
  EXPECT_THAT(namespace_remedy(EPERM, {.unprivileged_clone = "0"}), HasSubstr("userns_clone"));
  EXPECT_THAT(namespace_remedy(ENOSPC, {.most_user_namespaces = "0"}), HasSubstr("are off"));
  EXPECT_THAT(namespace_remedy(EPERM, {}), HasSubstr("container"));
}

TEST(Toolchains, SettingsWithCredentialsAreRecognised) {
  EXPECT_TRUE(may_hold_credential("index = \"https://me:pw@mirror.test/\""));
  EXPECT_TRUE(may_hold_credential("[registry]\nTOKEN = 1"));
  EXPECT_FALSE(may_hold_credential("[build]\ndirectory = '/opt/monkey'"));
}

}  // namespace
}  // namespace sandboxd
