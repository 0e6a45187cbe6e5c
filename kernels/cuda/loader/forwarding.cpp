// This file defines NVIDIA's functions as jumps through pointers, which loading an installation fills in.

#pragma GCC visibility push(default)
#include <cuda_runtime_api.h>
#pragma GCC visibility pop

#include <array>
#include <atomic>
#include <cstring>
#include <functional>
#include <list>
#include <mutex>
#include <utility>

#include "kernels/cuda/loader/installation.hpp"
#include "kernels/cuda/loader/loader.hpp"
#include "kernels/cuda/loader/virtual_gpus.hpp"

namespace outcore::cuda {
namespace {

int refuse() { return cudaErrorInsufficientDriver; }

}  // namespace

// A jump leaves all arguments where they are, so one definition serves any signature.
#ifdef __x86_64__
#define JUMP_THROUGH(pointer) "jmp *" pointer "(%rip)"
#elif defined(__aarch64__)
#define JUMP_THROUGH(pointer) "adrp x16, " pointer "\n ldr x16, [x16, :lo12:" pointer "]\n br x16"
#endif
#define ADAPTED(name)
#define FORWARDED(name)                                                                             \
  [[gnu::used]] void* target_##name __asm__("target_" #name) = reinterpret_cast<void*>(refuse);     \
  extern const char entry_##name __asm__("entry_" #name) __attribute__((visibility("hidden")));     \
  __asm__(".pushsection .text\n .p2align 4\n .globl " #name "\n .type " #name ", %function\n" #name \
          ":\nentry_" #name ":\n" JUMP_THROUGH("target_" #name) "\n .size " #name ", . - " #name    \
                                                                "\n .popsection");
#include "kernels/cuda/loader/functions.def"
#undef FORWARDED

namespace {

struct Forward {
  const char* name;
  const void* entry;
  void** target;
};

#define FORWARDED(name) {#name, &entry_##name, &target_##name},
const Forward forwards[] = {
#include "kernels/cuda/loader/functions.def"
};

/// The kernels of one source file. nvcc's code registers them as a program starts, before there is a runtime.
struct Module {
  void* code = nullptr;
  std::vector<std::function<void(void**)>> registrations;
  bool is_registered = false;
};

struct Loader {
  std::mutex mutex;
  std::vector<std::filesystem::path> package_folders;
  std::list<Module> modules;
  std::list<std::string> advice;  ///< Callers may still be reading any of these.
  Installation installation;
  std::atomic<bool> is_loaded = false;
};

/// The loader is never freed, because a call may still be running when the process exits.
Loader& loader() {
  static Loader& only = *new Loader;
  return only;
}

template <class Result = void, class... Arguments>
Result call(const char* function, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(loader().installation.find(function))(arguments...);
}

void register_with_runtime(Module& module) {
  if (std::exchange(module.is_registered, true)) return;
  void** const handle = call<void**>("__cudaRegisterFatBinary", module.code);
  for (const auto& registration : module.registrations) registration(handle);
  call("__cudaRegisterFatBinaryEnd", handle);
}

/// A later runtime may fill in a longer structure than the caller has. Its first bytes mean the same.
template <class Argument>
cudaError_t query(const char* function, void* result, std::size_t bytes, Argument argument) {
  if (!loader().is_loaded) return cudaErrorInsufficientDriver;
  std::array<std::uint64_t, 512> room{};
  const auto status = call<cudaError_t>(function, room.data(), argument);
  std::memcpy(result, room.data(), bytes);
  return status;
}

/// CUDA 13 has moved the fields after maxGridSize, so those in use come from attributes.
cudaError_t describe(cudaDeviceProp* gpu, int number) {
  const int card = card_of(number);
  *gpu = {};
  cudaError_t status = query("cudaGetDeviceProperties", gpu, offsetof(cudaDeviceProp, maxGridSize), card);
  gpu->totalGlobalMem /= gpus_per_card();
  gpu->uuid.bytes[sizeof gpu->uuid - 1] ^= static_cast<char>(number - card);
  for (const auto& [field, attribute] : {std::pair{&gpu->major, cudaDevAttrComputeCapabilityMajor},
                                         {&gpu->minor, cudaDevAttrComputeCapabilityMinor},
                                         {&gpu->multiProcessorCount, cudaDevAttrMultiProcessorCount},
                                         {&gpu->integrated, cudaDevAttrIntegrated},
                                         {&gpu->concurrentKernels, cudaDevAttrConcurrentKernels},
                                         {&gpu->pciDomainID, cudaDevAttrPciDomainId},
                                         {&gpu->pciBusID, cudaDevAttrPciBusId},
                                         {&gpu->pciDeviceID, cudaDevAttrPciDeviceId}}) {
    if (status == cudaSuccess) status = call<cudaError_t>("cudaDeviceGetAttribute", field, attribute, card);
  }
  return status;
}

}  // namespace
}  // namespace outcore::cuda

using namespace outcore::cuda;

// NOLINTBEGIN(*-reserved-identifier, *-identifier-naming, *-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)
extern "C" {

const char* outcore_cuda_load() {
  Loader& state = loader();
  if (state.is_loaded) return nullptr;
  const std::lock_guard lock(state.mutex);
  if (state.is_loaded) return nullptr;
  const auto [found, advice] = open_installation(state.package_folders);
  if (!found) {
    if (state.advice.empty() || state.advice.back() != advice) state.advice.push_back(advice);
    return advice.empty() ? nullptr : state.advice.back().c_str();
  }
  state.installation = *found;
  start_virtual_gpus(state.installation);
  for (const Forward& forward : forwards) {
    if (void* const target = found->find(forward.name)) *forward.target = target;
    if (void* const stand_in = virtual_stand_in(forward.name)) *forward.target = stand_in;
  }
  for (Module& module : state.modules) register_with_runtime(module);
  state.is_loaded = true;
  return nullptr;
}

void outcore_cuda_add_packages(const char* folder) {
  const std::lock_guard lock(loader().mutex);
  loader().package_folders.emplace_back(folder);
}

const void* outcore_cuda_target_of(const void* function) {
  for (const Forward& forward : forwards) {
    if (forward.entry == function) return loader().is_loaded ? *forward.target : nullptr;
  }
  return function;
}

void** __cudaRegisterFatBinary(void* code) {
  const std::lock_guard lock(loader().mutex);
  return reinterpret_cast<void**>(&loader().modules.emplace_back(Module{code}));
}

void __cudaRegisterFunction(void** module, const char* address, char* symbol, const char* name,
                            int most_threads, void* thread, void* block, void* block_size, void* grid_size,
                            int* warp_size) {
  reinterpret_cast<Module*>(module)->registrations.emplace_back([=](void** handle) {
    call("__cudaRegisterFunction", handle, address, symbol, name, most_threads, thread, block, block_size,
         grid_size, warp_size);
  });
}

void __cudaRegisterFatBinaryEnd(void** module) {
  const std::lock_guard lock(loader().mutex);
  if (loader().is_loaded) register_with_runtime(*reinterpret_cast<Module*>(module));
}

// Outcore's library is never unloaded, and at the exit the runtime has gone before it.
void __cudaUnregisterFatBinary(void** /*module*/) {}

// CUDA 12's header renames this function to cudaGetDeviceProperties_v2.
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* gpu, int number) { return describe(gpu, number); }

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* address) {
  return query("cudaPointerGetAttributes", attributes, sizeof *attributes, address);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel) {
  return query("cudaFuncGetAttributes", attributes, sizeof *attributes, kernel);
}
}
#pragma GCC visibility pop
// NOLINTEND(*-reserved-identifier, *-identifier-naming, *-inconsistent-declaration-parameter-name)
