#include "kernels/cuda/loader/installation.hpp"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <cstdlib>

namespace outcore::cuda {
namespace {

using Path = std::filesystem::path;
using Folders = std::vector<Path>;

/// Kernels run on the runtime of the toolkit that compiled them, and on the next.
constexpr int oldest_major = CUDART_VERSION / 1000;
constexpr int newest_major = std::max(oldest_major, 13);

/// Each library comes after those that it needs. The first two matter only to cuSOLVER.
std::array<std::string, 6> file_names(int major) {
  const std::string version = std::to_string(major);
  return {"libnvJitLink.so." + version, "libcusparse.so.12",
          "libcudart.so." + version,    "libcublasLt.so." + version,
          "libcublas.so." + version,    "libcusolver.so." + std::to_string(major - 1)};
}
constexpr std::size_t first_required = 2;

/// Returns the folder of a library that is loaded already.
std::optional<Path> folder_of(const std::string& name) {
  void* const library = dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  const link_map* object = nullptr;
  if (library == nullptr || dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&object)) != 0)
    return std::nullopt;
  return Path(object->l_name).parent_path();
}

/// pip puts CUDA 13 into one folder, and each library of CUDA 12 into its own.
Folders folders_of_pip(const Path& packages, int major) {
  if (major >= 13) return {packages / "nvidia" / ("cu" + std::to_string(major)) / "lib"};
  Folders folders;
  for (const char* const part : {"nvjitlink", "cusparse", "cuda_runtime", "cublas", "cusolver"})
    folders.push_back(packages / "nvidia" / part / "lib");
  return folders;
}

/// An empty folder stands for the dynamic linker's own search.
Folders system_folders() {
  Folders folders{""};
  for (const auto& [variable, below] :
       {std::pair{"CUDA_HOME", "lib64"}, {"CUDA_PATH", "lib64"}, {"CONDA_PREFIX", "lib"}}) {
    if (const char* const root = std::getenv(variable); root != nullptr && *root == '/')
      folders.push_back(Path(root) / below);
  }
  folders.insert(folders.end(), {OUTCORE_TOOLKIT_LIBRARIES, "/usr/local/cuda/lib64"});
  return folders;
}

/// Opens all libraries from these folders, unless the process has them already, or else none.
std::optional<Installation> open_from(const Folders& folders, int major, std::string& failure) {
  std::array<std::string, 6> files = file_names(major);
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (folders.front().empty() || folder_of(files.at(i))) continue;
    std::error_code unknown;
    const auto folder =
        std::ranges::find_if(folders, [&](const Path& each) { return exists(each / files.at(i), unknown); });
    if (folder == folders.end() && i >= first_required) return std::nullopt;
    files.at(i) = folder == folders.end() ? "" : *folder / files.at(i);
  }
  std::array<void*, 6> open{};
  // The dynamic linker finds what cuSOLVER needs by itself, and libcusparse has one name in both versions.
  for (std::size_t i = folders.front().empty() ? first_required : 0; i < files.size(); ++i) {
    open.at(i) = files.at(i).empty() ? nullptr : dlopen(files.at(i).c_str(), RTLD_LAZY);
    if (open.at(i) != nullptr || i < first_required) continue;
    if (!folders.front().empty() || i > first_required) failure = dlerror();
    for (void* const library : open) {
      if (library != nullptr) dlclose(library);
    }
    return std::nullopt;
  }
  return Installation{.runtime = open[2], .blas = open[4], .light_blas = open[3], .solver = open[5]};
}

/// These few calls of the driver need no other library.
class Driver {
 public:
  [[nodiscard]] bool exists() const { return library_ != nullptr; }
  [[nodiscard]] int major() const { return ask("cuDriverGetVersion") / 1000; }
  [[nodiscard]] bool has_gpu() const {
    const auto start = reinterpret_cast<int (*)(unsigned)>(dlsym(library_, "cuInit"));
    return start != nullptr && start(0) == 0 && ask("cuDeviceGetCount") > 0;
  }

 private:
  [[nodiscard]] int ask(const char* question) const {
    int answer = 0;
    const auto function = reinterpret_cast<int (*)(int*)>(dlsym(library_, question));
    return function != nullptr && function(&answer) == 0 ? answer : 0;
  }

  void* library_ = dlopen("libcuda.so.1", RTLD_LAZY);
};

std::string advice_for(int driver_major, int major, const std::string& failure) {
  const std::string version = std::to_string(major);
  if (driver_major < oldest_major)
    return "this build needs a newer NVIDIA driver, for CUDA " + version + ", and the present one supports " +
           std::to_string(driver_major);
  const std::string cure = OUTCORE_IS_PYTHON_PACKAGE
                               ? "run `pip install 'outcore[cu" + version + "]'`"
                               : "name the folder of a CUDA " + version + " toolkit in CUDA_HOME";
  return "NVIDIA's libraries " + (failure.empty() ? "are not installed" : "do not load (" + failure + ")") +
         ". To enable it, " + cure;
}

}  // namespace

void* Installation::find(const char* function) const {
  const std::string_view name = function;
  if (name.starts_with("cublas")) return dlsym(name.starts_with("cublasLt") ? light_blas : blas, function);
  return dlsym(name.starts_with("cusolver") ? solver : runtime, function);
}

Search open_installation(std::vector<Path> package_folders) {
  static const Driver driver;
  if (!driver.exists()) return {};
  // In a wheel, this library is outcore/lib/outcore/liboutcore_cuda.so.
  if (const auto own = folder_of("liboutcore_cuda.so"); own && OUTCORE_IS_PYTHON_PACKAGE)
    package_folders.push_back(*own / "../../..");

  std::vector<int> majors;
  for (int major = std::min(newest_major, driver.major()); major >= oldest_major; --major)
    majors.push_back(major);
  std::vector<std::pair<Folders, int>> candidates;
  for (const int major : std::vector(majors)) {
    const auto names = file_names(major);
    const auto loaded = folder_of(names[4]) ? folder_of(names[4]) : folder_of(names[2]);
    if (!loaded) continue;
    candidates = {{{*loaded}, major}, {folders_of_pip(*loaded / "../../..", major), major}};
    majors = {major};
    break;
  }
  for (const int major : majors) {
    for (const Path& packages : package_folders)
      candidates.emplace_back(folders_of_pip(packages, major), major);
  }
  for (const Path& folder : system_folders()) {
    for (const int major : majors) candidates.push_back({{folder}, major});
  }

  std::string failure;
  for (const auto& [folders, major] : candidates) {
    if (const auto found = open_from(folders, major, failure)) return {found};
  }
  return {std::nullopt, driver.has_gpu() ? advice_for(driver.major(),
                                                      majors.empty() ? oldest_major : majors.front(), failure)
                                         : ""};
}

}  // namespace outcore::cuda
