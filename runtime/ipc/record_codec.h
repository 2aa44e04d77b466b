#pragma once

#include "base/error.h"

namespace sandboxd {

// Encodes one record as a JSON object with no envelope, for a helper or service that has a pipe and
// no channel. Both are defined in codec.h. Never store the result: runtime/store has the disk
// formats.
template <class T>
std::string encode_record(const T& record);
template <class T>
Result<T> decode_record(std::string_view text);

}  // namespace sandboxd
