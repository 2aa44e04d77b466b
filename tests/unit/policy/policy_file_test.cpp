#include "policy/policy_file.h"

#include "policy/config.h"
#include "tests/unit/support.h"

namespace sandboxd {
namespace {

Result<Policy> load(const TestFolder& scratch, std::string_view text) {
  scratch.write("policy.json", text);
  return load_policy("policy.json", {}, {scratch.path(), "/home/me"});
}

TEST(PolicyFile, AChildAddsToItsParentAndHasTheLastWord) {
  const TestFolder scratch;
  scratch.write("team/base.json", R"({"filesystem": {"read_only": ["data", "~/x:/x"]},
      "limits": {"timeout": 5}, "seccomp": {"allow": ["bpf"], "deny": ["uname"]}})");
  const Policy policy = must(load(scratch, R"({"extends": "team/base.json",
      "limits": {"timeout": null}, "seccomp": {"allow": ["uname"]}})"));
  EXPECT_THAT(policy.seccomp.allow, ElementsAre("bpf", "uname"));
  EXPECT_TRUE(policy.seccomp.deny.empty());
  EXPECT_FALSE(policy.limits.timeout);
  EXPECT_THAT(policy.grants,
              ElementsAre(Grant{scratch.path("team/data"), scratch.path("team/data")},
                          Grant{"/home/me/x", "/x"}));
  EXPECT_THAT(policy.keep_variables, testing::Contains("PATH"));
}

TEST(PolicyFile, MistakesAreNamed) {
  const TestFolder scratch;
  for (const auto& [text, phrase] : std::initializer_list<std::pair<const char*, const char*>>{
           {R"({"extends": "policy.json"})", "extend each other"},
           {R"({"version": 2})", "upgrade sandboxd"},
           {R"({"limits": {"memory": true}})", "1:23: memory: expected a string"},
           {R"({"filesystem": {"hide": ".env"}})", "expected a list"},
           {R"({"seccomp": {"deny": ["sockt"]}})", "did you mean 'socket'"},
           {R"({"defaultAction": "SCMP_ACT_ALLOW"})", "--seccomp"},
           {"[]", "expected an object"}}) {
    EXPECT_THAT(error_of(load(scratch, text)), HasSubstr(phrase));
  }
}

TEST(Config, SettingAValueKeepsTheComments) {
  const TestFolder scratch;
  scratch.write("c", "{\n  \"pids\": 5 // few\n}\n");
  must(set_config_value(scratch.path("c"), "pids", "70"));
  must(set_config_value(scratch.path("c"), "memory", "1G"));
  EXPECT_FALSE(set_config_value(scratch.path("c"), "memory", "lots"));
  EXPECT_EQ(must(read_file(scratch.path("c"))),
            "{\n  \"memory\": \"1G\",\n  \"pids\": 70 // few\n}\n");
}

}  // namespace
}  // namespace sandboxd
