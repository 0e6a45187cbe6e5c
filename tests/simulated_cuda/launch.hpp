#pragma once

#include <functional>
#include <string_view>

#include "kernels/portable/numbers.hpp"
#include "tests/simulated_cuda/ownership.hpp"

namespace simulated {

using Work = std::function<void()>;

/// A launch of one of our own kernels in f64. The addresses that it gives out have been checked.
struct Launch {
  std::string_view kernel;  ///< This is the mangled name.
  void** arguments = nullptr;
  void* stream = nullptr;

  [[nodiscard]] bool is(std::string_view word) const { return kernel.find(word) != std::string_view::npos; }

  /// Returns a member of an argument whose earlier members take `offset` bytes.
  template <class T>
  [[nodiscard]] T get(int argument, std::size_t offset = 0) const {
    const T value = *reinterpret_cast<const T*>(static_cast<const char*>(arguments[argument]) + offset);
    if constexpr (std::is_pointer_v<T>) require_usable(stream, value);
    return value;
  }

  [[nodiscard]] outcore::TileView checked(outcore::TileView view) const {
    if (!view.empty()) require_usable(stream, view.data);
    return view;
  }

  [[nodiscard]] outcore::TileView view(outcore::portable::Block<double> block) const {
    return checked(
        {reinterpret_cast<std::byte*>(block.data), outcore::DType::f64, block.rows, block.cols, block.ld});
  }

  [[nodiscard]] outcore::TileView block(int argument, std::size_t offset = 0) const {
    return view(get<outcore::portable::Block<double>>(argument, offset));
  }
};

/// Returns the work of a kernel that runs as itself on emulated threads, or whose arguments have a type that
/// only those threads' code knows. It is empty for any other kernel.
Work emulated_work_of(const Launch& launch);

}  // namespace simulated
