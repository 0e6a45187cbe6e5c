// Which GPUs, driver and cuBLAS the simulated machine has.
//   SIMULATED_GPUS         each GPU's free MiB, separated by spaces; the largest is the size of them all
//   SIMULATED_CARDS        each GPU's name in the table below, separated by spaces; by default, H100
//   SIMULATED_FIRST_UUID   the UUID of GPU 0, as a number from which the others count on
//   SIMULATED_DRIVER       the CUDA version that the driver supports, such as 12040; 0 for no driver
//   SIMULATED_CUBLAS       the version of cuBLAS and cuBLASLt, such as "13 1 0"
//   SIMULATED_PEER_GROUPS  a number for each GPU; GPUs with the same have peer access, as all do by default
//   SIMULATED_CONTEXT_LOG  a file that gets a GPU's number whenever a thread selects it

#include "tests/simulated_cuda/cards.hpp"

#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iterator>
#include <map>
#include <sstream>
#include <string>
#include <vector>

namespace {

struct Card {
  int major = 0;
  int minor = 0;
  int multiprocessors = 0;
  int megahertz = 0;
  int singles_per_double = 0;
  bool is_integrated = false;
};

template <class T>
std::vector<T> list_in(const char* variable, const char* otherwise = "") {
  const char* const text = std::getenv(variable);
  std::istringstream words(text == nullptr ? otherwise : text);
  return {std::istream_iterator<T>(words), {}};
}

std::string name_of(int gpu) {
  const auto names = list_in<std::string>("SIMULATED_CARDS");
  return gpu < std::ssize(names) ? names[gpu] : "H100";
}

Card card_of(int gpu) {
  const std::map<std::string, Card> cards{
      {"GTX1080", {6, 1, 20, 1733, 32}},   {"V100", {7, 0, 80, 1530, 2}},
      {"A100", {8, 0, 108, 1410, 2}},      {"L40S", {8, 9, 142, 2520, 64}},
      {"H100", {9, 0, 132, 1980, 2}},      {"H100-PCIe", {9, 0, 114, 1755, 2}},
      {"B200", {10, 0, 148, 1965, 2}},     {"Thor", {11, 0, 20, 1575, 64, true}},
      {"RTX5090", {12, 0, 170, 2407, 64}}, {"GB10", {12, 1, 48, 2418, 64, true}}};
  return cards.at(name_of(gpu));
}

std::vector<std::size_t> free_mebibytes() { return list_in<std::size_t>("SIMULATED_GPUS"); }

int driver_version() {
  const auto given = list_in<int>("SIMULATED_DRIVER");
  return given.empty() ? CUDART_VERSION : given.front();
}

thread_local int selected = 0;

}  // namespace

int simulated::current_gpu() { return selected; }

std::size_t simulated::free_bytes() { return free_mebibytes().at(selected) << 20U; }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

cudaError_t cudaDriverGetVersion(int* version) {
  *version = driver_version();
  return cudaSuccess;
}

cudaError_t cudaRuntimeGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

// Under the name libcuda.so.1, this library also answers for the driver.
// NOLINTBEGIN(*-identifier-naming)
extern "C" int cuInit(unsigned /*flags*/) { return 0; }
extern "C" int cuDriverGetVersion(int* version) { return cudaDriverGetVersion(version); }
extern "C" int cuDeviceGetCount(int* count) {
  *count = static_cast<int>(free_mebibytes().size());
  return 0;
}
// NOLINTEND(*-identifier-naming)

cudaError_t cudaGetDeviceCount(int* count) {
  if (driver_version() < 12000) return cudaErrorInsufficientDriver;
  *count = static_cast<int>(free_mebibytes().size());
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int gpu) {
  if (const char* const log = std::getenv("SIMULATED_CONTEXT_LOG"))
    std::ofstream(log, std::ios::app) << std::to_string(gpu) + '\n';
  selected = gpu;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* gpu) {
  *gpu = selected;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int gpu) {
  const Card card = card_of(gpu);
  *properties = {};
  name_of(gpu).copy(properties->name, sizeof properties->name - 1);
  const int uuid = list_in<int>("SIMULATED_FIRST_UUID", "0").front() + gpu;
  std::memcpy(properties->uuid.bytes, &uuid, sizeof uuid);
  properties->totalGlobalMem = std::ranges::max(free_mebibytes()) << 20U;
  properties->major = card.major;
  properties->minor = card.minor;
  properties->multiProcessorCount = card.multiprocessors;
  properties->integrated = card.is_integrated ? 1 : 0;
  properties->pciBusID = 1 + gpu;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int gpu) {
  switch (attribute) {
    case cudaDevAttrClockRate: *value = 1000 * card_of(gpu).megahertz; break;
    case cudaDevAttrSingleToDoublePrecisionPerfRatio: *value = card_of(gpu).singles_per_double; break;
    case cudaDevAttrComputeCapabilityMajor: *value = card_of(gpu).major; break;
    case cudaDevAttrComputeCapabilityMinor: *value = card_of(gpu).minor; break;
    case cudaDevAttrMultiProcessorCount: *value = card_of(gpu).multiprocessors; break;
    case cudaDevAttrIntegrated: *value = card_of(gpu).is_integrated ? 1 : 0; break;
    case cudaDevAttrConcurrentKernels: *value = 1; break;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin: *value = 48 << 10; break;
    case cudaDevAttrPciBusId: *value = 1 + gpu; break;
    case cudaDevAttrPciDomainId:
    case cudaDevAttrPciDeviceId: *value = 0; break;
    default: return cudaErrorInvalidValue;
  }
  return cudaSuccess;
}

cudaError_t cudaDeviceCanAccessPeer(int* can, int gpu, int peer) {
  const auto groups = list_in<int>("SIMULATED_PEER_GROUPS");
  *can = groups.empty() || groups.at(gpu) == groups.at(peer) ? 1 : 0;
  return cudaSuccess;
}

cudaError_t cudaDeviceEnablePeerAccess(int /*peer*/, unsigned /*flags*/) { return cudaSuccess; }

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  *free = simulated::free_bytes();
  *total = std::ranges::max(free_mebibytes()) << 20U;
  return cudaSuccess;
}

// The real cuBLAS passes this question on too, so the two never report different versions.
cublasStatus_t cublasGetProperty(libraryPropertyType part, int* value) {
  return cublasLtGetProperty(part, value);
}

cublasStatus_t cublasLtGetProperty(libraryPropertyType part, int* value) {
  *value = list_in<int>("SIMULATED_CUBLAS", "13 2 0").at(part);
  return CUBLAS_STATUS_SUCCESS;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
