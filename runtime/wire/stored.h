#pragma once

#include <string>

#include "base/error.h"

namespace sandboxd {

// One record as a JSON object, with no version around it. Defined in codec.h. Where it is stored,
// the names of its fields are part of the state's format.
template <class T>
std::string encode_record(const T& record);
template <class T>
Result<T> decode_record(std::string_view text);

}  // namespace sandboxd
