#include "linalg/eigh/time_model.hpp"

#include <cmath>

#include "linalg/eigh/narrowing_tasks.hpp"
#include "linalg/eigh/step_models.hpp"

namespace outcore {
namespace {

class TimeModel {
 public:
  explicit TimeModel(const EighSizes& sizes) : sizes_(sizes) {}

  [[nodiscard]] double total() const { return first_stage() + narrowing() + chase() + way_back(); }

 private:
  /// Returns the bytes that the first stage moves to and from a memory of `capacity` bytes. Each pass moves
  /// the part of the trailing matrix that does not fit.
  [[nodiscard]] double streamed_bytes(Bytes capacity, double copies) const {
    const double share = sides_ / 2;  // The matrix stores this share of a square.
    const double room = copies * static_cast<double>(std::max<Bytes>(capacity - sizes_.thin_bytes(), 0));
    const double fits = std::min(n_, std::sqrt(room / entry_ / share));
    const double entries = (n_ * n_ * n_ - fits * fits * fits) / 3 - fits * fits * (n_ - fits);
    return sides_ * share * entry_ * entries / first_band_;
  }

  [[nodiscard]] double first_stage() const {
    const SizingBasis& sizing = sizes_.sizing;
    const double flops = sides_ * n_ * n_ * (4 * n_ / 3 + 5 * first_band_);
    const double arithmetic = flops / rate_ / breadth_ * (1 + device_.half_rate_width / first_band_);
    const double link =
        device_.is_gpu ? streamed_bytes(sizing.arithmetic, breadth_) / device_.round_trip_rate / breadth_ : 0;
    const Bytes memory = sizing.host + (device_.is_gpu ? sizing.arithmetic : 0);
    // The link and the arithmetic overlap only in part, since the first passes stream more than the last.
    return std::hypot(arithmetic, link) +
           streamed_bytes(memory, ranks_) / core_profile().round_trip_rate / ranks_;
  }

  /// Each sweep adds two rounds.
  [[nodiscard]] double narrowing() const {
    if (sizes_.wide_band == 0) return 0;
    const auto per_task = static_cast<double>(sizes_.narrowed_per_task);
    const double rounds = 2 * n_ / band_ + n_ / per_task * n_ / first_band_ / 2;
    const double busy_cores =
        NarrowBand::is_worth_threads(sizes_.wide_band, sizes_.band) ? std::max(n_ / first_band_ / 4, 1.0) : 1;
    const double side_by_side = device_.is_gpu ? 1 : std::min(busy_cores / sizes_.sizing.cores, 1.0);
    return rounds * sides_ * narrowing_round_seconds(device_, sizes_.wide_band, sizes_.band, sizes_.dtype) +
           7 * n_ * n_ * first_band_ / rate_ / side_by_side * (1 + device_.half_rate_width / band_);
  }

  [[nodiscard]] double chase() const {
    const ChaseModel model{device_, sizes_.band, sizes_.dtype, sizes_.is_hermitian};
    return model.seconds(n_, n_ / band_ / 2, sizes_.sizing.cores);
  }

  [[nodiscard]] double way_back() const {
    if (!sizes_.with_vectors) return 0;
    const double flops = sides_ * 2 * volume(sizes_.order, sizes_.order, sizes_.wanted);
    const double share =
        reflects_in_blocks(sizes_, sizes_.band) ? device_.block_reflect_share : device_.dense_reflect_share;
    return flops / rate_ / breadth_ / share + (sizes_.wide_band == 0 ? 0 : back_through_narrowing());
  }

  /// Each group is made and applied in about as many launches as a few rounds have. Its V has zeros, and a T.
  [[nodiscard]] double back_through_narrowing() const {
    const auto group = static_cast<double>(sizes_.group);
    const double columns = static_cast<double>(sizes_.wanted) / breadth_ + 2 * group;
    const double each =
        4.5 * device_.narrowing_round_seconds + group * (4 * first_band_ + 6 * group) * columns / rate_;
    return sides_ * n_ * n_ / (2 * group * first_band_) * each;
  }

  const EighSizes& sizes_;
  const DeviceProfile& device_ = sizes_.sizing.device;
  double n_ = static_cast<double>(sizes_.order);
  double band_ = static_cast<double>(sizes_.band);
  double first_band_ = static_cast<double>(sizes_.first_band());
  double sides_ = static_cast<double>(sizes_.sides());
  double breadth_ = sizes_.distribution.breadth();
  double ranks_ = sizes_.distribution.grid().size();
  double entry_ = static_cast<double>(size_of(sizes_.dtype));
  double rate_ =
      device_.rate_in(sizes_.dtype) * (device_.is_gpu ? 1 : sizes_.sizing.cores) / flop_weight(sizes_.dtype);
};

}  // namespace

double modelled_seconds(const EighSizes& sizes) { return TimeModel(sizes).total(); }

}  // namespace outcore
