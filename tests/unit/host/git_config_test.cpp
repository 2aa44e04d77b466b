#include "host/git_config.h"

#include <gmock/gmock.h>

namespace sandboxd {
namespace {

TEST(GitConfig, ValuesAreReadAsGitReadsThem) {
  const std::string_view text =
      "[include]\r\n  Path = plain # a note\r\n"
      "; path = commented\n"
      "[includeIf \"gitdir:a]=\\\"\"] path=\"in; quotes \" and\\tmore  \n"
      "bare\npath = con\\\ntinued\n"
      "other = \"\\\npath = within a value\"\n"
      "path = last";
  EXPECT_THAT(git_config_values(text, "path"),
              testing::ElementsAre("plain", "in; quotes  and\tmore", "continued", "last"));
}

}  // namespace
}  // namespace sandboxd
