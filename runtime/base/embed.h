#pragma once

#include <string_view>

// Defines `std::string_view name()` as the content of a file at build time. The path is relative to
// the source or build root, and the source must include the file's stamp: see meson.build.
#define EMBED_FILE(name, path)                                                           \
  asm(".pushsection .rodata\n"                                                           \
      "embedded_" #name "_begin: .incbin \"" path                                        \
      "\"\n"                                                                             \
      "embedded_" #name                                                                  \
      "_end:\n"                                                                          \
      ".popsection");                                                                    \
  extern "C" __attribute__((visibility("hidden"))) const char embedded_##name##_begin[], \
      embedded_##name##_end[];                                                           \
  std::string_view name() { return {embedded_##name##_begin, embedded_##name##_end}; }
