#pragma once

#include <algorithm>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "io/labels.hpp"
#include "kernels/kernel.hpp"
#include "kernels/portable/gpu_array.hpp"
#include "kernels/portable/random_entries.hpp"
#include "support/pending_file.hpp"

namespace outcore {

/// The resources and callbacks of a pass over a whole file. No tiles exist meanwhile, so the host budget is
/// free for it.
struct PassContext {
  std::filesystem::path scratch = ".";
  int threads = 1;
  Bytes memory = 8 * MiB;              ///< The buffers of all threads share this.
  std::optional<Bytes> host_budget{};  ///< If the user has set one, it limits what a library reads whole.
  Cancellation cancellation;
  const Ranks* ranks = &Ranks::alone();
  /// Takes the fraction of the pass that is done, on the thread that started the pass.
  std::function<void(double)> progress = [](double /*fraction*/) {};
  /// Takes a doubt about how an input was read, on the thread that started the pass.
  Notify warn = [](const std::string& /*doubt*/) {};
  int modelled_ranks = 1;  ///< A dry run plans for this many ranks, which count as sharing every folder.

  /// Returns the size of a block that each thread may hold.
  [[nodiscard]] Bytes buffer_bytes() const { return std::clamp(memory / 4 / threads, KiB, staging_limit); }
  [[nodiscard]] bool plans_for_one_rank() const { return ranks->count() == 1 && modelled_ranks == 1; }
};

struct SourceInfo {
  std::string name;    ///< This is as the user gave it.
  std::string format;  ///< An example is "npy 1.0".
  Shape shape;
  bool is_vector = false;             ///< It is one-dimensional, and is read as n×1.
  std::string stored_type;            ///< An example is "int16".
  DType dtype = DType::f64;           ///< It is computed in this type by default.
  double epsilon = 0;                 ///< This is the stored type's, or 0 if that is exact.
  Bytes bytes = 0;                    ///< The stored entries take this much.
  Bytes scratch = 0;                  ///< It takes this much scratch, from prepare() or open() on.
  bool row_major = false;             ///< read() gives blocks of the transpose.
  std::span<const std::byte> memory;  ///< It spans these addresses, if it lies in the caller's memory.
  Index least_runs = 16;              ///< It is slow to read blocks thinner than this.
  bool is_on_gpu = false;  ///< Then one large read into a pinned tile is far faster than many small ones.
  // By construction, so that nothing needs checking:
  bool is_hermitian = false;
  bool is_lower_triangular = false;
  bool is_finite = false;  ///< Its entries are finite in every DType.

  Labels row_labels;
  Labels column_labels;
};

/// A result, before it has entries.
struct MatrixSpec {
  Shape shape;
  bool is_vector = false;  ///< Then `shape` is one row or one column.
  DType dtype = DType::f64;
  Structure structure = Structure::general;
  Labels row_labels;

  /// Returns its shape as an input, where a vector is always a column.
  [[nodiscard]] Shape input_shape() const { return is_vector ? Shape{shape.rows * shape.cols, 1} : shape; }
};

/// A matrix outside the runtime, from which any thread can read any block, any number of times.
class Source {
 public:
  virtual ~Source() = default;

  [[nodiscard]] virtual const SourceInfo& info() const = 0;

  /// Comes before the first read(), and does nothing the second time. A format that can only be read in order
  /// is copied to scratch here.
  virtual void prepare(const PassContext& /*pass*/) const {}

  /// Comes after the last read(), and throws if a copy in scratch is no longer as it was written.
  virtual void check_copy(const PassContext& /*pass*/) const {}

  /// Fills `block`, converting to its type, from the place that it names: in the matrix, or if the source is
  /// row-major in its transpose. So a format only ever copies runs, and never transposes.
  virtual void read(TileView block) const = 0;

  /// Says where the entries are, if a GPU's kernels can reach them.
  [[nodiscard]] virtual std::optional<GpuArray> gpu_array() const { return std::nullopt; }
  /// Returns the rule by which a GPU could generate the same entries, if there is one.
  [[nodiscard]] virtual std::optional<RandomEntries> random_entries() const { return std::nullopt; }

  /// Calls `visit` for each source that stores some of its entries. That is itself, unless it is made of
  /// others.
  virtual void for_each_store(const std::function<void(const Source&)>& visit) const { visit(*this); }
};

using SourcePtr = std::shared_ptr<const Source>;

/// Returns a text such as "3 x 4" or "a vector of 3".
inline std::string describe_shape(const SourceInfo& info) {
  return info.is_vector ? fmt::format("a vector of {}", info.shape.rows)
                        : fmt::format("{} x {}", info.shape.rows, info.shape.cols);
}

/// A result being written. It reads back as a Source. Blocks that were never written are zero, except in the
/// caller's memory.
class Sink : public Source {
 public:
  /// Returns the ranks that write each block; all call it together, before open(). If that is the first, the
  /// others leave the sink alone. If it is the holder, all call open() and finish() together too.
  virtual RankScope choose_writers(const PassContext& /*pass*/) { return RankScope::first; }
  /// Creates the file under a temporary name, and sets its space aside. Until then only info() works.
  virtual void open(const PassContext& pass) = 0;
  /// Stores a block in the place from which read() would take it.
  virtual void write(TileView block) const = 0;
  /// Tells whether write() only copies into memory, so that all the cores may call it.
  [[nodiscard]] virtual bool never_waits() const { return !info().memory.empty(); }

  /// Writes zeros in the block's place, if the sink can do so without being given them.
  [[nodiscard]] virtual bool try_to_clear(TileView /*block*/) const { return false; }
  /// Comes after the last write() and read(). A format that can only be written in order is made here.
  virtual void finish(const PassContext& /*pass*/) {}
  /// Returns the file for PendingFile::publish(), if it is one. A sink that ends unpublished leaves nothing.
  virtual PendingFile* finished_file() { return nullptr; }
  /// Returns a second file that is published with the first, such as a list of samples.
  virtual PendingFile* companion_file() { return nullptr; }
  /// Tells whether read() gives less than write() was given, because the format has fewer digits.
  [[nodiscard]] virtual bool rounds() const { return false; }
};

}  // namespace outcore
