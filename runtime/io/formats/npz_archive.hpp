#pragma once

#include "io/formats/npy_header.hpp"
#include "io/formats/zip.hpp"
#include "io/source.hpp"

namespace outcore {

/// One of NumPy's archives of arrays.
struct NpzArchive {
  explicit NpzArchive(const std::filesystem::path& path);

  /// Returns null if no array has that name, which lacks the .npy.
  [[nodiscard]] const ZipEntry* find(std::string_view name) const;
  [[nodiscard]] NpyHeader header_of(const ZipEntry& entry) const;
  /// Reads an array's numbers as the matrix or the vector that `info` describes.
  [[nodiscard]] SourcePtr source_of(const ZipEntry& entry, const NpyHeader& header, SourceInfo info) const;

  std::shared_ptr<const File> file;
  std::vector<ZipEntry> entries;
};

/// Returns null unless the archive is one that scipy.sparse.save_npz writes.
SourcePtr open_scipy_sparse(const NpzArchive& archive, const PassContext& pass);

}  // namespace outcore
