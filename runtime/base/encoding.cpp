#include "base/encoding.h"

namespace sandboxd {
namespace {

constexpr std::string_view kUtf8Mark = "\xef\xbb\xbf";

Result<DecodedText> decode_utf16(std::string_view bytes, Encoding encoding) {
  const std::size_t high_byte = encoding == Encoding::utf16le ? 1 : 0;
  const auto unit_at = [&](std::size_t offset) -> char32_t {
    if (offset + 1 >= bytes.size()) return 0;
    return static_cast<char32_t>(static_cast<unsigned char>(bytes[offset + high_byte]) << 8U |
                                 static_cast<unsigned char>(bytes[offset + 1 - high_byte]));
  };
  if (bytes.size() % 2 != 0) return invalid("the UTF-16 text is cut short", "save it as UTF-8");
  DecodedText text{.encoding = encoding};
  for (std::size_t offset = 2; offset < bytes.size(); offset += 2) {
    char32_t code_point = unit_at(offset);
    if ((code_point & 0xf800U) == 0xd800) {
      offset += 2;
      if (code_point >= 0xdc00 || (unit_at(offset) & 0xfc00U) != 0xdc00) {
        return invalid("the UTF-16 text has half of a surrogate pair", "save it as UTF-8");
      }
      code_point = 0x10000 + ((code_point & 0x3ffU) << 10U | (unit_at(offset) & 0x3ffU));
    }
    append_utf8(text.utf8, code_point);
  }
  return text;
}

char32_t code_point_of(std::string_view character) {
  char32_t code_point = static_cast<unsigned char>(character[0]);
  if (character.size() > 1) code_point &= 0xffU >> (character.size() + 1);
  for (const char byte : character.substr(1)) {
    code_point = code_point << 6U | (static_cast<unsigned char>(byte) & 0x3fU);
  }
  return code_point;
}

void append_utf16(std::string& bytes, char32_t code_point, Encoding encoding) {
  if (code_point >= 0x10000) {
    append_utf16(bytes, 0xd800 + ((code_point - 0x10000) >> 10U), encoding);
    code_point = 0xdc00 + (code_point & 0x3ffU);
  }
  const auto high = static_cast<char>(code_point >> 8U);
  const auto low = static_cast<char>(code_point);
  bytes += encoding == Encoding::utf16le ? low : high;
  bytes += encoding == Encoding::utf16le ? high : low;
}

}  // namespace

std::string latin1_to_utf8(std::string_view bytes) {
  std::string text;
  text.reserve(bytes.size());
  for (const char byte : bytes) append_utf8(text, static_cast<unsigned char>(byte));
  return text;
}

Result<DecodedText> decode_text(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe")) return decode_utf16(bytes, Encoding::utf16le);
  if (bytes.starts_with("\xfe\xff")) return decode_utf16(bytes, Encoding::utf16be);
  if (!is_utf8(bytes)) return DecodedText{latin1_to_utf8(bytes), Encoding::latin1};
  if (!bytes.starts_with(kUtf8Mark)) return DecodedText{std::string(bytes), Encoding::utf8};
  return DecodedText{std::string(bytes.substr(kUtf8Mark.size())), Encoding::utf8_with_bom};
}

Result<std::string> encode_text(std::string_view utf8, Encoding encoding) {
  if (encoding == Encoding::utf8) return std::string(utf8);
  if (encoding == Encoding::utf8_with_bom) return cat(kUtf8Mark, utf8);
  std::string bytes;
  if (encoding != Encoding::latin1) append_utf16(bytes, 0xfeff, encoding);
  while (!utf8.empty()) {
    const std::string_view character = utf8.substr(0, utf8_character_length(utf8));
    if (character.empty()) return invalid("the text is not UTF-8");
    utf8.remove_prefix(character.size());
    const char32_t code_point = code_point_of(character);
    if (encoding != Encoding::latin1) {
      append_utf16(bytes, code_point, encoding);
    } else if (code_point <= 0xff) {
      bytes += static_cast<char>(code_point);
    } else {
      return invalid(cat("'", character, "' does not exist in Latin-1"));
    }
  }
  return bytes;
}

}  // namespace sandboxd
