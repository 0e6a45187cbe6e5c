#pragma once

#include <cstdlib>
#include <string_view>

// The variables by which NVIDIA's libraries change their arithmetic behind a program's back.
namespace outcore::cuda {

inline bool is_switched_on(const char* variable) {
  const char* const value = std::getenv(variable);
  return value != nullptr && *value != '\0' && std::string_view(value) != "0";
}

inline bool environment_forces_tf32() { return is_switched_on("NVIDIA_TF32_OVERRIDE"); }

/// The variable that makes cuBLAS emulate this precision on other units, or null if it is not switched on.
inline const char* emulating_variable(bool is_double) {
  const char* const name = is_double ? "CUBLAS_EMULATE_DOUBLE_PRECISION" : "CUBLAS_EMULATE_SINGLE_PRECISION";
  return is_switched_on(name) ? name : nullptr;
}

}  // namespace outcore::cuda
