#include "kernels/host/host_device.hpp"

#include <cblas.h>

#include <vector>

#include "kernels/host/careful.hpp"
#include "kernels/host/lapack.hpp"
#include "kernels/host/spectral.hpp"
#include "kernels/portable/formula.hpp"
#include "kernels/portable/two_bit_columns.hpp"
#include "kernels/profile.hpp"
#include "kernels/tile/largest.hpp"
#include "kernels/tile/scalar.hpp"
#include "support/parallel.hpp"
#include "support/sizes.hpp"

namespace outcore::host {
namespace {

template <class T>
CBLAS_TRANSPOSE to_cblas(Op op) {
  if (op == Op::none) return CblasNoTrans;
  return op == Op::adjoint && is_complex_v<T> ? CblasConjTrans : CblasTrans;
}

CBLAS_SIDE to_cblas(Side side) { return side == Side::left ? CblasLeft : CblasRight; }

/// CBLAS takes a real coefficient by value and a complex one by address.
template <class T>
auto coefficient(const T& value) {
  if constexpr (is_complex_v<T>) {
    return &value;
  } else {
    return value;
  }
}

/// trsm and trmm share their arguments.
template <class T, class Routine>
void triangular(Routine routine, Side side, Op op, T alpha, TileView l, TileView b, Part part = Part::lower) {
  routine(CblasColMajor, to_cblas(side), part == Part::upper ? CblasUpper : CblasLower, to_cblas<T>(op),
          part == Part::unit_lower ? CblasUnit : CblasNonUnit, to_int32(b.rows), to_int32(b.cols),
          coefficient(alpha), l.as<T>(), to_int32(l.ld), b.as<T>(), to_int32(b.ld));
}

class HostDevice final : public Device {
 public:
  [[nodiscard]] Leaves leaves() const override { return {.trsm = 64, .herk = 1024}; }

  void gemm(Op op_a, Op op_b, Scalar alpha, TileView a, TileView b, Scalar beta, TileView c) override {
    if (is_half(a.dtype)) return gemm_of_halves(*this, op_a, op_b, alpha, a, b, beta, c);
    dispatch(c.dtype, [&]<class T>(T) {
      // gemm would copy all of a for the sake of one column.
      if (c.cols == 1 && op_b == Op::none && beta == 1.0 && !a.empty()) {
        return for_type<T>(cblas_sgemv, cblas_dgemv, cblas_cgemv, cblas_zgemv)(
            CblasColMajor, to_cblas<T>(op_a), to_int32(a.rows), to_int32(a.cols),
            coefficient(scalar_cast<T>(alpha)), a.as<T>(), to_int32(a.ld), b.as<T>(), 1, coefficient(T{1}),
            c.as<T>(), 1);
      }
      for_type<T>(cblas_sgemm, cblas_dgemm, cblas_cgemm, cblas_zgemm)(
          CblasColMajor, to_cblas<T>(op_a), to_cblas<T>(op_b), to_int32(c.rows), to_int32(c.cols),
          to_int32(op_a == Op::none ? a.cols : a.rows), coefficient(scalar_cast<T>(alpha)), a.as<T>(),
          to_int32(a.ld), b.as<T>(), to_int32(b.ld), coefficient(scalar_cast<T>(beta)), c.as<T>(),
          to_int32(c.ld));
    });
  }

  void inner_products(TileView a, TileView b, TileView c) override { host::inner_products(*this, a, b, c); }

  void herk(Op op, double alpha, TileView a, double beta, TileView c) override {
    dispatch(c.dtype, [&]<class T>(T) {
      for_type<T>(cblas_ssyrk, cblas_dsyrk, cblas_cherk, cblas_zherk)(
          CblasColMajor, CblasLower, to_cblas<T>(op), to_int32(c.rows),
          to_int32(op == Op::none ? a.cols : a.rows), static_cast<RealOf<T>>(alpha), a.as<T>(),
          to_int32(a.ld), static_cast<RealOf<T>>(beta), c.as<T>(), to_int32(c.ld));
    });
  }

  void trsm(Side side, Op op, TileView l, TileView b, Part part) override {
    if (part != Part::unit_lower && has_extreme_pivot(l))
      return substitute_by_division(*this, side, op, l, b, part);
    dispatch(b.dtype, [&]<class T>(T) {
      triangular(for_type<T>(cblas_strsm, cblas_dtrsm, cblas_ctrsm, cblas_ztrsm), side, op, T{1}, l, b, part);
    });
  }

  void trmm(Side side, Op op, Scalar alpha, TileView l, TileView b, TileView c) override {
    copy(b, c);
    dispatch(c.dtype, [&]<class T>(T) {
      triangular(for_type<T>(cblas_strmm, cblas_dtrmm, cblas_ctrmm, cblas_ztrmm), side, op,
                 scalar_cast<T>(alpha), l, c);
    });
  }

  void potrf(TileView a, std::int32_t* status) override {
    const int n = to_int32(a.rows);
    const int ld = to_int32(a.ld);
    dispatch(a.dtype, [&]<class T>(T) {
      if constexpr (std::is_same_v<T, float>) LAPACK_spotrf("L", &n, a.as<T>(), &ld, status);
      if constexpr (std::is_same_v<T, double>) LAPACK_dpotrf("L", &n, a.as<T>(), &ld, status);
      if constexpr (std::is_same_v<T, std::complex<float>>) LAPACK_cpotrf("L", &n, a.as<T>(), &ld, status);
      if constexpr (std::is_same_v<T, std::complex<double>>) LAPACK_zpotrf("L", &n, a.as<T>(), &ld, status);
    });
  }

  void getrf(TileView a, std::int64_t* pivots, TileView /*work*/) override {
    const int m = to_int32(a.rows);
    const int n = to_int32(a.cols);
    const int ld = to_int32(a.ld);
    std::vector<int> narrow_pivots(n);
    int zero_pivot = 0;
    // OpenBLAS's own getrf goes wrong at a subnormal pivot. LAPACK's recursive one does not, but is slower.
    const std::vector<bool> is_lifted = lift_columns(a);
    const bool is_safe = std::find(is_lifted.begin(), is_lifted.end(), false) == is_lifted.end();
    dispatch(a.dtype, [&]<class T>(T) {
      // The two routines have different return types in recent headers of OpenBLAS.
      const auto factor_by = [&](auto routine) {
        routine(&m, &n, a.as<T>(), &ld, narrow_pivots.data(), &zero_pivot);
      };
      if (is_safe) return factor_by(for_type<T>(LAPACK_sgetrf, LAPACK_dgetrf, LAPACK_cgetrf, LAPACK_zgetrf));
      factor_by(for_type<T>(LAPACK_sgetrf2, LAPACK_dgetrf2, LAPACK_cgetrf2, LAPACK_zgetrf2));
    });
    undo_lift_in_u(a, is_lifted);
    std::copy(narrow_pivots.begin(), narrow_pivots.end(), pivots);
  }

  void move_rows(const RowMove* moves, Index count, bool undo, TileView a) override {
    const Index batches = ceil_div(count, RowMove::batch);
    const auto from = undo ? &RowMove::to : &RowMove::from;
    const auto to = undo ? &RowMove::from : &RowMove::to;
    dispatch(a.dtype, [&]<class T>(T) {
      std::array<T, RowMove::batch> lifted;
      for (Index j = 0; j < a.cols; ++j) {
        for (Index step = 0; step < batches; ++step) {
          const Index first = (undo ? batches - 1 - step : step) * RowMove::batch;
          const Index size = std::min(RowMove::batch, count - first);
          for (Index i = 0; i < size; ++i) lifted[i] = a.at<T>(moves[first + i].*from, j);
          for (Index i = 0; i < size; ++i) {
            if (moves[first + i].to != moves[first + i].from) a.at<T>(moves[first + i].*to, j) = lifted[i];
          }
        }
      }
    });
  }

  void measure_columns(TileView a, Index height, TileView largest) override {
    for (Index j = 0; j < a.cols; ++j)
      largest.at<double>(j, 0) = largest_part_in(a.block(0, j, {std::min(height + j, a.rows), 1}));
  }

  void fill(double value, TileView a) override {
    dispatch(a.dtype, [&]<class T>(T) {
      for (Index j = 0; j < a.cols; ++j) std::fill_n(a.as<T>() + j * a.ld, a.rows, scalar_cast<T>(value));
    });
  }

  void copy(TileView from, TileView to) override {
    dispatch(to.dtype, [&]<class T>(T) {
      for (Index j = 0; j < to.cols; ++j)
        std::copy_n(from.as<T>() + j * from.ld, to.rows, to.as<T>() + j * to.ld);
    });
  }

  void add(TileView from, TileView to) override {
    dispatch(to.dtype, [&]<class T>(T) {
      for (Index j = 0; j < to.cols; ++j) {
        T* const column = to.as<T>() + j * to.ld;
        std::transform(column, column + to.rows, from.as<T>() + j * from.ld, column, std::plus{});
      }
    });
  }

  void evaluate(const TileEvaluation& job) override {
    for (Index j = 0; j < job.target.cols; ++j) {
      for (Index i = 0; i < job.target.rows; ++i)
        job.formula.is_complex ? job.handle<portable::Complex<double>>(i, j) : job.handle<double>(i, j);
    }
  }

  void export_tile(const TileExport& job) override {
    portable::dispatch(job.tile.dtype, [&]<class T>(T) {
      for (Index j = 0; j < job.tile.cols; ++j) {
        for (Index i = 0; i < job.tile.rows; ++i) {
          if (job.handle<T>(i, j) && job.looks_for_digits) job.findings->has_digits = 1;
        }
      }
    });
  }

  Findings& findings() override { return findings_; }

  void householder(TileView a, TileView r) override { host::householder(a, r); }

  void scale(TileView factors, TileView a) override {
    dispatch(a.dtype, [&]<class T>(T) {
      const auto first = static_cast<RealOf<T>>(factors.at<double>(0, 0));
      const auto second = static_cast<RealOf<T>>(factors.at<double>(1, 0));
      for (Index j = 0; j < a.cols; ++j) {
        T* const column = &a.at<T>(0, j);
        std::transform(column, column + a.rows, column, [=](T entry) { return entry * first * second; });
      }
    });
  }

  void gemm_batch(Op op_a, Op op_b, Scalar alpha, Batch a, Batch b, Scalar beta, Batch c) override {
    parallel_for(c.count, c.threads, [&](Index i) { gemm(op_a, op_b, alpha, a[i], b[i], beta, c[i]); });
  }

  void factor_panels(const PanelBatch& job) override { host::factor_panels(job); }

  void chase_to_bidiagonal(TileView band, SweepRange sweeps, TileView left, TileView right) override {
    host::chase_to_bidiagonal(band, sweeps, left, right);
  }

  void chase(TileView band, SweepRange sweeps, TileView reflectors) override {
    host::chase(band, sweeps, reflectors);
  }

  void reflect(Index b, TileView v, TileView top, TileView bottom) override {
    host::reflect(b, v, top, bottom);
  }

  void bisect(TileView tridiagonal, Index first, DType precision, TileView values) override {
    host::bisect(tridiagonal, first, precision, values);
  }

  void decode(const TwoBitColumns& codes, TileView a) override {
    dispatch(a.dtype, [&]<class T>(T) {
      for (Index j = 0; j < a.cols; ++j) {
        for (Index i = 0; i < a.rows; ++i) a.at<T>(i, j) = scalar_cast<T>(codes(i, j));
      }
    });
  }
  void expand(TileView table, Index row, Index col, TileView u) override { host::expand(table, row, col, u); }

  void eigh(TileView a, bool with_vectors, TileView values, TileView work, std::int32_t* status) override {
    *status = host::eigh(a, with_vectors, values, work);
  }

 private:
  Findings findings_;
};

}  // namespace

Device& device() {
  static HostDevice instance;
  return instance;
}

}  // namespace outcore::host

outcore::DeviceProfile outcore::core_profile() {
  return {.single_flops = 3e10,
          .slow_kernel_slowdown = 4,
          .transfer_rate = 1.5e9,
          .round_trip_rate = 7e8,
          .best_tile = 1024,
          .one_tile_order = 1024,
          .one_tile_eigh = 512,
          .largest_gesdd = 2048,
          .lu_slice_width = 192,
          .qr_panel_width = 128,
          .qr_block_entries = Index{1} << 20,  // A block should fit in the core's cache.
          .widest_group = 256,
          .least_band = 32,
          .wide_band_order = 4096,
          .sweeps_per_task = 1024,
          .bisections_per_task = 128,
          .slab_tile_columns = {64, 1024},
          .half_rate_width = 8,
          .chase_step_seconds = 12 * 128 * 128 / 5e9,
          .narrowing_round_seconds = 2e-5,
          .panel_entry_seconds = 6e-10,
          .dense_reflect_share = 0.5,
          .least_krylov_block = 16,
          .krylov_round_seconds = 0.005};
}
