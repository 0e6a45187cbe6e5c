#pragma once

#include <array>
#include <map>
#include <memory>
#include <span>

#include "kernels/cuda/gpu.hpp"
#include "kernels/portable/residues.hpp"

namespace outcore::cuda {

/// Does IntegerProducts with cuBLASLt on the current GPU, and remembers a kernel for each shape.
class IntegerMultiplier {
 public:
  void multiply(const IntegerProducts& job, Stream stream, std::span<std::byte> workspace);

 private:
  struct Choice;

  std::shared_ptr<void> handle_;
  std::map<std::array<Index, 7>, std::shared_ptr<const Choice>> choices_;
};

}  // namespace outcore::cuda
