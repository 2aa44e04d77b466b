#include "ipc/channel.h"

#include "ipc/messages.h"
#include "tests/unit/support.h"

namespace sandboxd {
namespace {

TEST(Channel, CarriesAnyBytesAndDescriptors) {
  const auto [left, right] = must(make_socket_pair());
  const Pipe pipe = must(make_pipe());
  const RunRequest request{.caller = {.environment = {{"\xff", "é"}}},
                           .changes = ChangeMode::write,
                           .command = {.arguments = {"", "\x80\"\n"}, .umask = 0}};
  must(send<Request>(left, request, std::array{pipe.writer.get()}));
  auto received = must(receive<Request>(right));
  EXPECT_TRUE(received.message == Request(request));
  ASSERT_EQ(received.descriptors.size(), 1U);
  must(write_all(received.descriptors[0].get(), "x"));
  EXPECT_TRUE(is_readable(pipe.reader.get()));
}

TEST(Channel, HalfAMessageEndsAtTheDeadline) {
  const auto [left, right] = must(make_socket_pair());
  must(write_all(left.get(), std::string("\x09\0\0\0{", 5)));
  EXPECT_EQ(receive<Request>(right, Clock::now() + Millis(5)).error().kind, ErrorKind::timeout);
}

TEST(Channel, ANumberMustFitItsField) {
  std::string text = encode<Request>(ForwardSignal{.number = 77});
  text.replace(text.find("77"), 2, "4294967298");
  EXPECT_THAT(error_of(decode<Request>(text)), HasSubstr("ForwardSignal.number"));
}

}  // namespace
}  // namespace sandboxd
