#include "starpu/settings.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <set>
#include <string_view>

namespace outcore {
namespace {

// Never freed, since a reader may be in the middle of them.
auto& texts = *new std::set<std::string>;
auto& substitute = *new std::vector<char*>;

bool is_setting(std::string_view entry) {
  if (entry.starts_with("HWLOC_COMPONENTS=")) return true;
  return entry.starts_with("STARPU_") && !entry.starts_with("STARPU_HOME=") &&
         !entry.starts_with("STARPU_PERF_MODEL_DIR=");
}

}  // namespace

StarpuSettings::StarpuSettings(const std::vector<std::string>& entries) : users_(environ) {
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry)
    (is_setting(*entry) ? hidden_ : installed_).push_back(*entry);
  for (const std::string& entry : entries)
    installed_.push_back(const_cast<char*>(texts.insert(entry).first->c_str()));
  installed_.push_back(nullptr);
  substitute = installed_;
  environ = substitute.data();
}

StarpuSettings::~StarpuSettings() {
  if (environ == substitute.data() && substitute == installed_) {
    environ = users_;
    return;
  }
  // Another thread has set a variable. That change is to stay, and it may have freed the former array.
  for (const char* const entry : installed_) {
    if (entry != nullptr && is_setting(entry))
      unsetenv(std::string(entry, std::string_view(entry).find('=')).c_str());
  }
  for (char* const entry : hidden_) putenv(entry);
  // Only an addition makes the C library copy the array into one of its own.
  setenv("STARPU_OUTCORE", "", 1);
  unsetenv("STARPU_OUTCORE");
}

}  // namespace outcore
