#include "io/genotypes.hpp"

#include <bit>
#include <cmath>
#include <cstring>

#include "io/formats/pass.hpp"
#include "kernels/portable/two_bit_columns.hpp"
#include "kernels/tile/scalar.hpp"
#include "kernels/tile/vectorized.hpp"

// The codes 0, 2 and 3 stand for two, one and no copies of the first allele. The code 1 is a missing call.

namespace outcore {
namespace {

using CodeBytes = std::span<const std::uint8_t>;

constexpr Bytes read_bytes = 64 * KiB;

struct CodeCounts {
  Index missing = 0;
  Index second_alleles = 0;
};

OUTCORE_VECTORIZED CodeCounts count_codes(CodeBytes bytes) {
  constexpr std::uint64_t low_bits = 0x5555555555555555;
  CodeCounts counts;
  for (std::size_t at = 0; at < bytes.size(); at += 8) {
    std::uint64_t word = 0;
    at + 8 <= bytes.size() ? std::memcpy(&word, &bytes[at], 8)
                           : std::memcpy(&word, &bytes[at], bytes.size() - at);
    const std::uint64_t low = word & low_bits;
    const std::uint64_t high = word >> 1U & low_bits;
    counts.missing += std::popcount(low & ~high);
    counts.second_alleles += std::popcount(high | (low & high) << 1U);
  }
  return counts;
}

/// Decodes `count` entries, after the first `skipped` codes.
template <class T>
void decode_run(CodeBytes bytes, Index skipped, const std::array<double, 4>& values, T* target, Index count) {
  const auto entry = [&](Index at) { return scalar_cast<T>(values.at(bytes[at / 4] >> at % 4 * 2 & 3)); };
  std::array<std::array<T, 2>, 16> pairs;
  for (std::size_t codes = 0; codes < pairs.size(); ++codes)
    pairs[codes] = {scalar_cast<T>(values[codes % 4]), scalar_cast<T>(values[codes / 4])};
  const Index end = skipped + count;
  Index at = skipped;
  for (; at < end && at % 4 != 0; ++at) *target++ = entry(at);
  for (; at + 4 <= end; at += 4, target += 4) {
    std::ranges::copy(pairs[bytes[at / 4] % 16], target);
    std::ranges::copy(pairs[bytes[at / 4] / 16], target + 2);
  }
  for (; at < end; ++at) *target++ = entry(at);
}

/// The origin of the codes' tiles. Their row i of tiles has the samples from i times `samples_per_tile` on.
struct LoadCodes {
  Genotypes genotypes;
  Index samples_per_tile = 0;

  static constexpr KernelTraits traits{.name = "read", .placement = Placement::host};
  static auto access() { return std::array{Access::write}; }
  void operator()(Device& /*device*/, TileView tile) const {
    const Index first = tile.first_row / tile.rows * samples_per_tile;
    genotypes.read_codes({first, std::min(first + samples_per_tile, genotypes.info().shape.rows)}, tile);
  }
};

class Decoding final : public Derivation {
 public:
  Decoding(MatrixLayout codes, bool transposes) : codes_(std::move(codes)), transposes_(transposes) {}

  [[nodiscard]] Operands operands_of(Tile tile) const override {
    return {.own = {transposes_ ? Tile{&codes_, tile.j, tile.i} : Tile{&codes_, tile.i, tile.j}}};
  }

  [[nodiscard]] const KernelTraits& traits() const override {
    static constexpr KernelTraits traits{.name = "decode"};
    return traits;
  }
  [[nodiscard]] Parameters parameters() const override { return {}; }

  void run(Device& device, std::span<const TileView> tiles) const override {
    const TileView target = tiles.front();
    const Index first_sample = transposes_ ? target.first_col : target.first_row;
    device.decode({portable::block_of<double>(tiles.back()), static_cast<int>(first_sample % 4), transposes_},
                  target);
  }

 private:
  MatrixLayout codes_;
  bool transposes_;
};

}  // namespace

struct Genotypes::Store {
  Store(WatchedFile opened, Bytes start, Shape size)
      : file(std::move(opened)), offset(start), shape(size), stride(ceil_div(size.rows, 4)) {}

  /// Calls visit(variant, bytes) with the bytes in which each variant has those samples.
  template <class Visit>
  void for_each_variant(Range samples, Range variants, Visit visit) const {
    const Bytes first = samples.first / 4;
    const Bytes length = ceil_div(samples.end, 4) - first;
    if (samples.size() <= 0) return;
    // To copy a short gap costs less than another system call.
    const Index together = stride - length <= 4 * KiB ? std::max<Index>(read_bytes / stride, 1) : 1;
    std::vector<std::uint8_t> buffer((std::min(together, variants.size()) - 1) * stride + length);
    file.guard([&] {
      for (Index variant = variants.first; variant < variants.end; variant += together) {
        const Index count = std::min(together, variants.end - variant);
        file.file().read(offset + variant * stride + first, reinterpret_cast<std::byte*>(buffer.data()),
                         (count - 1) * stride + length);
        for (Index j = 0; j < count; ++j) visit(variant + j, CodeBytes(buffer).subspan(j * stride, length));
      }
    });
  }

  void find_means(const PassContext& pass) {
    std::vector<double> found(shape.cols);
    const Index step = std::max<Index>(16 * MiB / std::max<Bytes>(stride, 1), 1);
    const unsigned used_bits = 2 * (shape.rows - 4 * (stride - 1));
    std::atomic<std::uint64_t> paddings = 0;  // This is the set of values that the unused bits have.
    run_pass(ceil_div(shape.cols, step), pass.threads, pass, [&](Index part) {
      std::uint64_t own_paddings = 0;
      const Range variants{part * step, std::min((part + 1) * step, shape.cols)};
      for_each_variant({0, shape.rows}, variants, [&](Index variant, CodeBytes bytes) {
        const std::uint8_t last = bytes.back() % (1U << used_bits);
        own_paddings |= std::uint64_t{1} << (bytes.back() >> used_bits);
        const CodeCounts most = count_codes(bytes.first(stride - 1));
        const CodeCounts rest = count_codes({&last, 1});
        const Index called = shape.rows - most.missing - rest.missing;
        const Index alleles = 2 * called - most.second_alleles - rest.second_alleles;
        found[variant] = static_cast<double>(alleles) / static_cast<double>(std::max<Index>(called, 1));
      });
      paddings |= own_paddings;
    });
    means = std::move(found);
    has_further_samples = std::popcount(paddings.load()) > 1;
  }

  WatchedFile file;
  Bytes offset;
  Shape shape;
  Bytes stride;  ///< A variant takes this many bytes.
  std::mutex preparing;
  std::vector<double> means;
  bool has_further_samples = false;  ///< The bits after the last sample differ from variant to variant.
};

Genotypes::Genotypes(WatchedFile file, Bytes offset, SourceInfo info)
    : store_(std::make_shared<Store>(std::move(file), offset, info.shape)), info_(std::move(info)) {}

SourcePtr Genotypes::centered(bool scales) const {
  const auto result = std::make_shared<Genotypes>(*this);
  result->scaling_ = std::max(scaling_, scales ? Scaling::standardized : Scaling::centered);
  return result;
}

std::shared_ptr<const Derivation> Genotypes::derivation(const MatrixLayout& matrix, bool transposes,
                                                        int codes_id) const {
  const Shape tile = apply(transposes ? Op::transpose : Op::none, matrix.tile);
  const Index rows = TwoBitColumns::tile_rows_for(std::min(tile.rows, info_.shape.rows));
  MatrixLayout codes{codes_id,
                     {rows * tile_count(info_.shape.rows, tile.rows), info_.shape.cols},
                     DType::f64,
                     {rows, tile.cols},
                     erase(LoadCodes{*this, tile.rows})};
  return std::make_shared<const Decoding>(std::move(codes), transposes);
}

void Genotypes::prepare(const PassContext& pass) const {
  const std::lock_guard lock(store_->preparing);
  if (std::ssize(store_->means) != info_.shape.cols) store_->find_means(pass);
  if (!store_->has_further_samples) return;
  pass.warn(fmt::format(
      "{} seems to have genotypes of more than the {} samples that its .fam file lists. If lines were "
      "removed "
      "from that file, the labels are wrong too: restore it, and leave samples out with `plink2 --remove`",
      info_.name, info_.shape.rows));
}

std::array<double, 4> Genotypes::values_of(Index variant) const {
  const double mean = store_->means.at(variant);
  if (scaling_ == Scaling::counts) return {2, mean, 1, 0};
  const double variance = mean * (2 - mean) / 2;
  const double scale = scaling_ == Scaling::centered || variance == 0 ? 1 : 1 / std::sqrt(variance);
  return {(2 - mean) * scale, 0, (1 - mean) * scale, (0 - mean) * scale};
}

void Genotypes::read(TileView block) const {
  if (block.empty()) return;
  const Range samples{block.first_row, block.first_row + block.rows};
  dispatch(block.dtype, [&]<class T>(T) {
    store_->for_each_variant(samples, {block.first_col, block.first_col + block.cols},
                             [&](Index variant, CodeBytes bytes) {
                               decode_run(bytes, samples.first % 4, values_of(variant),
                                          &block.at<T>(0, variant - block.first_col), block.rows);
                             });
  });
}

void Genotypes::read_codes(Range samples, TileView tile) const {
  store_->for_each_variant(samples, {tile.first_col, tile.first_col + tile.cols},
                           [&](Index variant, CodeBytes bytes) {
                             double* const column = &tile.at<double>(0, variant - tile.first_col);
                             std::ranges::copy(values_of(variant), column);
                             std::memcpy(column + TwoBitColumns::values, bytes.data(), bytes.size());
                           });
}

}  // namespace outcore
