// Text files as editors save them.
#pragma once

#include <array>

#include "base/error.h"

namespace sandboxd {

enum class Encoding : std::uint8_t { utf8, utf8_with_bom, utf16le, utf16be, latin1 };

inline constexpr std::array<std::string_view, 5> kEncodingNames{"utf-8", "utf-8-sig", "utf-16le",
                                                                "utf-16be", "latin-1"};

struct DecodedText {
  std::string utf8;
  Encoding encoding = Encoding::utf8;
};

// Detects the encoding from the byte-order mark. Without one, text that is not UTF-8 is read as
// Latin-1, which is lossless: encode_text always returns the original bytes.
Result<DecodedText> decode_text(std::string_view bytes);
Result<std::string> encode_text(std::string_view utf8, Encoding encoding);
[[nodiscard]] std::string latin1_to_utf8(std::string_view bytes);

}  // namespace sandboxd
