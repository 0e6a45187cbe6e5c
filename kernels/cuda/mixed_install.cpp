#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "kernels/cuda/gpu.hpp"

namespace outcore::cuda {

std::optional<std::string> find_mixed_install(const std::vector<Library>& libraries) {
  const auto named = [&](std::string_view name) {
    return std::find_if(libraries.begin(), libraries.end(),
                        [&](const auto& library) { return library.name == name; });
  };
  const auto mixture = [](const Library& a, const Library& b) {
    return fmt::format(
        "mixed install: {} {} is loaded from {}, but {} {} from {}. Remove one install from LD_LIBRARY_PATH "
        "and "
        "LD_PRELOAD, so that both come from the same",
        a.name, a.version, a.path, b.name, b.version, b.path);
  };
  for (const Library& library : libraries) {
    if (const auto first = named(library.name); first->path != library.path) return mixture(*first, library);
  }
  // These two are released as a pair, and share private interfaces.
  const auto blas = named("libcublas");
  const auto light = named("libcublasLt");
  if (blas == libraries.end() || light == libraries.end()) return std::nullopt;
  const auto folder = [](const Library& library) {
    return std::filesystem::path(library.path).parent_path();
  };
  if (blas->version != light->version || folder(*blas) != folder(*light)) return mixture(*blas, *light);
  return std::nullopt;
}

}  // namespace outcore::cuda
