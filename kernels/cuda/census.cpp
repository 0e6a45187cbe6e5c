// This file lists the GPUs and whether this build can run on them. Nothing here makes a CUDA context.

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <mutex>

#include "kernels/cuda/check.hpp"
#include "kernels/cuda/gpu.hpp"
#include "kernels/cuda/loader/loader.hpp"

namespace outcore::cuda {
namespace {

/// Our kernels are compiled for these compute capabilities, given as 10 × major + minor, oldest first.
constexpr std::array built_capabilities{OUTCORE_CUDA_CAPABILITIES};

std::string dotted(int capability) { return fmt::format("{}.{}", capability / 10, capability % 10); }

int driver_version() {
  int version = 0;
  cudaDriverGetVersion(&version);
  return version;
}

std::string old_driver_message() {
  return fmt::format("this build needs a newer NVIDIA driver, for CUDA {}, and the present one supports {}",
                     cuda_version_text(CUDART_VERSION), cuda_version_text(driver_version()));
}

std::string obstacle_for(int capability) {
  // Machine code runs on the later GPUs of its own major version.
  if (std::ranges::any_of(built_capabilities,
                          [&](int built) { return built / 10 == capability / 10 && built <= capability; }))
    return {};
  if (capability < built_capabilities.back()) {
    const bool is_too_old = capability < built_capabilities.front();
    return fmt::format("it has compute capability {}, and this build {}", dotted(capability),
                       is_too_old ? fmt::format("needs {} or later", dotted(built_capabilities.front()))
                                  : "has no code for that");
  }
  // The driver has to compile the newest PTX, which it can only do for a toolkit that it knows.
  if (driver_version() >= CUDART_VERSION) return {};
  return fmt::format("to compile its kernels for compute capability {}, {}", dotted(capability),
                     old_driver_message());
}

/// Some cuBLAS releases free such a GPU's tensor memory twice, which harms kernels on other streams.
std::string stream_hazard_for(int major) {
  if (major != 10 && major != 11) return {};
  std::pair<int, int> blas;
  cublasGetProperty(MAJOR_VERSION, &blas.first);
  cublasGetProperty(MINOR_VERSION, &blas.second);
  if (blas < std::pair{12, 8} || blas >= std::pair{13, 2}) return {};
  return fmt::format("cuBLAS {}.{} can corrupt results on several streams at compute capability {}.x",
                     blas.first, blas.second, major);
}

std::string identity_of(const cudaUUID_t& uuid) {
  std::string identity;
  for (const char byte : uuid.bytes) identity += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  // The slices of one card under MIG may all report its UUID, but each has memory of its own.
  const char* const visible = std::getenv("CUDA_VISIBLE_DEVICES");
  if (visible != nullptr && std::string_view(visible).starts_with("MIG-")) identity += visible;
  return identity;
}

/// Reads an attribute that only refines the model of the GPU's speed, so a GPU that lacks it is still used.
int attribute_or(cudaDeviceAttr attribute, int gpu, int otherwise) {
  int value = 0;
  if (cudaDeviceGetAttribute(&value, attribute, gpu) != cudaSuccess) cudaGetLastError();
  return value > 0 ? value : otherwise;
}

GpuInfo query_gpu(int gpu) {
  constexpr int usual_kilohertz = 1'800'000;
  load_libraries();
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, gpu), "cudaGetDeviceProperties");
  const int capability = 10 * properties.major + properties.minor;
  return {.name = properties.name,
          .identity = identity_of(properties.uuid),
          .bus_address = fmt::format("{:04x}:{:02x}:{:02x}.0", properties.pciDomainID, properties.pciBusID,
                                     properties.pciDeviceID),
          .total = static_cast<Bytes>(properties.totalGlobalMem),
          .shares_host_memory = properties.integrated != 0,
          .capability = capability,
          .multiprocessors = properties.multiProcessorCount,
          .hertz = 1e3 * attribute_or(cudaDevAttrClockRate, gpu, usual_kilohertz),
          .singles_per_double = attribute_or(cudaDevAttrSingleToDoublePrecisionPerfRatio, gpu, 2),
          .obstacle = obstacle_for(capability),
          .stream_hazard = stream_hazard_for(properties.major)};
}

}  // namespace

GpuSurvey survey_gpus() {
  if (const char* const obstacle = outcore_cuda_load()) return {.why_none = obstacle, .is_unusable = true};
  if (!has_libraries()) return {.why_none = "no NVIDIA driver is loaded, or it has no GPU"};
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count > 0) return {.gpus = count};
  cudaGetLastError();
  // The runtime blames the driver's age even when there is no driver.
  if (driver_version() == 0) return {.why_none = "no NVIDIA driver is loaded"};
  if (status == cudaSuccess || status == cudaErrorNoDevice)
    return {.why_none = cudaGetErrorString(cudaErrorNoDevice)};
  return {.why_none = status == cudaErrorInsufficientDriver
                          ? old_driver_message()
                          : fmt::format("the NVIDIA driver does not start: {}", cudaGetErrorString(status)),
          .is_unusable = true};
}

const GpuInfo& describe_gpu(int gpu) {
  // Some of the queries take milliseconds, which a small job on a warm GPU would notice. The answers are
  // never freed, because a call may still be running when the process exits.
  static std::mutex mutex;
  static auto& known = *new std::map<int, GpuInfo>;
  const std::lock_guard lock(mutex);
  if (!known.contains(gpu)) known.emplace(gpu, query_gpu(gpu));
  return known.at(gpu);
}

}  // namespace outcore::cuda
