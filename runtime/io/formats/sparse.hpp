#pragma once

#include <vector>

#include "io/source.hpp"
#include "io/stored_type.hpp"

// A sparse matrix is read by spreading its entries over a dense copy in scratch.

namespace outcore {

/// Takes an entry. Several in one place are summed.
using AddEntry = std::function<void(Index row, Index col, Scalar value)>;
using ListEntries = std::function<void(const PassContext& pass, const AddEntry& add)>;

/// `info` describes the dense matrix, whose order should be the one in which the entries come. A vector's
/// entries are listed as one row.
SourcePtr sparse_source(SourceInfo info, ListEntries list);

/// Describes one of the arrays of a sparse matrix as a vector, which may be longer than any side of a matrix.
SourceInfo describe_sparse_part(const std::string& name, Index length, StoredType type);

[[noreturn]] void refuse_sparse(const std::string& name, std::string_view cause);

/// Reads a vector, which is one of the arrays of a sparse matrix, from its start to its end.
class NumberReader {
 public:
  NumberReader(SourcePtr vector, const PassContext& pass);

  [[nodiscard]] Index size() const { return vector_->info().shape.rows; }
  Scalar next();
  /// Throws unless the number is whole.
  Index next_index();

 private:
  SourcePtr vector_;
  std::vector<Scalar> buffer_;
  Index taken_ = 0;
};

/// The places of the entries, in the compressed forms CSR and CSC. A line is a row or a column, and
/// `pointers` says where in `indices` each starts.
struct CompressedPlaces {
  std::string name;
  Index lines = 0;
  SourcePtr pointers;
  SourcePtr indices;

  void for_each(const PassContext& pass, const std::function<void(Index line, Index index)>& visit) const;
};

/// Reads a matrix in CSR, or in CSC unless it is `by_rows`.
SourcePtr compressed_source(SourceInfo info, bool by_rows, SourcePtr pointers, SourcePtr indices,
                            SourcePtr values);

}  // namespace outcore
