#include "host/settings_copy.h"

#include <gtest/gtest.h>

#include "base/encoding.h"

namespace sandboxd {

TEST(SettingsCopy, KeepsTheSyntaxOfWhatItKeeps) {
  EXPECT_EQ(copy_settings("a = [\n  'x', # one\n  'y',\n]\nb = 1\n[s]\n  c = 2\n[t]\nd = 3\n",
                          {"a", "s"}),
            "a = [ 'x', 'y', ]\n[s]\n  c = 2\n");
  EXPECT_EQ(
      copy_settings("a:\n- x\nb:\n  - y\nc:\n  d:\n    token: |\n      z\n    e: 1\n", {"a", "c"}),
      "a:\n- x\nc:\n  d:\n    e: 1\n");
  EXPECT_EQ(copy_settings("a = { token = 'x', url = 'u', password = \"y\" }", {"a"}),
            "a = { url = 'u' }\n");
  EXPECT_EQ(copy_settings("a = { token = \"x\\\"y\" }\n", {"a"}), "");
}

TEST(SettingsCopy, ReadsFilesAsEditorsSaveThem) {
  for (const Encoding encoding : {Encoding::utf8, Encoding::utf8_with_bom, Encoding::utf16le})
    EXPECT_EQ(copy_settings(encode_text("a=1 \r\n\r\n\tb=2\r\nc=3", encoding).value(), {"a", "c"}),
              "a=1\nc=3\n");
}

TEST(SettingsCopy, AUrlLosesEachKindOfLogin) {
  EXPECT_EQ(
      without_logins("https://u:p@a.test/@s https://u:p/q@b.test https://t@c.test:1/t/x/y?k=1"),
      "https://a.test/@s https://b.test https://c.test:1/y");
  EXPECT_EQ(without_logins("https://a.test,https://u:p@b.test|direct"),
            "https://a.test,https://b.test|direct");
}

}  // namespace sandboxd
