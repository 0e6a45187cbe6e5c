#include "checkpoint/claims.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

namespace outcore {
namespace {

std::string first_line_of(const std::string& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

/// Names a running process so that no other, on any machine or at any time, has the same name. The result is
/// empty if the process has ended.
std::string identity_of(long process) {
  constexpr int state_field = 3;
  constexpr int start_time_field = 22;
  const std::string status = first_line_of(fmt::format("/proc/{}/stat", process));
  // The second field is the program's name in brackets, which may itself hold spaces and brackets.
  std::istringstream fields(status.substr(status.rfind(')') + 1));
  std::string field;
  if (!(fields >> field) || field == "Z") return {};
  for (int number = state_field; number < start_time_field; ++number) fields >> field;
  return fmt::format("{} {} {}", process, field, first_line_of("/proc/sys/kernel/random/boot_id"));
}

}  // namespace

bool claim_on_this_machine(const File& lock, std::string_view signature) {
  std::string own = identity_of(getpid());
  const auto owner = [&]() -> std::string {
    std::istringstream claims(read_string(lock, 0, lock.size()));
    for (std::string line; std::getline(claims, line);) {
      std::string claim = line.substr(std::min(signature.size(), line.size()));
      long process = 0;
      if (std::istringstream(claim) >> process && identity_of(process) == claim) return claim;
    }
    return own;
  };
  // A claim that is bound to lose would block others for as long as this process lives.
  if (owner() != own) return false;
  // Appends are atomic, so two processes that get here at once still agree on which came first.
  fcntl(lock.descriptor(), F_SETFL, fcntl(lock.descriptor(), F_GETFL) | O_APPEND);
  write_string(lock, lock.size(), fmt::format("{}{}\n", signature, own));
  return owner() == own;
}

}  // namespace outcore
