#include "kernels/cuda/loader/virtual_gpus.hpp"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdlib>
#include <map>

namespace outcore::cuda {
namespace {

const Installation* runtime = nullptr;
int per_card = 1;
int cards = 0;
thread_local int selected = 0;

template <class... Arguments>
cudaError_t call(const char* function, Arguments... arguments) {
  return reinterpret_cast<cudaError_t (*)(Arguments...)>(runtime->find(function))(arguments...);
}

cudaError_t count_gpus(int* count) {
  *count = cards * per_card;
  return cudaSuccess;
}

cudaError_t select_gpu(int gpu) {
  selected = gpu;
  return call("cudaSetDevice", card_of(gpu));
}

// Another library may have selected another card meanwhile.
cudaError_t get_selected(int* gpu) {
  const cudaError_t status = call("cudaGetDevice", gpu);
  if (*gpu == card_of(selected)) *gpu = selected;
  return status;
}

cudaError_t get_attribute(int* value, cudaDeviceAttr attribute, int gpu) {
  return call("cudaDeviceGetAttribute", value, attribute, card_of(gpu));
}

cudaError_t get_memory(std::size_t* free, std::size_t* total) {
  const cudaError_t status = call("cudaMemGetInfo", free, total);
  *free /= per_card;
  *total /= per_card;
  return status;
}

cudaError_t can_access_peer(int* can, int gpu, int peer) {
  *can = 1;
  return card_of(gpu) == card_of(peer) ? cudaSuccess
                                       : call("cudaDeviceCanAccessPeer", can, card_of(gpu), card_of(peer));
}

cudaError_t enable_peer_access(int peer, unsigned flags) {
  return card_of(selected) == card_of(peer) ? cudaSuccess
                                            : call("cudaDeviceEnablePeerAccess", card_of(peer), flags);
}

cudaError_t copy_from_peer(void* target, int gpu, const void* source, int peer, std::size_t bytes,
                           cudaStream_t stream) {
  return call("cudaMemcpyPeerAsync", target, card_of(gpu), source, card_of(peer), bytes, stream);
}

}  // namespace

void start_virtual_gpus(const Installation& installation) {
  const char* const setting = std::getenv("OUTCORE_VIRTUAL_GPUS");
  if (setting == nullptr) return;
  runtime = &installation;
  if (call("cudaGetDeviceCount", &cards) == cudaSuccess && cards > 0)
    per_card = static_cast<int>(std::clamp(std::strtol(setting, nullptr, 10), 1L, 8L));
}

void* virtual_stand_in(std::string_view function) {
  if (per_card == 1) return nullptr;
  const std::map<std::string_view, void*> stand_ins{
      {"cudaGetDeviceCount", reinterpret_cast<void*>(count_gpus)},
      {"cudaSetDevice", reinterpret_cast<void*>(select_gpu)},
      {"cudaGetDevice", reinterpret_cast<void*>(get_selected)},
      {"cudaDeviceGetAttribute", reinterpret_cast<void*>(get_attribute)},
      {"cudaMemGetInfo", reinterpret_cast<void*>(get_memory)},
      {"cudaDeviceCanAccessPeer", reinterpret_cast<void*>(can_access_peer)},
      {"cudaDeviceEnablePeerAccess", reinterpret_cast<void*>(enable_peer_access)},
      {"cudaMemcpyPeerAsync", reinterpret_cast<void*>(copy_from_peer)}};
  return stand_ins.contains(function) ? stand_ins.at(function) : nullptr;
}

int card_of(int gpu) { return per_card == 1 ? gpu : gpu % cards; }

int gpus_per_card() { return per_card; }

}  // namespace outcore::cuda
