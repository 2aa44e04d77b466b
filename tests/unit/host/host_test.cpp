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
