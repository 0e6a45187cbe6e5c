#include <matio.h>

#include <array>

#include "io/formats/bytes.hpp"
#include "io/formats/container.hpp"
#include "io/formats/entry_points.hpp"
#include "io/formats/matlab_elements.hpp"
#include "io/formats/on_demand.hpp"
#include "io/formats/sparse.hpp"
#include "io/formats/stored.hpp"

// MATLAB's files of version 7.3 are HDF5. The matio library reads the earlier versions.

#define MATIO(name) OUTCORE_FUNCTION_IN(matio(), name)

namespace outcore {
namespace {

using Kind = StoredType::Kind;
using Variable = std::unique_ptr<matvar_t, void (*)(matvar_t*)>;

thread_local std::string first_complaint;

/// Loads matio, and has it put its first complaint in `first_complaint` instead of printing it.
const OnDemandLibrary& matio() {
  static const OnDemandLibrary library = [] {
    const OnDemandLibrary loaded("liboutcore_matio.so", "the matio library, which MAT-files need,");
    OUTCORE_FUNCTION_IN(loaded, Mat_LogInitFunc)
    ("outcore", [](int /*level*/, auto* message) {
      if (first_complaint.empty()) first_complaint = message;
    });
    return loaded;
  }();
  return library;
}

/// Returns the type of a real entry, or of each part of a complex one.
std::optional<StoredType> part_type_of(matio_types type) {
  constexpr std::array<std::pair<matio_types, StoredType>, 10> types{{
      {MAT_T_DOUBLE, {Kind::real, 8}},
      {MAT_T_SINGLE, {Kind::real, 4}},
      {MAT_T_INT64, {Kind::signed_integer, 8}},
      {MAT_T_INT32, {Kind::signed_integer, 4}},
      {MAT_T_INT16, {Kind::signed_integer, 2}},
      {MAT_T_INT8, {Kind::signed_integer, 1}},
      {MAT_T_UINT64, {Kind::unsigned_integer, 8}},
      {MAT_T_UINT32, {Kind::unsigned_integer, 4}},
      {MAT_T_UINT16, {Kind::unsigned_integer, 2}},
      {MAT_T_UINT8, {Kind::unsigned_integer, 1}},
  }};
  for (const auto& [known, stored] : types) {
    if (known == type) return stored;
  }
  return std::nullopt;
}

/// The library gives a dense variable's entries in the type of its class, however they are stored.
std::optional<StoredType> part_type_of(const matvar_t& variable) {
  constexpr std::array types{MAT_T_DOUBLE, MAT_T_DOUBLE, MAT_T_SINGLE, MAT_T_INT8,  MAT_T_UINT8, MAT_T_INT16,
                             MAT_T_UINT16, MAT_T_INT32,  MAT_T_UINT32, MAT_T_INT64, MAT_T_UINT64};
  if (variable.class_type < MAT_C_SPARSE || variable.class_type > MAT_C_UINT64) return std::nullopt;
  return part_type_of(types.at(variable.class_type - MAT_C_SPARSE));
}

/// Converts `count` entries from `first` on to doubles, with the two parts of a complex one side by side.
void widen(const void* data, StoredType type, bool is_split, Index first, Index count, double* target) {
  const auto* const split = static_cast<const mat_complex_split_t*>(data);
  const Index parts = is_split ? 2 : 1;
  std::array<double, 256> run{};
  for (Index part = 0; part < parts; ++part) {
    const auto* const entries =
        static_cast<const std::byte*>(is_split ? (part == 0 ? split->Re : split->Im) : data);
    for (Index done = 0; done < count; done += std::ssize(run)) {
      const Index length = std::min(std::ssize(run), count - done);
      type.decode(entries + (first + done) * type.size, type.size, length, DType::f64,
                  reinterpret_cast<std::byte*>(run.data()));
      for (Index i = 0; i < length; ++i) target[(done + i) * parts + part] = run[i];
    }
  }
}

class MatFile {
 public:
  using Reader = std::function<void(const MatFile&, matvar_t&)>;

  MatFile(const File& file, const PassContext& pass) : MatFile(file, file.label(), pass) {
    if (MATIO(Mat_GetVersion)(file_.get()) == MAT_FT_MAT5) elements_ = list_mat_elements(file);
  }

  [[nodiscard]] std::vector<Member> members() const {
    std::vector<Member> all;
    while (const Variable variable = own(MATIO(Mat_VarReadNextInfo)(file_.get()))) {
      if (std::ssize(all) == most_members)
        fail(ErrorKind::input, "{} has more variables than the limit of {}", name_, most_members);
      // MATLAB keeps the contents of objects in a variable without a name.
      if (variable->name == nullptr || *variable->name == '\0') continue;
      complete(*variable);
      Member& member = all.emplace_back(Member{variable->name});
      if (part_type_of(*variable) && variable->dims != nullptr)
        member.extents.assign(variable->dims, variable->dims + variable->rank);
    }
    check(true);
    return all;
  }

  /// Returns a variable's description, and its place among the file's variables.
  [[nodiscard]] std::pair<Variable, std::size_t> find(const std::string& name) const {
    MATIO(Mat_Rewind)(file_.get());
    for (std::size_t index = 0;; ++index) {
      Variable variable = own(MATIO(Mat_VarReadNextInfo)(file_.get()));
      check(variable != nullptr);
      if (variable->name == nullptr || variable->name != name) continue;
      complete(*variable);
      return {std::move(variable), index};
    }
  }

  /// Calls `read` with a variable and its file. A compressed variable comes from an unpacked copy.
  void with_unpacked(const std::string& name, const Reader& read) const {
    const auto [variable, index] = find(name);
    if (index >= elements_.size() || !elements_[index].is_compressed)
      return read_plain(*variable, index, read);
    const File unpacked = unpack_mat_element(plain_, elements_[index], pass_);
    const MatFile copy(unpacked, name_, pass_);
    copy.read_plain(*copy.find(name).first, 0, read);
    unpacked.check_contents(pass_.threads, pass_.memory, pass_.cancellation);
  }

  void copy_dense(matvar_t& variable, Index entries, const File& scratch) const {
    const StoredType type = part_type_of(variable).value();
    const Index parts = variable.isComplex != 0 ? 2 : 1;
    const Index step =
        std::min(std::clamp(pass_.memory / 2, 64 * KiB, 4 * MiB) / (parts * type.size), entries);
    std::vector<std::byte> buffer(step * parts * type.size);
    mat_complex_split_t split{buffer.data(), buffer.data() + (parts - 1) * step * type.size};
    void* const data = parts == 2 ? static_cast<void*>(&split) : buffer.data();
    constexpr Index run = 4096;
    std::vector<double> wide(run * parts);
    for (Index first = 0; first < entries; first += step) {
      pass_.cancellation.check();
      const Index count = std::min(step, entries - first);
      check(MATIO(Mat_VarReadDataLinear)(file_.get(), &variable, data, static_cast<int>(first), 1,
                                         static_cast<int>(count)) == 0);
      for (Index done = 0; done < count; done += run) {
        const Index length = std::min(run, count - done);
        widen(data, type, parts == 2, done, length, wide.data());
        scratch.write((first + done) * parts * 8, reinterpret_cast<std::byte*>(wide.data()),
                      length * parts * 8);
      }
      pass_.progress(static_cast<double>(first + count) / static_cast<double>(entries));
    }
  }

  void list_sparse(const matvar_t& variable, const AddEntry& add) const {
    const auto& sparse = *static_cast<const mat_sparse_t*>(variable.data);
    const std::optional<StoredType> type = part_type_of(variable.data_type);
    const std::size_t cols = variable.dims[1];
    if (sparse.njc != cols + 1) refuse_sparse(name_, "its pointers do not match its shape");
    for (std::size_t col = 0; col < cols; ++col) {
      if (sparse.jc[col] > sparse.jc[col + 1] || sparse.jc[col + 1] > std::min(sparse.nir, sparse.ndata))
        refuse_sparse(name_, "its pointers do not match its entries");
      for (Index at = sparse.jc[col]; at < sparse.jc[col + 1]; ++at) {
        if (!type) refuse_sparse(name_, "its entries are not numbers");
        std::array<double, 2> parts{};
        widen(sparse.data, *type, variable.isComplex != 0, at, 1, parts.data());
        add(sparse.ir[at], static_cast<Index>(col), {parts[0], parts[1]});
      }
    }
  }

 private:
  /// Opens a file without listing its elements, which is enough for a copy that has passed its checksum.
  MatFile(const File& file, std::string name, const PassContext& pass)
      : plain_(file), pass_(pass), name_(std::move(name)), file_(nullptr, MATIO(Mat_Close)) {
    first_complaint.clear();
    file_.reset(MATIO(Mat_Open)(file.lasting_path().c_str(), MAT_ACC_RDONLY));
    if (!file_ || file.size() == 0) {
      fail(
          ErrorKind::input,
          "{} is truncated, or is no binary MAT-file. Copy it again, or in MATLAB or Octave save it with -v7",
          name_);
    }
  }

  static Variable own(matvar_t* variable) { return {variable, MATIO(Mat_VarFree)}; }

  /// The library reads a sparse variable only as a whole, and takes about `bytes` of memory for that.
  void load_sparse(matvar_t& variable, Bytes bytes) const {
    if (pass_.host_budget && 2 * bytes > *pass_.host_budget) {
      fail(ErrorKind::resources,
           "too little memory: the sparse variable {} of {} can only be read whole, which needs at "
           "least " OPTION("host_memory=") "{}KiB. Or save it with -v7.3, which is read in pieces",
           printable(variable.name, 200), name_, ceil_div(2 * bytes, KiB));
    }
    check(MATIO(Mat_VarReadDataAll)(file_.get(), &variable) == 0 && variable.data != nullptr);
  }

  /// Version 4 stores a sparse variable as a table of doubles, with a row for each entry. Until that table is
  /// read, the library reports the table's shape as the variable's, and takes complex entries for real.
  void complete(matvar_t& variable) const {
    if (variable.class_type != MAT_C_SPARSE || MATIO(Mat_GetVersion)(file_.get()) != MAT_FT_MAT4) return;
    if (variable.dims[0] == 1) {  // The last row holds only the shape.
      fail(ErrorKind::input,
           "the sparse variable {} of {} is all zeros, which cannot be read from version 4. Save it with -v7",
           printable(variable.name, 200), name_);
    }
    load_sparse(variable, 8 * static_cast<Bytes>(variable.dims[0] * variable.dims[1]));
  }

  void read_plain(matvar_t& variable, std::size_t index, const Reader& read) const {
    if (variable.class_type == MAT_C_SPARSE && variable.data == nullptr)
      load_sparse(variable, index < elements_.size() ? elements_[index].bytes.size() : plain_.size());
    read(*this, variable);
  }

  void check(bool has_succeeded) const {
    if (has_succeeded && first_complaint.empty()) return;
    fail(ErrorKind::input, "{} is truncated or damaged{}{}. Copy or save it again", name_,
         first_complaint.empty() ? "" : ": ", printable(first_complaint, 200));
  }

  const File& plain_;
  const PassContext& pass_;
  std::vector<MatElement> elements_;  // This is empty for version 4 and for an unpacked copy.
  std::string name_;
  std::unique_ptr<mat_t, int (*)(mat_t*)> file_;
};

}  // namespace

SourcePtr open_matlab(const OpenRequest& opening) {
  const auto plain = std::make_shared<const File>(File::open_input(opening.location.file));
  if (is_hdf5(*plain)) return open_hdf5(opening);
  const MatFile file(*plain, opening.pass);
  const std::vector<Member> members = file.members();
  const Member& member = members[choose_member(opening.location, members, opening.pass)];
  const Variable variable = file.find(member.name).first;
  const std::optional<StoredType> part = part_type_of(*variable);
  if (!part || member.extents.empty()) {
    fail(ErrorKind::input, "{}:{} is not an array of numbers. Save the matrix in it as a variable of its own",
         plain->label(), printable(member.name, 200));
  }
  const bool is_sparse = variable->class_type == MAT_C_SPARSE;
  const bool has_two_parts = variable->isComplex != 0;
  const StoredType wide = StoredType::of(has_two_parts ? DType::c128 : DType::f64);
  const StoredType type =
      !has_two_parts ? *part : (*part == StoredType::of(DType::f32) ? StoredType::of(DType::c64) : wide);
  SourceInfo info =
      describe_array(opening.location.name,
                     fmt::format("MATLAB, {}{}", is_sparse ? "sparse, " : "", printable(member.name, 200)),
                     member.extents, type, false);
  if (is_sparse) {
    return sparse_source(
        std::move(info), [plain, name = member.name](const PassContext& pass, const AddEntry& add) {
          MatFile(*plain, pass).with_unpacked(name, [&](const MatFile& holder, matvar_t& found) {
            holder.list_sparse(found, add);
          });
        });
  }
  // An entry takes at least a byte, deflate packs at most 1,032 bytes into one, and the library counts in
  // int.
  const Index entries = info.shape.rows * info.shape.cols;
  if (entries > std::min<Index>(1032 * plain->size(), INT32_MAX)) {
    fail(ErrorKind::input, "{} is damaged: it cannot hold the {} entries of {}. Copy or save it again",
         plain->label(), entries, printable(member.name, 200));
  }
  info.scratch = entries * wide.size;
  return source_through_scratch(
      info, Storage::full(info, wide),
      [plain, name = member.name, entries](const File& scratch, const PassContext& pass) {
        MatFile(*plain, pass).with_unpacked(name, [&](const MatFile& holder, matvar_t& found) {
          holder.copy_dense(found, entries, scratch);
        });
      });
}

}  // namespace outcore
