#include "mcp/protocol/line_reader.h"

#include "tests/unit/support.h"

namespace sandboxd {
namespace {

TEST(LineReader, CarriesOnAfterALineThatIsTooLong) {
  using Event = mcp::LineReader::Event;
  const Fd input = must(make_sealed_file("lines", cat("a\n", std::string(200'000, 'x'), "\nlast")));
  mcp::LineReader reader(input.get(), -1, 100);
  std::string line;
  EXPECT_EQ(reader.next(line), Event::line);
  EXPECT_EQ(reader.next(line), Event::too_long);
  EXPECT_EQ(reader.next(line), Event::line);
  EXPECT_EQ(line, "last");
  EXPECT_EQ(reader.next(line), Event::end);
}

}  // namespace
}  // namespace sandboxd
