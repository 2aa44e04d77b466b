#include "daemon/tenancy/quotas.h"

#include "daemon/tenancy/admission.h"
#include "tests/unit/runtime_fixture.h"

namespace sandboxd {
namespace {

class QuotasTest : public RuntimeTest {
 public:
  QuotasTest() {
    must(keys.add({.name = "team",
                   .role = Role::developer,
                   .limits = {.workspaces = 3, .memory = 512 * kMiB, .disk = 4 * kMiB}}));
  }

  std::shared_ptr<Workspace> create(const std::string& owner = "team") {
    WorkspaceRecord record = WorkspaceFactory::new_record("", machine.locations.home, {});
    record.owner = owner;
    return must(workspaces.factory.create_live(record)).workspace;
  }
  Result<SandboxLease> enter(Workspace& workspace, std::uint64_t memory = 256 * kMiB) {
    return admission.enter(workspaces.table.find(workspace.id()), caller(memory), {}, false);
  }
  static void fill(const Workspace& workspace) {
    must(replace_file(workspace.state().folder().upper() + "/large", std::string(5 * kMiB, 'x'),
                      Durability::survives_crash));
  }

  KeyRing keys{folder.path("state/keys.json")};
  Quotas quotas{keys, workspaces.table, store.bases};
  Admission admission{workspaces.table, workspaces.collector, workspaces.following, quotas, 64};
};

TEST_F(QuotasTest, AReservedWorkspaceCountsUntilItIsReleased) {
  create();
  create();
  create("another");
  Quotas::Reservation third = must(quotas.reserve_workspace("team", ""));
  EXPECT_EQ(error_of(quotas.reserve_workspace("team", "remove one")),
            "the key 'team' may have 3 workspaces; remove one");
  third = {};
  EXPECT_TRUE(quotas.reserve_workspace("team", ""));
}

TEST_F(QuotasTest, AnOwnerWithNoKeyHasNoLimits) {
  for (int count = 0; count < 4; ++count) create(kLocalOwner);
  EXPECT_TRUE(quotas.reserve_workspace(kLocalOwner, ""));
  EXPECT_EQ(must(quotas.disk_left(kLocalOwner)), UINT64_MAX);
}

TEST_F(QuotasTest, ReservedMemoryCountsBeforeItsSandboxRuns) {
  const KeyLimits limits = quotas.limits_of("team").value();
  const auto first = create();
  const auto second = create();
  Quotas::Reservation held = must(quotas.reserve_memory(*first, 400 * kMiB, limits));
  EXPECT_EQ(must(quotas.reserve_memory(*first, 400 * kMiB, limits)), held);
  EXPECT_THAT(error_of(quotas.reserve_memory(*second, 400 * kMiB, limits)),
              HasSubstr("the others are busy"));
  held = {};
  EXPECT_TRUE(quotas.reserve_memory(*second, 400 * kMiB, limits));
}

TEST_F(QuotasTest, AnIdleWorkspaceIsStoppedToMakeRoomAndABusyOneIsNot) {
  const std::array all{create(), create(), create()};
  const SandboxLease busy = must(enter(*all[0]));
  SandboxLease idle_soon = must(enter(*all[1]));
  EXPECT_THAT(error_of(enter(*all[2])), HasSubstr("may use 512M of memory"));
  idle_soon = {};
  EXPECT_TRUE(enter(*all[2]));
  EXPECT_TRUE(all[0]->running());
  EXPECT_FALSE(all[1]->running());
}

TEST_F(QuotasTest, ASandboxGetsNoMoreThanItsKeyMayUse) {
  const Limits limits = must(enter(*create(), 4 * kGiB))->spec().limits;
  EXPECT_EQ(limits.memory, 512 * kMiB);
  EXPECT_EQ(limits.disk, 4 * kMiB);
}

TEST_F(QuotasTest, AKeyOverItsDiskIsStoppedAndCanStillCleanUp) {
  const auto workspace = create();
  must(enter(*workspace));
  fill(*workspace);
  EXPECT_THAT(error_of(quotas.disk_left("team")), HasSubstr("its limit is 4M"));
  quotas.stop_those_over_disk();
  EXPECT_FALSE(workspace->running());
  EXPECT_EQ(must(enter(*workspace))->spec().limits.disk, Quotas::kMinimalDisk);
}

}  // namespace
}  // namespace sandboxd
