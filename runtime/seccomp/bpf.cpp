#include "seccomp/bpf.h"

#include <cstring>
#include <optional>

namespace sandboxd {
namespace {

std::optional<bool> branch_taken(const sock_filter& step, std::uint32_t value) {
  switch (step.code) {
    case BPF_JMP | BPF_JEQ: return value == step.k;
    case BPF_JMP | BPF_JGT: return value > step.k;
    case BPF_JMP | BPF_JGE: return value >= step.k;
    case BPF_JMP | BPF_JSET: return (value & step.k) != 0;
    default: return std::nullopt;
  }
}

// Covers the instructions that libseccomp and our fixed rules emit. Gives nothing if the program
// reads past the first `known_bytes` of the call.
std::optional<std::uint32_t> run(std::span<const sock_filter> program, const seccomp_data& call,
                                 std::size_t known_bytes) {
  std::uint32_t accumulator = 0;
  for (std::size_t next = 0; next < program.size(); ++next) {
    const sock_filter& step = program[next];
    if (step.code == BPF_RET) return step.k;
    if (step.code == (BPF_LD | BPF_ABS)) {
      if (step.k > known_bytes - sizeof accumulator) return std::nullopt;
      std::memcpy(&accumulator, reinterpret_cast<const char*>(&call) + step.k, sizeof accumulator);
    } else if (step.code == (BPF_ALU | BPF_AND)) {
      accumulator &= step.k;
    } else if (step.code == (BPF_JMP | BPF_JA)) {
      next += step.k;
    } else if (const auto taken = branch_taken(step, accumulator)) {
      next += *taken ? step.jt : step.jf;
    } else {
      break;
    }
  }
  return SECCOMP_RET_KILL_PROCESS;
}

}  // namespace

std::uint32_t evaluate(std::span<const sock_filter> program, const seccomp_data& call) {
  return run(program, call, sizeof call).value_or(SECCOMP_RET_KILL_PROCESS);
}

std::optional<std::uint32_t> evaluate_without_arguments(std::span<const sock_filter> program,
                                                        const seccomp_data& call) {
  return run(program, call, offsetof(seccomp_data, instruction_pointer));
}

std::string_view as_bytes(const BpfProgram& program) {
  return {reinterpret_cast<const char*>(program.data()), program.size() * sizeof(sock_filter)};
}

BpfProgram program_from_bytes(std::string_view bytes) {
  BpfProgram program(bytes.size() / sizeof(sock_filter));
  bytes.copy(reinterpret_cast<char*>(program.data()), program.size() * sizeof(sock_filter));
  return program;
}

}  // namespace sandboxd
