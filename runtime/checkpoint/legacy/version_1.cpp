// This file is frozen. Its constants are those of release f512585, and it must use none of today's tuning.

#include "checkpoint/legacy/version_1.hpp"

#include <bit>
#include <cmath>

namespace outcore {
namespace {

/// The members are the numbers that a checkpoint of version 1 has.
struct ReleasedSizes {
  Index tile;
  bool on_gpu;
  Bytes arithmetic;
  Bytes host;
  Index cores;
  int revision;

  [[nodiscard]] Decisions::Sizes lu(Index n, Bytes entry) const {
    const auto workspace = [&](Index rows, Index cols) { return on_gpu ? 2 * rows + 32 * cols + 8192 : 0; };
    const Index rows = std::max<Index>(n, 1);
    const Index side = std::min(tile, rows);
    const Index usual = side == rows ? side : (on_gpu ? 1024 : 192);
    const Index fits = (std::min(arithmetic, host) - workspace(rows, side) * entry) / 8 / (rows * entry);
    const Index wide = std::max({side * side / rows / 2, Index{2}, fits});
    const Index width = even_step(side, std::min({usual, wide, ((Index{1} << 31) - 1) / rows}));
    const Index columns = arithmetic / (rows * entry);
    return {{"width", width},
            {"right_side_width", width},
            {"workspace", workspace(n, width)},
            {"resident", std::max<Index>(std::max(columns - side, columns / 2) / width, 1)}};
  }

  [[nodiscard]] Decisions::Sizes qr(Index m, Index n, Bytes entry) const {
    const Index entries = std::min(arithmetic, host) / entry;
    const Index usual =
        on_gpu ? std::min(entries / 8, Index{1} << 26) : std::min(entries / 4 / cores, Index{1} << 20);
    const Index height = std::min(m, std::max({4 * n, tile, usual / n}));
    const Index rows = std::min(m, height + n);
    const Index fits = std::min(entries / 8 / rows, static_cast<Index>(std::sqrt(entries / 8)));
    const Index wide = std::max({std::min(tile, m) * std::min(tile, n) / rows / 2, Index{2}, fits});
    const Index width = even_step(n, std::min({on_gpu ? Index{512} : 128, tile, wide}));
    return {{"height", height},
            {"width", width},
            {"resident", std::max<Index>(arithmetic / entry / rows / width * 2 / 3, 1)}};
  }

  [[nodiscard]] bool reflects_in_blocks(DType dtype, Index band) const {
    return on_gpu && revision >= 1 && dtype == DType::f64 && (band == 128 || band == 256);
  }

  [[nodiscard]] double seconds_with(Index band, Index order, DType dtype, Index vectors) const {
    const auto n = static_cast<double>(order);
    const auto b = static_cast<double>(band);
    const auto size = static_cast<double>(size_of(dtype));
    const auto streamed = [&](Bytes capacity) {
      const double fits = std::min(n, std::sqrt(2 * static_cast<double>(capacity) / size));
      return size * ((n * n * n - fits * fits * fits) / 6 - fits * fits * (n - fits) / 2) / b;
    };
    const double step =
        on_gpu ? 18e-6 * std::pow(b / 128, 1.75) * size / 8 : 12 * flop_weight(dtype) * b * b / 5e9;
    const double back = 2 * volume(order, order, vectors) / (reflects_in_blocks(dtype, band) ? 33e12 : 21e12);
    return step * (2 * n + n * n / (2 * b) / static_cast<double>(on_gpu ? 132 : cores)) +
           (on_gpu ? streamed(arithmetic) / 3.5e10 + back : 0) + streamed(std::max(host, arithmetic)) / 7e8;
  }

  [[nodiscard]] Decisions::Sizes eigh(Index n, DType dtype, Index wanted, bool with_vectors) const {
    const Bytes entry = size_of(dtype);
    const bool is_direct = n <= std::min<Index>(tile, on_gpu ? 4096 : 512);
    const Index widest_group = std::max<Index>(std::min<Index>({tile / 2, n / 2, on_gpu ? 512 : 256}), 1);
    const auto group = static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(widest_group)));
    const Index padded = round_up(n, group);
    const Index direct_work = (with_vectors || on_gpu ? 4 * n * n : 0) + 256 * n + (on_gpu ? 1 << 18 : 64);
    const Index leaf_work = 2 * group * group + 9 * group + 8;
    const auto largest_task = [&](Index b) {
      if (is_direct) return 24 * n + (n * n + direct_work) * entry;
      const Index side = std::min(tile, n);
      const Index square = side * side;
      const Index panel = (padded + 2 * b) * (with_vectors ? group : b) + 4 * b * b;
      const Index entries = std::max(
          {panel + std::max({2 * b * n, 4 * b * side, square}), square + 8 * b * side, 2 * b * n + 2 * n});
      const Index for_vectors = std::max(padded * group + std::max(2 * b * n, square), 3 * square);
      return std::max(
          {entries * entry, 88 * n,
           with_vectors ? std::max(for_vectors * entry, 248 * n + 8 * leaf_work + square * entry) : 0});
    };

    const bool gains_back = with_vectors && 2 * wanted >= n && reflects_in_blocks(dtype, 128);
    const Index wide_from = on_gpu ? (gains_back ? 20480 : 32768) : 4096;
    Index band = std::min(group, Index{on_gpu ? 64 : 32} * (n < wide_from ? 1 : 2));
    const Bytes allowed = std::min(arithmetic, host) / 3;
    const auto seconds = [&](Index b) { return seconds_with(b, n, dtype, with_vectors ? wanted : 0); };
    while (band < group && seconds(2 * band) < seconds(band) && largest_task(2 * band) <= allowed) band *= 2;

    const Bytes column = (padded + group) * entry;
    Index sweeps = with_vectors ? group : (on_gpu ? 8192 : 1024);
    while (with_vectors && 2 * sweeps <= std::min<Index>(8 * n / band, 8192) &&
           2 * sweeps * column <= allowed / 2)
      sweeps *= 2;
    const Index slab = with_vectors ? even_step(wanted, std::max(arithmetic / column * 17 / 20, tile)) : 1;
    const Index share = std::max<Index>(ceil_div(slab, on_gpu ? 4 : cores), on_gpu ? 3072 : 64);
    const Index widest = std::clamp<Index>(tile * tile / group / 2, 1, on_gpu ? 8192 : 1024);
    return {{"is_direct", is_direct},
            {"group", group},
            {"band", band},
            {"sweeps_per_task", sweeps},
            {"bisections_per_task", on_gpu ? 1 << 16 : 128},
            {"slab", slab},
            {"slab_tile",
             with_vectors ? std::min(round_up(even_step(slab, std::min(widest, share)), 32), widest) : 1},
            {"forms_dense_blocks", on_gpu && !reflects_in_blocks(dtype, band)},
            {"direct_workspace", direct_work},
            {"leaf_workspace", leaf_work}};
  }

  Decisions::Sizes operator()(std::string_view algorithm, const std::vector<Index>& of) const {
    if (of.empty()) return {{"version", 1}};
    const auto dtype = [&](int place) { return static_cast<DType>(of.at(place)); };
    if (algorithm == "lu") return lu(of[0], size_of(dtype(1)));
    if (algorithm == "qr") return qr(std::max<Index>(of[0], 1), std::max<Index>(of[1], 1), size_of(dtype(2)));
    if (algorithm == "eigh") return eigh(of[0], dtype(1), of[2], of[3] != 0);
    return {{"is_direct", !on_gpu && of[0] <= std::min<Index>(tile, 2048)}};
  }
};

}  // namespace

void migrate_version_1(Snapshot& snapshot, int revision) {
  const SizingBasis& saved = snapshot.sizing;
  saved.decisions->derive =
      ReleasedSizes{saved.tile, saved.device.is_gpu, saved.arithmetic, saved.host, saved.cores, revision};
  JobIdentity& job = snapshot.job;
  // The C++ method for Cholesky recorded an option that the operation does not have.
  if (job["command"] == "cholesky") job.erase("assume");
  if (job.contains("refine") && job["refine"] == "given up") job["refine"] = job["fallback"] = "true";
}

}  // namespace outcore
