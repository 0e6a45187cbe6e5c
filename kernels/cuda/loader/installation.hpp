#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace outcore::cuda {

/// The open libraries of one installation of CUDA.
struct Installation {
  void* runtime = nullptr;
  void* blas = nullptr;
  void* light_blas = nullptr;
  void* solver = nullptr;

  /// Returns null if this version lacks the function.
  [[nodiscard]] void* find(const char* function) const;
};

struct Search {
  std::optional<Installation> found;
  std::string advice;  ///< If there is a GPU and no installation, this says what to do.
};

/// Takes the major version that the process has loaded already. Otherwise it takes the newest that the driver
/// supports among pip's packages in these folders, and failing that among the system's libraries.
Search open_installation(std::vector<std::filesystem::path> package_folders);

}  // namespace outcore::cuda
