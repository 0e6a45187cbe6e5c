#pragma once

#include <array>

#include "graph/derivation.hpp"
#include "io/source.hpp"
#include "io/watched_file.hpp"

namespace outcore {

/// A matrix of samples by variants, which a file has at two bits an entry, as PLINK codes them. An entry
/// counts the variant's first allele, and a missing one is the mean of the variant's others.
class Genotypes final : public Source {
 public:
  /// Each variant starts on a new byte, and the first at `offset`.
  Genotypes(WatchedFile file, Bytes offset, SourceInfo info);

  /// Returns null for any other kind of source.
  static const Genotypes* in(const Source& source) { return dynamic_cast<const Genotypes*>(&source); }

  /// Subtracts each variant's mean 2p, and with `scales` divides by √(2p(1 − p)).
  [[nodiscard]] SourcePtr centered(bool scales) const;

  /// Returns the way for a GPU to decode the tiles of `matrix`, which is this one or its transpose. The codes
  /// travel in the tiles of a matrix with the number `codes_id`.
  [[nodiscard]] std::shared_ptr<const Derivation> derivation(const MatrixLayout& matrix, bool transposes,
                                                             int codes_id) const;

  [[nodiscard]] const SourceInfo& info() const override { return info_; }
  /// Finds the variants' means, in one pass over the file.
  void prepare(const PassContext& pass) const override;
  void read(TileView block) const override;
  /// Fills a tile of TwoBitColumns with those samples of the variants that its columns name.
  void read_codes(Range samples, TileView tile) const;

 private:
  enum class Scaling : std::uint8_t { counts, centered, standardized };
  struct Store;

  /// Returns the entry that each of the four codes stands for.
  [[nodiscard]] std::array<double, 4> values_of(Index variant) const;

  std::shared_ptr<Store> store_;  // The centred forms share it.
  SourceInfo info_;
  Scaling scaling_ = Scaling::counts;
};

}  // namespace outcore
