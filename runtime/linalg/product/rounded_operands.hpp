#pragma once

#include "kernels/tile/conversion.hpp"
#include "linalg/common/operation.hpp"

namespace outcore {

/// The operands of a product that adds up in single precision: under --math, or where they are in half
/// precision as it is. They are rounded as they are read, so every device multiplies the same numbers.
class RoundedOperands {
 public:
  struct Operand {
    std::shared_ptr<const Input> input;
    /// The rows of op(input) become the product's rows, or for the right operand its columns.
    Op op = Op::none;
  };

  /// Returns nothing for a product in the job's own type. Otherwise it also updates the workload.
  static std::optional<RoundedOperands> choose(Math math, std::vector<Operand> operands, Workload& workload);

  /// Finds the scales, with a pass over each operand that could leave the narrow type's range.
  void prepare(const PassContext& pass);

  [[nodiscard]] TiledMatrix load(Graph& graph, std::size_t index) const;
  /// Returns the same numbers, unscaled and in the job's type, for the check of the result.
  [[nodiscard]] TiledMatrix load_rounded(Graph& graph, std::size_t index) const;

  /// Tells whether the sums are the result as they stand, so that α and β can go into the products.
  [[nodiscard]] bool sums_are_final() const;
  /// Otherwise this outlet takes the sums, and delivers α sums + β c in c's tiles.
  [[nodiscard]] Outlet finish_into(Graph& graph, Scalar alpha, Scalar beta, const TiledMatrix& c,
                                   const Outlet& outlet) const;

 private:
  struct Scaled {
    Operand operand;
    bool needs_scales = false;
    std::shared_ptr<Scales> scales = std::make_shared<Scales>();
  };

  Math math_ = Math::strict;
  DType dtype_ = DType::f32;
  std::vector<Scaled> operands_;
  std::shared_ptr<Scales> of_product_ = std::make_shared<Scales>();
};

}  // namespace outcore
