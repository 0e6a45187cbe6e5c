#pragma once

#include <optional>

#include "io/formats/container.hpp"
#include "io/formats/hdf5_library.hpp"
#include "io/stored_type.hpp"

namespace outcore {

/// A group whose datasets are a matrix in CSR or CSC, as AnnData and MATLAB write it.
struct SparseGroup {
  bool by_rows = false;
  bool is_matlabs = false;
  std::vector<Index> extents;  ///< MATLAB gives only the number of rows.
};

/// An HDF5 file, open for reading. It holds a turn with the library, and never opens another file.
class Hdf5File {
 public:
  explicit Hdf5File(const std::filesystem::path& path);

  [[nodiscard]] const Hdf5Lock& lock() const { return lock_; }

  /// Everything but groups that have no attributes, by its path from the root.
  [[nodiscard]] std::vector<Member> members() const;
  /// Returns the path of the dataset that `location` means.
  [[nodiscard]] std::string choose(Location location, const PassContext& pass) const;
  /// Refuses anything but a dataset whose entries are in this file.
  [[nodiscard]] Hdf5Id open_dataset(const std::string& path) const;

  [[nodiscard]] bool has(const std::string& path) const;
  /// Returns nothing for any other kind of object.
  [[nodiscard]] std::optional<SparseGroup> sparse_group(const std::string& path) const;
  /// Returns the numbers in an object's attribute, or none if it has no such attribute of a few numbers.
  [[nodiscard]] static std::vector<double> numbers_in(hid_t object, const char* attribute);

  /// Returns the extents as they are stored, with the last running fastest.
  [[nodiscard]] std::vector<Index> extents_of(hid_t dataset) const;
  /// Returns nothing unless the entries are numbers.
  [[nodiscard]] std::optional<StoredType> type_of(hid_t dataset) const;
  /// MATLAB writes its columns as HDF5's rows.
  [[nodiscard]] bool is_transposed(hid_t dataset) const;

 private:
  [[nodiscard]] std::vector<std::string> links() const;
  [[nodiscard]] Member examine(const std::string& path) const;
  [[nodiscard]] std::string_view obstacle_to(hid_t object) const;

  std::string name_;
  Hdf5Lock lock_;
  Hdf5Id link_access_;
  Hdf5Id file_;
};

/// Returns the type that h5py gives the same entries.
hid_t create_hdf5_type(const Hdf5Lock& lock, DType dtype);

}  // namespace outcore
