#include "mcp/protocol/line_reader.h"

#include "tests/unit/support.h"

namespace sandboxd {
namespace {

TEST(LineReader, CarriesOnAfterALineThatIsTooLong) {
  using Status = mcp::LineReader::Status;
  const Fd input = must(make_sealed_file("lines", cat("a\n", std::string(200'000, 'x'), "\nlast")));
  mcp::LineReader reader(input.get(), -1, 100);
  std::string line;
  EXPECT_EQ(reader.next(line), Status::line);
  EXPECT_EQ(reader.next(line), Status::too_long);
  EXPECT_EQ(reader.next(line), Status::line);
  EXPECT_EQ(line, "last");
  EXPECT_EQ(reader.next(line), Status::end);
}

}  // namespace
}  // namespace sandboxd
