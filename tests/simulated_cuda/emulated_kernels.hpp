#pragma once

#include <functional>
#include <string_view>

namespace simulated {

/// Returns the work of a kernel for residues, which runs on emulated threads, or nothing for any other.
std::function<void()> emulated_work_of(std::string_view kernel, void** arguments);

}  // namespace simulated
