#include <cublasLt.h>
#include <link.h>

#include <filesystem>
#include <functional>
#include <map>

#include "kernels/cuda/check.hpp"
#include "kernels/cuda/gpu.hpp"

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
  return fmt::format("{}.{}", number / 1000, number % 1000 / 10);
}

std::vector<std::filesystem::path> mapped_objects() {
  std::vector<std::filesystem::path> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* list) {
        static_cast<decltype(paths)*>(list)->emplace_back(object->dlpi_name);
        return 0;
      },
      &paths);
  return paths;
}

}  // namespace

std::vector<Library> loaded_libraries() {
  // Asking for the driver's version loads the driver, so the versions come first.
  const std::map<std::string, std::string> versions{
      {"libcuda", version_from_number(cudaDriverGetVersion)},
      {"libcudart", version_from_number(cudaRuntimeGetVersion)},
      {"libcublas", version_from_properties(cublasGetProperty)},
      {"libcublasLt", version_from_properties(cublasLtGetProperty)},
      {"libcusolver", version_from_properties(cusolverGetProperty)},
  };
  std::vector<Library> libraries;
  for (const auto& path : mapped_objects()) {
    const std::string file = path.filename();
    const auto known = versions.find(file.substr(0, file.find('.')));
    if (known == versions.end()) continue;
    libraries.push_back({known->first, std::filesystem::weakly_canonical(path), known->second});
  }
  return libraries;
}

}  // namespace outcore::cuda
