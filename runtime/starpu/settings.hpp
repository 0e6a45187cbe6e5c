#pragma once

#include <string>
#include <vector>

namespace outcore {

/// While it lives, these NAME=VALUE entries replace the user's STARPU_ variables, bar those that only name a
/// folder, and HWLOC_COMPONENTS. Other threads may read the environment meanwhile, which setenv() would not
/// allow.
class StarpuSettings {
 public:
  explicit StarpuSettings(const std::vector<std::string>& entries);
  StarpuSettings(const StarpuSettings&) = delete;
  StarpuSettings& operator=(const StarpuSettings&) = delete;
  ~StarpuSettings();

 private:
  char** users_;
  std::vector<char*> hidden_;
  std::vector<char*> installed_;
};

}  // namespace outcore
