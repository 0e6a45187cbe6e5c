#pragma once

#include "kernels/kernel.hpp"

// The O(b³) kernels. Device documents the maths of each.

namespace outcore {

struct Gemm {
  Op op_a = Op::none;
  Op op_b = Op::none;
  Scalar alpha = 1;
  Scalar beta = 1;
  Accuracy accuracy = Accuracy::entrywise;

  static constexpr KernelTraits traits{.name = "gemm"};
  [[nodiscard]] Parameters parameters() const { return {op_a, op_b, alpha, beta}; }
  [[nodiscard]] auto access() const {
    return std::array{Access::read, Access::read, accumulator_access(beta)};
  }
  [[nodiscard]] double flops(TileView a, TileView /*b*/, TileView c) const {
    return 2 * volume(c.rows, c.cols, op_a == Op::none ? a.cols : a.rows);
  }
  void operator()(Blas& device, TileView a, TileView b, TileView c) const {
    device.gemm(op_a, op_b, alpha, a, b, beta, c);
  }
};

struct Herk {
  Op op = Op::none;
  double alpha = 1;
  double beta = 1;
  Accuracy accuracy = Accuracy::entrywise;

  static constexpr KernelTraits traits{.name = "herk"};
  [[nodiscard]] Parameters parameters() const { return {op, alpha, beta}; }
  [[nodiscard]] auto access() const { return std::array{Access::read, accumulator_access(beta)}; }
  static double flops(TileView a, TileView c) { return volume(c.rows, a.rows, a.cols); }
  void operator()(Blas& device, TileView a, TileView c) const;
};

struct Trsm {
  Side side = Side::left;
  Op op = Op::none;
  Part part = Part::lower;

  static constexpr KernelTraits traits{.name = "trsm", .urgent = true};
  [[nodiscard]] Parameters parameters() const { return {side, op, part}; }
  static auto access() { return std::array{Access::read, Access::update}; }
  static double flops(TileView l, TileView b) { return volume(l.rows, b.rows, b.cols); }
  void operator()(Blas& device, TileView l, TileView b) const;
};

struct Trmm {
  Side side = Side::left;
  Op op = Op::none;
  Scalar alpha = 1;

  static constexpr KernelTraits traits{.name = "trmm"};
  [[nodiscard]] Parameters parameters() const { return {side, op, alpha}; }
  static auto access() { return std::array{Access::read, Access::read, Access::write}; }
  static double flops(TileView l, TileView b, TileView /*c*/) { return volume(l.rows, b.rows, b.cols); }
  void operator()(Device& device, TileView l, TileView b, TileView c) const {
    device.trmm(side, op, alpha, l, b, c);
  }
};

/// The status tile is one 32-bit word.
struct Potrf {
  static constexpr KernelTraits traits{.name = "potrf", .urgent = true};
  static auto access() { return std::array{Access::update, Access::write}; }
  static double flops(TileView a, TileView /*status*/) { return volume(a.rows, a.rows, a.rows) / 3; }
  void operator()(Device& device, TileView a, TileView status) const {
    device.potrf(a, status.as<std::int32_t>());
  }
};

}  // namespace outcore
