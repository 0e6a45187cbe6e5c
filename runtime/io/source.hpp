#pragma once

#include <algorithm>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "kernels/kernel.hpp"
#include "support/cancellation.hpp"
#include "support/pending_file.hpp"

namespace outcore {

/// What a pass over a whole file may use. No tiles exist meanwhile, so the host budget is free for it.
struct Allowance {
  std::filesystem::path scratch = ".";
  int threads = 1;
  Bytes memory = 8 * MiB;  ///< for the buffers of all threads
  Cancellation cancellation;
  /// Takes the fraction of the pass that is done, on the thread that started the pass.
  std::function<void(double)> progress = [](double /*fraction*/) {};
  /// Takes a doubt about how an input was read, on the thread that started the pass.
  std::function<void(const std::string&)> warn = [](const std::string& /*doubt*/) {};
  int modelled_ranks = 1;  ///< that a dry run in one process plans for; they count as sharing every folder

  /// For a block on each thread.
  [[nodiscard]] Bytes buffer_bytes() const { return std::clamp(memory / 4 / threads, KiB, staging_limit); }
  [[nodiscard]] const Ranks& ranks() const { return *cancellation.ranks; }
  [[nodiscard]] bool plans_for_one_rank() const { return ranks().count() == 1 && modelled_ranks == 1; }
};

struct SourceInfo {
  std::string name;    ///< as the user gave it
  std::string format;  ///< "npy 1.0"
  Shape shape;
  bool is_vector = false;             ///< one-dimensional; it is read as n×1
  std::string stored_type;            ///< "int16"
  DType dtype = DType::f64;           ///< what it is computed in by default
  double epsilon = 0;                 ///< of the stored type; 0 where that is exact
  Bytes bytes = 0;                    ///< of the stored entries
  Bytes scratch = 0;                  ///< taken in the scratch folder, from prepare() or open() on
  bool row_major = false;             ///< read() gives blocks of the transpose
  std::span<const std::byte> memory;  ///< the addresses that it spans, if it lies in the caller's memory
  Index least_runs = 16;              ///< it is slow to read blocks thinner than this
  bool is_on_gpu = false;  ///< Then one large read into a pinned tile is far faster than many small ones.
  // By construction, so that nothing needs checking:
  bool is_hermitian = false;
  bool is_lower_triangular = false;
  bool is_finite = false;  ///< in every DType
};

/// A result, before it has entries.
struct MatrixSpec {
  Shape shape;
  bool is_vector = false;  ///< then `shape` is one row or one column
  DType dtype = DType::f64;
  Structure structure = Structure::general;

  /// As an input, which has a vector for a column.
  [[nodiscard]] Shape input_shape() const { return is_vector ? Shape{shape.rows * shape.cols, 1} : shape; }
};

/// A matrix outside the runtime, from which any thread can read any block, any number of times.
class Source {
 public:
  virtual ~Source() = default;

  [[nodiscard]] virtual const SourceInfo& info() const = 0;

  /// Comes before the first read(), and does nothing the second time. A format that can only be read in order
  /// is copied to scratch here.
  virtual void prepare(const Allowance& /*allowance*/) const {}

  /// After the last read(): throws if a copy in scratch is no longer as it was written.
  virtual void check_copy(const Allowance& /*allowance*/) const {}

  /// Fills `block`, converting to its type, from the place that it names: in the matrix, or if the source is
  /// row-major in its transpose. So a format only ever copies runs, and never transposes.
  virtual void read(TileView block) const = 0;
};

/// A result being written. It reads back as a Source. Blocks that were never written are zero, except in the
/// caller's memory.
class Sink : public Source {
 public:
  /// Collective, and before open(): the ranks that write each block. If that is the first, the others leave
  /// the sink alone. If it is the holder, open() and finish() are collective.
  virtual Reach choose_writers(const Allowance& /*allowance*/) { return Reach::first; }
  /// Creates the file under a temporary name, and sets its space aside. Until then only info() works.
  virtual void open(const Allowance& allowance) = 0;
  /// The mirror image of read().
  virtual void write(TileView block) const = 0;

  /// Writes zeros in the block's place, if the sink can do so without being given them.
  [[nodiscard]] virtual bool try_to_clear(TileView /*block*/) const { return false; }
  /// After the last write() and read(). A format that can only be written in order is made from scratch here.
  virtual void finish(const Allowance& /*allowance*/) {}
  /// For PendingFile::publish(), if it is a file. A sink that ends without that leaves nothing.
  virtual PendingFile* finished_file() { return nullptr; }
};

}  // namespace outcore
