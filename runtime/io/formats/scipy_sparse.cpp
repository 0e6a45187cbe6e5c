#include "io/formats/bytes.hpp"
#include "io/formats/npz_archive.hpp"
#include "io/formats/sparse.hpp"
#include "io/formats/stored.hpp"

// scipy.sparse.save_npz writes the arrays of a sparse matrix, its shape, and the name of its format.

namespace outcore {
namespace {

/// An array of the archive, whose numbers come as a vector in the order in which they are stored.
struct Part {
  NpyHeader header;
  SourcePtr numbers;
};

class ScipyArchive {
 public:
  ScipyArchive(const NpzArchive& archive, const PassContext& pass)
      : archive_(archive), name_(archive.file->label()), format_(read_format()), data_(part("data")) {
    NumberReader shape(part("shape").numbers, pass);
    std::vector<Index> extents(std::min<Index>(shape.size(), 64));
    for (Index& extent : extents) {
      extent = shape.next_index();
      if (extent < 0) refuse_sparse(name_, "its shape is negative");
    }
    info_ = describe_array(name_, "SciPy sparse, " + printable(format_), extents, data_.header.type,
                           format_ != "csc");
    if (info_.is_vector && format_ != "csr" && format_ != "coo")
      refuse_sparse(name_, "its format has no vectors");
  }

  [[nodiscard]] SourcePtr open() const {
    if (format_ == "csr" || format_ == "csc")
      return compressed_source(info_, format_ == "csr", part("indptr").numbers, part("indices").numbers,
                               values(1));
    if (format_ == "coo") return sparse_source(info_, coordinates());
    if (format_ == "bsr") return sparse_source(info_, blocks());
    if (format_ == "dia") return sparse_source(info_, diagonals());
    refuse_sparse(name_,
                  fmt::format("its format is '{}', and not csr, csc, coo, bsr or dia", printable(format_)));
  }

 private:
  /// The name is an array of one string, of bytes or of UTF-32, that follows the header's line break.
  [[nodiscard]] std::string read_format() const {
    std::string text = first_bytes_of(*archive_.file, *archive_.find("format"), 512);
    std::erase(text, '\0');
    return text.substr(text.rfind('\n') + 1);
  }

  [[nodiscard]] Part part(std::string_view member) const {
    const ZipEntry* const entry = archive_.find(member);
    if (entry == nullptr) refuse_sparse(name_, fmt::format("it lacks the array '{}'", member));
    const NpyHeader header = archive_.header_of(*entry);
    double count = 1;
    for (const Index extent : header.shape) count *= static_cast<double>(extent);
    if (!(count <= static_cast<double>(entry->size) / static_cast<double>(header.type.size)))
      refuse_sparse(name_, fmt::format("its array '{}' is truncated", member));
    SourceInfo info =
        describe_sparse_part(fmt::format("{}:{}", name_, member), static_cast<Index>(count), header.type);
    return {header, archive_.source_of(*entry, header, std::move(info))};
  }

  [[nodiscard]] SourcePtr values(std::size_t dimensions) const {
    if (data_.header.shape.size() != dimensions)
      refuse_sparse(name_, fmt::format("its data has {} dimensions, and needs {}", data_.header.shape.size(),
                                       dimensions));
    return data_.numbers;
  }

  /// Some versions of SciPy keep the rows and the columns in one array, one after the other.
  [[nodiscard]] ListEntries coordinates() const {
    const bool are_joined = archive_.find("coords") != nullptr;
    const Part rows = part(are_joined ? "coords" : "row");
    const Part cols = are_joined ? rows : part("col");
    const Index count = values(1)->info().shape.rows;
    const Index skipped = are_joined && !info_.is_vector ? count : 0;
    if (rows.numbers->info().shape.rows != skipped + count ||
        cols.numbers->info().shape.rows != skipped + count || (rows.header.fortran_order && skipped > 1))
      refuse_sparse(name_, "its coordinates do not match its data");
    return [=, data = values(1), is_vector = info_.is_vector](const PassContext& pass, const AddEntry& add) {
      NumberReader row_numbers(rows.numbers, pass);
      NumberReader col_numbers(cols.numbers, pass);
      NumberReader numbers(data, pass);
      for (Index i = 0; i < skipped; ++i) col_numbers.next();
      for (Index i = 0; i < count; ++i)
        add(is_vector ? 0 : row_numbers.next_index(), col_numbers.next_index(), numbers.next());
    };
  }

  /// BSR is CSR whose entries are dense blocks.
  [[nodiscard]] ListEntries blocks() const {
    const SourcePtr data = values(3);
    const Index count = data_.header.shape[0];
    const Shape block{data_.header.shape[1], data_.header.shape[2]};
    if (block.rows < 1 || block.cols < 1 || info_.shape.rows % block.rows != 0 ||
        info_.shape.cols % block.cols != 0)
      refuse_sparse(name_, "its blocks do not divide its shape");
    const CompressedPlaces places{name_, info_.shape.rows / block.rows, part("indptr").numbers,
                                  part("indices").numbers};
    const bool is_interleaved = data_.header.fortran_order && count > 0;
    return [=, cols = info_.shape.cols](const PassContext& pass, const AddEntry& add) {
      NumberReader numbers(data, pass);
      const Index entries = block.rows * block.cols;
      // In Fortran order, the data has one entry of every block before the next entry of any.
      for (Index round = 0; round < (is_interleaved ? entries : 1); ++round) {
        Index seen = 0;
        places.for_each(pass, [&](Index line, Index index) {
          const Index top = line * block.rows;
          const Index left = std::clamp<Index>(index, -1, cols / block.cols) * block.cols;
          ++seen;
          if (is_interleaved) return add(top + round % block.rows, left + round / block.rows, numbers.next());
          for (Index at = 0; at < entries; ++at)
            add(top + at / block.cols, left + at % block.cols, numbers.next());
        });
        for (; is_interleaved && seen < count; ++seen) numbers.next();
      }
    };
  }

  /// Entry (k, j) of the data belongs in column j, on diagonal k, unless that is outside the matrix.
  [[nodiscard]] ListEntries diagonals() const {
    const SourcePtr data = values(2);
    const SourcePtr offsets = part("offsets").numbers;
    const Shape stored{data_.header.shape[0], data_.header.shape[1]};
    if (offsets->info().shape.rows != stored.rows) refuse_sparse(name_, "its offsets do not match its data");
    return [=, shape = info_.shape, by_columns = data_.header.fortran_order](const PassContext& pass,
                                                                             const AddEntry& add) {
      NumberReader offset_numbers(offsets, pass);
      std::vector<Index> above(stored.rows);
      std::ranges::generate(above, [&] { return offset_numbers.next_index(); });
      NumberReader numbers(data, pass);
      for (Index at = 0; at < numbers.size(); ++at) {
        const Index col = by_columns ? at / stored.rows : at % stored.cols;
        const Index row = col - above[by_columns ? at % stored.rows : at / stored.cols];
        const Scalar value = numbers.next();
        if (row >= 0 && row < shape.rows && col < shape.cols) add(row, col, value);
      }
    };
  }

  const NpzArchive& archive_;
  std::string name_;
  std::string format_;
  Part data_;
  SourceInfo info_;
};

}  // namespace

SourcePtr open_scipy_sparse(const NpzArchive& archive, const PassContext& pass) {
  const auto has = [&](std::string_view member) { return archive.find(member) != nullptr; };
  constexpr auto needed = std::to_array<std::string_view>({"format", "shape", "data"});
  constexpr auto possible =
      std::to_array<std::string_view>({"indices", "indptr", "row", "col", "coords", "offsets", "_is_array"});
  const Index others = std::ssize(archive.entries) - std::ssize(needed);
  if (!std::ranges::all_of(needed, has) || others == 0 || std::ranges::count_if(possible, has) != others)
    return nullptr;
  return ScipyArchive(archive, pass).open();
}

}  // namespace outcore
