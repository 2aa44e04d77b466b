#include "store/formats.h"

#include "mcp/plans/plan_format.h"
#include "model/client_file.h"
#include "store/records.h"
#include "store/workspace_record.h"
#include "tests/unit/support.h"

namespace sandboxd {
namespace {

// The text is spelled out, since users have it on their disks.
TEST(Formats, AKeyIsStoredWithEveryFieldAndItsRoleByName) {
  const KeyFile file{{{{.name = "k", .role = Role::admin, .created = 7}, "00"}}};
  const std::string text =
      R"({"version":2,"keys":[{"info":{"name":"k","role":"admin","limits":{"requests_per_minute":6000,)"
      R"("workspaces":16,"memory":8589934592,"disk":21474836480},"created":7},"hash":"00"}]})"
      "\n";
  EXPECT_EQ(to_stored(file), text);
  EXPECT_EQ(must(from_stored<KeyFile>(text)), file);
}

TEST(Formats, Version1GetsTheDefaultsOfItsTime) {
  const KeyFile keys = must(from_stored<KeyFile>(
      R"({"keys":[{"info":{"name":"a"}},{"info":{"name":"b","role":2,"limits":{"disk":5}}}]})"));
  EXPECT_EQ(keys.keys.at(0).info, (KeyInfo{"a", Role::viewer, {6000, 16, 8 * kGiB, 20 * kGiB}}));
  EXPECT_EQ(keys.keys.at(1).info, (KeyInfo{"b", Role::admin, {6000, 16, 8 * kGiB, 5}}));
  EXPECT_EQ(must(from_stored<WorkspaceRecord>(R"({"id":"w"})")).owner, "local");
  EXPECT_EQ(must(from_stored<ApplyJournal>(R"({"phase":1})")).phase, ApplyJournal::Phase::swapping);
  EXPECT_THAT(must(from_stored<ClientFile>(R"({"id":"p","is_open":true})")).tags,
              ElementsAre("open"));
}

TEST(Formats, AVersion1PlanGetsTheDefaultsOfItsTime) {
  const plans::Plan plan = must(plans::from_stored(
      R"({"id":"p","tasks":[{"spec":{"id":"a"}},{"spec":{"id":"b","timeout":5},"state":3,"outcome":{"error":{"message":"m"}}}]})"));
  EXPECT_EQ(plan.edition, 1);
  EXPECT_EQ(plan.tasks.at(0).spec.timeout, std::chrono::seconds(600));
  EXPECT_EQ(plan.tasks.at(0).state, plans::TaskState::pending);
  EXPECT_EQ(plan.tasks.at(1).spec.timeout, Millis(5));
  EXPECT_EQ(plan.tasks.at(1).state, plans::TaskState::failed);
  EXPECT_EQ(plan.tasks.at(1).outcome.error.value().kind, ErrorKind::execution);
  EXPECT_EQ(must(plans::from_stored(plans::to_stored(plan))), plan);
}

TEST(Formats, AMissingFieldIsZeroAndNotTheMembersDefault) {
  const KeyFile file =
      must(from_stored<KeyFile>(R"({"version":2,"keys":[{"info":{"role":"viewer"}}]})"));
  EXPECT_EQ(file.keys.at(0).info.limits, (KeyLimits{0, 0, 0, 0}));
}

TEST(Formats, EveryFieldOfAWorkspaceSurvives) {
  const WorkspaceRecord record{"id",
                               "owner",
                               "/s\xff\n",
                               "/in",
                               "client",
                               {"b"},
                               {"g"},
                               Repository{"/t", "/g", "o"},
                               {"p"},
                               {"image", true},
                               1,
                               2,
                               Millis(3),
                               4,
                               true,
                               5,
                               {"/h", "/c", "/g"},
                               true,
                               "make",
                               6};
  EXPECT_EQ(must(from_stored<WorkspaceRecord>(to_stored(record))), record);
}

TEST(Formats, TheStepsOfAnUpdateAreStoredByName) {
  using enum LayerJournal::Action;
  const LayerJournal journal{{{"a", make_folder, 0755}, {"a/b", put}, {"c", hide}}, ".d"};
  const std::string text =
      R"({"version":1,"steps":[{"path":"a","action":"make_folder","mode":493},)"
      R"({"path":"a/b","action":"put"},{"path":"c","action":"hide"}],"draft":".d"})"
      "\n";
  EXPECT_EQ(to_stored(journal), text);
  EXPECT_EQ(must(from_stored<LayerJournal>(text)), journal);
}

TEST(Formats, EveryFieldOfAnUndoSurvives) {
  const UndoRecord record{"1-a", {.id = "w", .source = "/s"}, 7, 9, {"f\xff"}, "no room"};
  EXPECT_EQ(must(from_stored<UndoRecord>(to_stored(record))), record);
}

TEST(Formats, RefusesWhatItWouldLoseOrMisread) {
  const auto refusal = [](std::string_view text) { return error_of(from_stored<KeyFile>(text)); };
  EXPECT_THAT(refusal(R"({"version":3})"), HasSubstr("upgrade sandboxd"));
  EXPECT_THAT(refusal(R"({"version":2,"later":1})"), HasSubstr("later"));
  EXPECT_THAT(refusal(R"({"version":2,"keys":[{"info":{"role":"owner"}}]})"), HasSubstr("role"));
  EXPECT_THAT(refusal(R"({"keys":[{"info":{"role":3}}]})"), HasSubstr("role"));
  EXPECT_THAT(refusal(R"({"version":2,"keys":[{"info":{"role":"admin","created":"now"}}]})"),
              HasSubstr("created"));
  EXPECT_THAT(refusal("[]"), HasSubstr("no JSON object"));
}

}  // namespace
}  // namespace sandboxd
