#include "ipc/tree_stream.h"

#include <unistd.h>

#include "tests/unit/support.h"

namespace sandboxd {
namespace {

// The stream of a folder that holds the one file "xy/z".
std::string sample_stream() {
  const TestFolder scratch;
  scratch.write("top/xy/z", "content");
  Pipe pipe = must(make_pipe());
  must(send_tree(scratch.path("top"), pipe.writer.get()));
  pipe.writer.reset();
  return must(read_all(pipe.reader.get()));
}

Result<> receive(const std::string& stream, const TestFolder& scratch) {
  return receive_tree(must(make_sealed_file("stream", stream)).get(), scratch.path("into"), ".");
}

// Guard 26.
TEST(TreeStream, ANameCannotLeaveTheDestination) {
  const TestFolder scratch;
  std::string stream = sample_stream();
  stream.replace(stream.find("xy"), 2, "..");
  EXPECT_THAT(error_of(receive(stream, scratch)), HasSubstr("bad name"));
  EXPECT_FALSE(path_exists(scratch.path("z")));
}

TEST(TreeStream, ALinkInTheDestinationIsNotFollowed) {
  const TestFolder scratch;
  scratch.write("into/other", "");
  ASSERT_EQ(symlink("..", scratch.path("into/xy").c_str()), 0);
  EXPECT_FALSE(receive(sample_stream(), scratch));
  EXPECT_FALSE(path_exists(scratch.path("z")));
}

TEST(TreeStream, AStreamThatIsCutShortLeavesTheOldFile) {
  const TestFolder scratch;
  scratch.write("into/xy/z", "old");
  const std::string stream = sample_stream();
  EXPECT_FALSE(receive(stream.substr(0, stream.find("tent")), scratch));
  EXPECT_EQ(must(read_file(scratch.path("into/xy/z"))), "old");
  must(receive(stream, scratch));
  EXPECT_EQ(must(read_file(scratch.path("into/xy/z"))), "content");
}

}  // namespace
}  // namespace sandboxd
