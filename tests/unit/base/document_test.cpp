#include "base/document.h"

#include "base/encoding.h"
#include "tests/unit/support.h"

namespace sandboxd {
namespace {

TEST(Document, TakesCommentsTrailingCommasAndEveryEncoding) {
  const char* text = "// note\r\n{\"a\": [\"é//\",], /* x */}";
  for (const Encoding encoding : {Encoding::utf8, Encoding::utf8_with_bom, Encoding::utf16le}) {
    const Node root = must(parse_document("f", must(encode_text(text, encoding))));
    EXPECT_THAT(must(root.strings("a")), ElementsAre("é//"));
  }
}

TEST(Document, ErrorsHaveTheirPlace) {
  EXPECT_THAT(error_of(parse_document("f", "{\"a\": 1,\n \"a\": 2}")),
              HasSubstr("f:2:2: duplicate"));
  EXPECT_THAT(error_of(parse_document("f", "{\n\"é\" 1}")), HasSubstr("f:2:5: invalid JSON"));
  EXPECT_THAT(error_of(parse_document("f", "/* open")),
              HasSubstr("f:1:1: this comment never ends"));
  EXPECT_THAT(error_of(parse_document("f", "")), HasSubstr("f:1:1"));
  EXPECT_THAT(error_of(parse_document("f", std::string(100'000, '['))),
              HasSubstr("nested more than"));
}

}  // namespace
}  // namespace sandboxd
