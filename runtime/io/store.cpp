#include "io/store.hpp"

#include "kernels/tile/patches.hpp"
#include "kernels/tile/scalar.hpp"

namespace outcore {
namespace {

/// Writes the tile, or its adjoint.
template <class T>
void write_whole(const Sink& sink, TileView tile, bool adjoint) {
  const bool transposed = sink.info().row_major != adjoint;
  const bool conjugated = adjoint && is_complex_v<T>;
  if (!transposed && !conjugated) return sink.write(tile);
  for_each_patch(tile, transposed, [&](TileView part, TileView patch) {
    if (transposed) {
      zip_transposed<T>(part, patch, [=](T value, T& target, Index /*i*/, Index /*j*/) {
        target = conjugated ? conjugate(value) : value;
      });
    } else {
      for (Index j = 0; j < part.cols; ++j) {
        for (Index i = 0; i < part.rows; ++i) patch.at<T>(i, j) = conjugate(part.at<T>(i, j));
      }
    }
    sink.write(patch);
  });
}

/// Writes zeros in the tile's place, or in that of its mirror image.
void write_zeros(const Sink& sink, TileView tile, bool mirrored) {
  const bool transposed = sink.info().row_major != mirrored;
  if (sink.try_to_clear(transposed ? mirrored_place(tile) : tile)) return;
  for_each_patch(tile, transposed, [&](TileView /*part*/, TileView patch) {
    std::fill_n(patch.data, patch.bytes(), std::byte{});
    sink.write(patch);
  });
}

/// Writes a diagonal tile of a structured matrix, whose upper triangle holds nothing.
template <class T>
void write_diagonal(const Sink& sink, TileView tile, Structure structure, bool adjoint) {
  const bool hermitian = structure == Structure::hermitian;
  const auto entry = [&](Index i, Index j) {
    if (i == j) return scalar_cast<T>(std::real(tile.at<T>(i, i)));
    if (i > j) return hermitian || !adjoint ? tile.at<T>(i, j) : T{};
    return hermitian || adjoint ? conjugate(tile.at<T>(j, i)) : T{};
  };
  const bool row_major = sink.info().row_major;
  for_each_patch(tile, false, [&](TileView /*part*/, TileView patch) {
    const Index row = patch.first_row - tile.first_row;
    const Index col = patch.first_col - tile.first_col;
    for (Index i = 0; i < patch.rows; ++i) {
      for (Index j = 0; j < patch.cols; ++j) {
        patch.at<T>(i, j) = row_major ? entry(col + j, row + i) : entry(row + i, col + j);
      }
    }
    sink.write(patch);
  });
}

}  // namespace

void Store::operator()(Device& /*device*/, TileView tile) const {
  for_each_part(tile, structure, threads, [&](TileView part) {
    dispatch(part.dtype, [&]<class T>(T) {
      if (structure != Structure::general && part.on_diagonal())
        return write_diagonal<T>(*sink, part, structure, as_adjoint);
      write_whole<T>(*sink, part, as_adjoint);
      if (structure == Structure::hermitian && !sink->info().is_hermitian)
        write_whole<T>(*sink, part, !as_adjoint);
      if (structure == Structure::triangular && !sink->info().memory.empty())
        write_zeros(*sink, part, !as_adjoint);
    });
  });
}

}  // namespace outcore
