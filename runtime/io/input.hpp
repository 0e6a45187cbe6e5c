#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "io/source.hpp"
#include "kernels/kernel.hpp"
#include "kernels/tile/conversion.hpp"

namespace outcore {

/// Says how a source becomes tiles.
struct Reading {
  DType dtype = DType::f64;
  Structure structure = Structure::general;
  /// A structured matrix trusts this triangle, and never uses the other. An upper one is taken as the adjoint
  /// of the lower. If it is unset, the upper must mirror the lower, or for a triangular matrix be zero.
  std::optional<Triangle> triangle;
  double jitter = 0;              ///< This is added to the diagonal.
  bool allow_non_finite = false;  ///< NaN and Inf pass, though a finite entry still may not overflow.
  bool as_adjoint = false;        ///< The tiles are those of a general matrix's adjoint.
  /// How to do the same job with a matrix that turns out not to be Hermitian, if there is a way. A literal.
  std::string_view if_general;
  bool has_unit_diagonal = false;  ///< A triangular matrix has ones there, whatever is stored.
  /// A triangular matrix is no Cholesky factor, but this side of a system. For the upper, the source is its
  /// adjoint.
  std::optional<Triangle> side;
};

/// Fills tiles from a source, and checks each on the way.
class Input {
 public:
  Input(std::shared_ptr<const Source> source, Reading reading);

  [[nodiscard]] const std::shared_ptr<const Source>& source() const { return source_; }
  [[nodiscard]] const SourceInfo& info() const { return source_->info(); }
  [[nodiscard]] const Reading& reading() const { return reading_; }
  /// Tells whether loading a tile compares it with its mirror image, and within which tolerance.
  [[nodiscard]] bool compares() const {
    return reading_.structure != Structure::general && !reading_.triangle && !is_compared_;
  }
  [[nodiscard]] double tolerance() const { return tolerance_; }
  /// Says that the whole matrix has passed that comparison, so that its upper triangle is never read again.
  void note_compared() const { is_compared_ = true; }

  /// Throws at an invalid entry. A structured matrix has only tiles on and below the diagonal.
  void load(TileView tile, int threads = 1) const;

  /// Reads the whole matrix, and throws at its first invalid entry by rows. Tiles load in the plan's order
  /// and only when needed, whereas this gives the same answer under every plan. Each rank reads a part.
  void check_all(const PassContext& pass) const;
  /// Checks likewise, and shows each block to `visit`, on any of the threads.
  void scan(const PassContext& pass, const std::function<void(TileView)>& visit) const;
  /// Returns a hash of the entries, whatever the file's format or order. All ranks must call it together.
  [[nodiscard]] std::uint64_t digest(const PassContext& pass) const;

  /// The real part of a diagonal entry, without the jitter.
  [[nodiscard]] double diagonal(Index index) const;
  [[nodiscard]] double mean_diagonal(int threads) const;

 private:
  /// An entry that failed a check, by its place in the tiles.
  struct Defect {
    Index row = 0;
    Index col = 0;

    bool operator<(const Defect& other) const { return row != other.row ? row < other.row : col < other.col; }
  };

  static constexpr Index diagonal_chunk = 256;

  std::optional<Defect> fill(TileView tile) const;
  void read_trusted(TileView tile) const;
  std::optional<Defect> read_and_compare(TileView tile) const;
  [[nodiscard]] std::optional<Defect> find_non_finite(TileView tile) const;
  [[nodiscard]] bool triangles_agree(Scalar lower, Scalar upper, Index row, Index col) const;
  [[nodiscard]] Scalar entry(Index row, Index col) const;
  [[noreturn]] void refuse(Defect defect) const;

  std::shared_ptr<const Source> source_;
  Reading reading_;
  double tolerance_;
  mutable std::atomic<bool> is_compared_ = false;
  // The diagonal is read on demand, since each entry costs a seek.
  mutable std::vector<std::vector<double>> diagonal_;
  mutable std::vector<std::once_flag> diagonal_read_;
};

/// The origin of a matrix that comes from an Input.
struct Load {
  std::shared_ptr<const Input> input;
  int threads = 1;
  std::shared_ptr<const Scales> scales;  ///< If these are set, the tiles are multiplied by them.

  static constexpr KernelTraits traits{.name = "read", .placement = Placement::host};
  static auto access() { return std::array{Access::write}; }
  void operator()(Device& /*device*/, TileView tile) const {
    input->load(tile, threads);
    if (scales) scale_block(tile, scales->rows, scales->cols);
  }
};

}  // namespace outcore
