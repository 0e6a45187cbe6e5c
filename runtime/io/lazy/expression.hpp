#pragma once

#include <vector>

#include "io/source.hpp"
#include "kernels/portable/formula.hpp"

namespace outcore {

/// A matrix that is computed from others, entry by entry, whenever a block of it is read. The arithmetic is
/// in double precision, and the entries are rounded once. io/lazy/algebra.hpp builds these.
class Expression final : public Source {
 public:
  /// An expression may have this many operations, where a part that is used twice counts twice.
  static constexpr Index most_operations = 1000;

  struct Operand {
    SourcePtr source;
    IndexMap map;  ///< This leads from the expression's entry to the operand's.
  };

  struct Node {
    /// Operator::array is a view of its one operand. Operator::radial has two matrices of points, and then
    /// perhaps a vector of length scales.
    Operator op = Operator::constant;
    std::vector<Operand> operands;
    Scalar number;  ///< This is the constant, or a kernel's one length scale.
    RadialFunction function;
  };

  /// `info` needs only the name, the shape, the type and what is known by construction.
  Expression(Node node, SourceInfo info);

  /// Returns null for any other kind of source.
  static const Expression* in(const Source& source) { return dynamic_cast<const Expression*>(&source); }

  [[nodiscard]] const Node& node() const { return node_; }
  /// Tells whether it, or any part of it, is complex.
  [[nodiscard]] bool has_complex_part() const { return has_complex_part_; }
  /// Tells whether fewer intermediate results are alive if the second of two operands is evaluated first.
  [[nodiscard]] bool starts_with_second() const;

  [[nodiscard]] const SourceInfo& info() const override { return info_; }
  void prepare(const PassContext& pass) const override;
  void check_copy(const PassContext& pass) const override;
  void read(TileView block) const override;
  void for_each_store(const std::function<void(const Source&)>& visit) const override;

 private:
  void take_account_of(const Operand& operand);

  Node node_;
  SourceInfo info_;
  Index operations_ = 1;
  int intermediates_ = 1;
  bool has_complex_part_;
  bool is_view_;             // It only picks entries of a stored matrix, and so needs no arithmetic.
  bool reads_rows_ = false;  // Some stored matrix is cheap to read along the expression's rows.
  bool reads_columns_ = false;
};

/// Fills `block` with the entries of the view that `map` takes of `source`. Unless the source is stored or is
/// a view of one that is, the block must be in double precision, complex if any part is, and about as small
/// as staging_limit.
void evaluate(const Source& source, const IndexMap& map, TileView block);

}  // namespace outcore
