#pragma once

#include <memory>
#include <vector>

#include "outcore/options.hpp"

namespace outcore {

class CholeskyFactor;

/// A sum down the columns has an entry for each column, like NumPy's axis 0.
enum class Axis : std::uint8_t { down_columns, along_rows };

enum class Norm : std::uint8_t { frobenius, one, infinity, two, nuclear };

struct Eigenpairs {
  Matrix values;   ///< They ascend.
  Matrix vectors;  ///< Each is a column.
};

/// A(p, :) = L U
struct LuResult {
  Matrix factors;      ///< This holds U, and L below its diagonal.
  Matrix permutation;  ///< This holds p in f64, counted from 0.
};

struct QrResult {
  Matrix r;
  Matrix q;
};

struct SvdResult {
  Matrix values;  ///< They descend.
  Matrix u;
  Matrix vh;
};

struct LstsqResult {
  Matrix solution;
  Matrix residuals;  ///< Each is the squared norm of a column of A X − B.
  Matrix singular_values;
};

/// Budgets, and what calls under them share: held results, and the GPU libraries once they have started.
/// Between calls it has no threads and no tiles. Copies are handles to one runtime. Any thread may call it;
/// the calls of a process take turns. Failures are thrown as the classes of error.hpp, and leave it usable.
class OUTCORE_API Runtime {
 public:
  explicit Runtime(Limits limits = {});
  /// runtime_on() of <outcore/mpi.hpp> calls this.
  static Runtime on_fortran_communicator(int communicator, const Limits& limits = {});
  // There is no move, so no handle is ever empty.
  Runtime(const Runtime&) = default;
  Runtime& operator=(const Runtime&) = default;

  /// A handle whose calls only plan. Their results have shapes and reports, and can be inputs of further
  /// plans.
  [[nodiscard]] Runtime plan() const;

  CholeskyFactor cholesky(const MatrixRef& a, const CholeskyOptions& options = {}, const Call& call = {});
  Matrix inverse(const MatrixRef& a, const SolveOptions& options = {}, const Call& call = {});
  Matrix inverse_diagonal(const MatrixRef& a, const SolveOptions& options = {}, const Call& call = {});
  Matrix solve(const MatrixRef& a, const MatrixRef& b, const SolveOptions& options = {},
               const Call& call = {});
  Matrix gemm(const MatrixRef& a, const MatrixRef& b, const GemmOptions& options = {}, const Call& call = {});
  Matrix gram(const MatrixRef& x, const GramOptions& options = {}, const Call& call = {});
  Eigenpairs eigh(const MatrixRef& a, const EighOptions& options = {}, const Call& call = {});
  Matrix eigenvalues(const MatrixRef& a, const EighOptions& options = {}, const Call& call = {});
  Matrix power(const MatrixRef& a, double exponent, const PowerOptions& options = {}, const Call& call = {});
  LuResult lu(const MatrixRef& a, const LuOptions& options = {}, const Call& call = {});
  QrResult qr(const MatrixRef& a, const QrOptions& options = {}, const Call& call = {});
  /// Returns R alone, which needs no memory for Q.
  Matrix qr_triangle(const MatrixRef& a, const Call& call = {});
  SvdResult svd(const MatrixRef& a, const SvdOptions& options = {}, const Call& call = {});
  Matrix singular_values(const MatrixRef& a, const SvdOptions& options = {}, const Call& call = {});
  Matrix lstsq(const MatrixRef& a, const MatrixRef& b, const LstsqOptions& options = {},
               const Call& call = {});
  LstsqResult least_squares(const MatrixRef& a, const MatrixRef& b, const LstsqOptions& options = {},
                            const Call& call = {});
  Matrix pinv(const MatrixRef& a, const LstsqOptions& options = {}, const Call& call = {});
  /// These two store what kernel_matrix() only describes.
  Matrix kernel(const MatrixRef& x, const KernelOptions& options = {}, const Call& call = {});
  Matrix cross_kernel(const MatrixRef& x, const MatrixRef& y, const KernelOptions& options = {},
                      const Call& call = {});
  Matrix convert(const MatrixRef& a, const Call& call = {});

  /// Any of the above, by the command line's name for it. The main result comes first.
  std::vector<Matrix> run(std::string_view command, const Arguments& arguments, const Call& call = {});

  // The reductions add up in double precision, and give that. A vector counts as one column.
  Matrix sum(const MatrixRef& a, Axis axis, const Call& call = {});
  Matrix mean(const MatrixRef& a, Axis axis, const Call& call = {});
  Scalar sum(const MatrixRef& a, const Call& call = {});
  Scalar trace(const MatrixRef& a, const Call& call = {});
  /// Returns the sum of conj(a(i, j)) b(i, j).
  Scalar vdot(const MatrixRef& a, const MatrixRef& b, const Call& call = {});
  double norm(const MatrixRef& a, Norm kind = Norm::frobenius, const Call& call = {});

  /// Returns a copy of the entries, column by column.
  template <class T>
  std::vector<T> to_vector(const MatrixRef& a) {
    static_assert(element_type_of<T>() <= ElementType::c128,
                  "the entries are float, double or their complex types");
    std::vector<T> entries;
    const Output::Allocate allocate = [&](Shape shape, bool /*is_vector*/, DType /*dtype*/) {
      entries.resize(shape.rows * shape.cols);
      return View::by_columns(entries.data(), shape);
    };
    convert(a, {.out = allocate, .dtype = static_cast<DType>(element_type_of<T>())});
    return entries;
  }

  struct State;

 private:
  std::shared_ptr<State> state_;
  bool plans_ = false;
};

/// A = L Lᴴ, ready to solve again and again.
class OUTCORE_API CholeskyFactor {
 public:
  /// Takes over a factor that exists already, in the given triangle of `factor`.
  CholeskyFactor(const Runtime& runtime, Matrix factor, Triangle triangle = Triangle::lower);

  [[nodiscard]] const Matrix& matrix() const { return factor_; }
  /// Returns log det A. Unless Runtime::cholesky() made the factor, this reads its diagonal.
  [[nodiscard]] double logdet() const;

  Matrix solve(const MatrixRef& b, const Call& call = {});
  Matrix inverse(const Call& call = {});
  Matrix inverse_diagonal(const Call& call = {});

 private:
  Runtime runtime_;
  Matrix factor_;
  SolveOptions options_;
};

/// A(p, :) = L U, ready to solve again and again.
class OUTCORE_API LuFactor {
 public:
  LuFactor(const Runtime& runtime, LuResult result) : runtime_(runtime), result_(std::move(result)) {}

  [[nodiscard]] const LuResult& result() const { return result_; }

  /// Returns X with op(A) X = B.
  Matrix solve(const MatrixRef& b, Op op = Op::none, const Call& call = {});
  Matrix inverse(const Call& call = {});

 private:
  Runtime runtime_;
  LuResult result_;
};

}  // namespace outcore
