#include "sandbox/jobs/output_buffer.h"

#include "tests/unit/support.h"

namespace sandboxd {
namespace {

TEST(OutputBuffer, PagesNeverSplitACharacter) {
  OutputBuffer buffer;
  buffer.append("a€€\xe2\x82");
  EXPECT_EQ(buffer.page(0, 6).head, "a€");
  EXPECT_EQ(buffer.page(4, 99).cursor, 7U);
  buffer.append("\xac");
  EXPECT_EQ(buffer.page(7, 99).head, "€");
}

TEST(OutputBuffer, EveryByteIsGivenOrCounted) {
  OutputBuffer buffer(10);
  for (int line = 100; line < 200; ++line) buffer.append(cat(line, ' '));
  const OutputExcerpt ends = buffer.ends(0, 16);
  EXPECT_EQ(cat(ends.head, ends.omitted, '|', ends.tail), "100 101 384|198 199 ");
  std::uint64_t seen = 0;
  for (OutputExcerpt page; page.cursor < buffer.total();) {
    page = buffer.page(page.cursor, 7);
    seen += page.head.size() + page.omitted + page.tail.size();
  }
  EXPECT_EQ(seen, 400U);
}

}  // namespace
}  // namespace sandboxd
