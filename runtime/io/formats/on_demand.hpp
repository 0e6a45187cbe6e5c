#pragma once

#include <dlfcn.h>

#include "support/fail.hpp"

namespace outcore {

/// A library that is loaded at its first use, so that a run which does not need it neither waits for it nor
/// shares a process with its dependencies. cmake/Formats.cmake makes the empty library that leads to it.
class OnDemandLibrary {
 public:
  OnDemandLibrary(const char* leader, std::string_view name) : handle_(dlopen(leader, RTLD_NOW)) {
    if (handle_ == nullptr) fail(ErrorKind::resources, "{} does not load: {}", name, dlerror());
  }

  [[nodiscard]] void* find(const char* name) const noexcept { return dlsym(handle_, name); }

 private:
  void* handle_;
};

}  // namespace outcore

/// Gives the function of that name in an OnDemandLibrary.
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define OUTCORE_FUNCTION_IN(library, name) (reinterpret_cast<decltype(&name)>((library).find(#name)))
