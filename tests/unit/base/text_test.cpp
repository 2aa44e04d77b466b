#include "base/text.h"

#include "base/encoding.h"
#include "base/units.h"
#include "tests/unit/support.h"

namespace sandboxd {
namespace {

TEST(Units, SizesCountInPowersOf1024) {
  EXPECT_EQ(must(parse_size("512M")), 536'870'912U);
  EXPECT_EQ(must(parse_size("2GiB")), 2'147'483'648U);
  EXPECT_EQ(must(parse_size(" 1.5 kb ")), 1536U);
  for (const char* bad : {"", "M", "-1", "1,5G", "1.2.3", "1X", "1e9", "99999T"}) {
    EXPECT_FALSE(parse_size(bad)) << bad;
  }
}

TEST(Units, ABareDurationIsSeconds) {
  EXPECT_EQ(must(parse_duration("30")), Millis(30'000));
  EXPECT_EQ(must(parse_duration("5m")), Millis(300'000));
  EXPECT_EQ(must(parse_duration("0.0001")), Millis(1));
  for (const char* bad : {"", "s", "-1", "1h30m", "9999d"})
    EXPECT_FALSE(parse_duration(bad)) << bad;
}

TEST(Text, ForeignTextCannotDriveATerminal) {
  EXPECT_EQ(printable("a\x1b[2J\n\xff\xc2\x9b é"), R"(a\x1b[2J\x0a\xff\xc2\x9b é)");
}

TEST(Text, OverlongFormsAndSurrogatesAreNotUtf8) {
  for (const char* bad :
       {"\xc0\x80", "\xe0\x80\x80", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xe2\x82"}) {
    EXPECT_FALSE(is_utf8(bad));
  }
  EXPECT_TRUE(is_utf8("€😀"));
}

TEST(Encoding, EveryEncodingGivesBackItsBytes) {
  using std::operator""s;
  for (const std::string& bytes :
       {"é"s, "\xef\xbb\xbfé"s, "\xe9"s, "\xff\xfe\xe9\0"s, "\xfe\xff\0\xe9"s}) {
    const DecodedText text = must(decode_text(bytes));
    EXPECT_EQ(text.utf8, "é");
    EXPECT_EQ(must(encode_text(text.utf8, text.encoding)), bytes);
  }
}

}  // namespace
}  // namespace sandboxd
