#include <cublasLt.h>
#include <dlfcn.h>
#include <link.h>

#include <filesystem>

#include "kernels/cuda/check.hpp"
#include "kernels/cuda/gpu.hpp"
#include "kernels/cuda/loader/loader.hpp"

namespace outcore::cuda {
namespace {

template <class Query>
std::string version_from_properties(Query query) {
  int major = 0;
  int minor = 0;
  int patch = 0;
  query(MAJOR_VERSION, &major);
  query(MINOR_VERSION, &minor);
  query(PATCH_LEVEL, &patch);
  return fmt::format("{}.{}.{}", major, minor, patch);
}

template <class Query>
std::string version_from_number(Query query) {
  int number = 0;
  query(&number);
  return cuda_version_text(number);
}

std::string resolved(const char* path) {
  std::error_code unknown;
  return std::filesystem::weakly_canonical(path, unknown);
}

/// Returns the file in which our calls of `function` end up.
template <class Function>
std::string file_of(Function* function) {
  Dl_info place{};
  return dladdr(outcore_cuda_target_of(reinterpret_cast<void*>(function)), &place) != 0
             ? resolved(place.dli_fname)
             : "an unknown file";
}

/// The runtime opens the driver by this name, so a process has at most one.
std::optional<std::string> driver_file() {
  void* const driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (driver == nullptr) return std::nullopt;
  const std::shared_ptr<void> owner(driver, dlclose);
  const link_map* object = nullptr;
  if (dlinfo(driver, RTLD_DI_LINKMAP, static_cast<void*>(&object)) != 0) return std::nullopt;
  return resolved(object->l_name);
}

}  // namespace

std::vector<Library> loaded_libraries() {
  if (outcore_cuda_load() != nullptr || !has_libraries()) return {};
  std::vector<Library> libraries{
      {"libcudart", file_of(cudaRuntimeGetVersion), version_from_number(cudaRuntimeGetVersion)},
      {"libcublas", file_of(cublasGetProperty), version_from_properties(cublasGetProperty)},
      {"libcublasLt", file_of(cublasLtGetProperty), version_from_properties(cublasLtGetProperty)},
      {"libcusolver", file_of(cusolverGetProperty), version_from_properties(cusolverGetProperty)},
  };
  // Asking for the driver's version loads the driver, so that comes before the search for its file.
  const std::string driver_version = version_from_number(cudaDriverGetVersion);
  if (const auto file = driver_file()) libraries.push_back({"libcuda", *file, driver_version});
  return libraries;
}

}  // namespace outcore::cuda
