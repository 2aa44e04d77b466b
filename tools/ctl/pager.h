#pragma once

#include <cstdio>
#include <memory>
#include <string_view>

namespace sandboxd {

// Standard output, through the user's pager if it is a terminal. The pager ends with this object.
class Pager {
 public:
  explicit Pager(bool is_wanted);

  void write(std::string_view text) const;

 private:
  struct Close {
    void operator()(FILE* pipe) const { pclose(pipe); }
  };
  std::unique_ptr<FILE, Close> pipe_;
};

}  // namespace sandboxd
