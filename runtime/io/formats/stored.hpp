#pragma once

#include <functional>
#include <memory>

#include "io/binary_array.hpp"
#include "io/formats/location.hpp"
#include "io/source.hpp"

// Every format comes down to a BinaryArray: in the user's file, or in a scratch copy.

namespace outcore {

/// Refuses what is no matrix or vector, or past the limits.
SourceInfo describe_array(const std::string& name, std::string format, const std::vector<Index>& extents,
                          StoredType type, bool by_rows);

/// How the triangle that a file leaves out follows from the one that it has.
enum class Symmetry : std::uint8_t { general, symmetric, skew, hermitian };

/// Says where a matrix's entries are. Unless it is general, `array` is a packed triangle, or a square of
/// which only the upper triangle counts.
struct Storage {
  BinaryArray array;
  Symmetry symmetry = Symmetry::general;

  /// Describes a file that has every entry, in the order that `info` gives.
  static Storage full(const SourceInfo& info, StoredType type, Bytes offset = 0) {
    return {{offset, info.row_major ? info.shape.cols : info.shape.rows, type}};
  }

  [[nodiscard]] bool has_upper_triangle() const { return array.growth >= 0; }
  void read(const File& file, TileView block) const;
};

/// Reads the user's file directly. Refuses one that is too short.
std::shared_ptr<const Source> source_in_place(File file, SourceInfo info, Storage storage);

/// Copies the matrix to a scratch file, which starts as `info.scratch` bytes of zeros.
using Stage = std::function<void(const File& scratch, const PassContext& pass)>;

/// Calls `stage` in prepare(), and then reads scratch.
std::shared_ptr<const Source> source_through_scratch(SourceInfo info, Storage storage, Stage stage);

File create_scratch(const SourceInfo& info, const PassContext& pass);

SourceInfo describe_sink(const Location& location, std::string format, const SinkForm& form,
                         bool by_rows = true);

/// The sinks of the binary formats differ only in these.
struct BinaryFormat {
  /// Writes all but the entries, and says where they go.
  std::function<Bytes(const File& file)> write_header;
  /// Throws if the file that is there now must not be replaced.
  std::function<void()> check_replaceable = [] {};
  bool as_integers = false;  ///< Entries in f64 are stored as int64.
};

/// Writes blocks straight into the output.
std::shared_ptr<Sink> sink_in_place(const Location& location, SourceInfo info, BinaryFormat format);

}  // namespace outcore
