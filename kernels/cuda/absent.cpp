// This file implements gpu.hpp for a build without the CUDA toolkit.

#include "kernels/cuda/gpu.hpp"

namespace outcore::cuda {
namespace {

constexpr const char* reason = "this build has no CUDA support";

[[noreturn]] void refuse() { throw Error(ErrorKind::resources, reason); }

}  // namespace

GpuSurvey survey_gpus() { return {.gpus = 0, .why_none = reason}; }

const GpuInfo& describe_gpu(int /*gpu*/) { refuse(); }

Bytes free_memory(int /*gpu*/) { refuse(); }

double upload_rate(int /*gpu*/) { refuse(); }

bool has_peer_access(int /*gpu*/, int /*source*/) { refuse(); }

void select(int /*gpu*/) { refuse(); }

KeepCurrentGpu::KeepCurrentGpu() = default;

KeepCurrentGpu::~KeepCurrentGpu() { previous_ = -1; }

std::shared_ptr<std::byte> allocate(int /*gpu*/, Bytes /*bytes*/) { refuse(); }

std::shared_ptr<void> pin(std::byte* /*data*/, Bytes /*bytes*/) { return nullptr; }

void upload(Stream /*stream*/, std::byte* /*gpu_target*/, const std::byte* /*host_source*/, Bytes /*bytes*/) {
  refuse();
}

void download(Stream /*stream*/, std::byte* /*host_target*/, const std::byte* /*gpu_source*/,
              Bytes /*bytes*/) {
  refuse();
}

void copy_on_gpu(Stream /*stream*/, std::byte* /*target*/, const std::byte* /*source*/, Bytes /*bytes*/) {
  refuse();
}

void copy_between_gpus(Stream /*stream*/, GpuAddress /*target*/, GpuAddress /*source*/, Bytes /*bytes*/) {
  refuse();
}

void synchronize(Stream /*stream*/) { refuse(); }

void check_health(Stream /*stream*/) { refuse(); }

std::shared_ptr<void> make_stream(bool /*is_urgent*/) { refuse(); }

// NOLINTBEGIN(readability-convert-member-functions-to-static)
Event::Event() { refuse(); }
void Event::record(Stream /*stream*/) { refuse(); }
void Event::hold_back(Stream /*other*/) const { refuse(); }
void Event::wait() const { refuse(); }
// NOLINTEND(readability-convert-member-functions-to-static)

void copy_runs(Direction /*direction*/, std::byte* /*target*/, Bytes /*target_pitch*/,
               const std::byte* /*source*/, Bytes /*source_pitch*/, Bytes /*bytes*/, Index /*count*/) {
  refuse();
}

void clear_runs(std::byte* /*target*/, Bytes /*pitch*/, Bytes /*bytes*/, Index /*count*/) { refuse(); }

void synchronize_gpu(int /*gpu*/) { refuse(); }

std::unique_ptr<GpuDevice> make_device(int /*gpu*/) { refuse(); }

std::vector<Library> loaded_libraries() { return {}; }

}  // namespace outcore::cuda
