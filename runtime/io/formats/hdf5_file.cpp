#include "io/formats/hdf5_file.hpp"

#include <array>

#include "io/formats/bytes.hpp"

namespace outcore {
namespace {

using Kind = StoredType::Kind;

constexpr Index deepest_nesting = 64;

hid_t open_without_locking(const Hdf5Lock& lock, const std::string& name) {
  // Many cluster file systems have no locks, and the caller may hold the file open itself.
  const Hdf5Id access = lock.own(H5Pcreate(H5P_FILE_ACCESS));
  lock.check(H5Pset_file_locking(access, false, true));
  const hid_t file = H5Fopen(name.c_str(), H5F_ACC_RDONLY, access);
  if (file < 0 && Hdf5Lock::met_newer_format())
    fail(ErrorKind::input, "{} {}", name, Hdf5Lock::newer_format_message());
  return lock.check(file);
}

bool has_attribute(hid_t object, const char* name) { return H5Aexists(object, name) > 0; }

/// Returns nothing unless the object has that attribute, and it is one short string.
std::string text_in(hid_t object, const char* name) {
  const Hdf5Id attribute(H5Aopen(object, name, H5P_DEFAULT));
  const Hdf5Id type(H5Aget_type(attribute));
  if (H5Tget_class(type) != H5T_STRING || H5Sget_simple_extent_npoints(Hdf5Id(H5Aget_space(attribute))) != 1)
    return "";
  if (H5Tis_variable_str(type) == 0) {
    std::array<char, 64> text{};
    return H5Tget_size(type) < text.size() && H5Aread(attribute, type, text.data()) >= 0 ? text.data() : "";
  }
  char* allocated = nullptr;
  if (H5Aread(attribute, type, static_cast<void*>(&allocated)) < 0 || allocated == nullptr) return "";
  std::string text = allocated;
  H5free_memory(allocated);
  return text;
}

std::optional<StoredType> real_type_of(hid_t type) {
  const auto size = static_cast<Bytes>(H5Tget_size(type));
  StoredType stored{.size = size, .swapped = H5Tget_order(type) == H5T_ORDER_BE};
  if (static_cast<Bytes>(H5Tget_precision(type)) != 8 * size) return std::nullopt;
  if (H5Tget_class(type) == H5T_INTEGER) {
    stored.kind = H5Tget_sign(type) == H5T_SGN_NONE ? Kind::unsigned_integer : Kind::signed_integer;
    return stored;
  }
  const std::size_t bias = H5Tget_class(type) == H5T_FLOAT ? H5Tget_ebias(type) : 0;
  if (size == 2 && bias == 127) stored.kind = Kind::bfloat;
  const bool is_ieee = bias == (size == 2 ? 15 : (size == 4 ? 127 : 1023));
  return is_ieee || stored.kind == Kind::bfloat ? std::optional(stored) : std::nullopt;
}

/// Before version 2.0 HDF5 had no complex type, so each writer uses a pair of fields.
std::optional<StoredType> complex_type_of(hid_t type) {
  const auto fields_are = [&](const char* real, const char* imaginary) {
    return H5Tget_member_index(type, real) == 0 && H5Tget_member_index(type, imaginary) == 1;
  };
  if (H5Tget_nmembers(type) != 2 ||
      !(fields_are("r", "i") || fields_are("real", "imag") || fields_are("re", "im")))
    return std::nullopt;
  const auto part = real_type_of(Hdf5Id(H5Tget_member_type(type, 0)));
  if (!part || part->kind != Kind::real || part != real_type_of(Hdf5Id(H5Tget_member_type(type, 1))) ||
      static_cast<Bytes>(H5Tget_member_offset(type, 1)) != part->size ||
      static_cast<Bytes>(H5Tget_size(type)) != 2 * part->size)
    return std::nullopt;
  return StoredType{Kind::complex, 2 * part->size, part->swapped};
}

}  // namespace

Hdf5File::Hdf5File(const std::filesystem::path& path)
    : name_(path),
      lock_(ErrorKind::input, name_ + " is damaged, or is no HDF5 file"),
      link_access_(lock_.check(H5Pcreate(H5P_LINK_ACCESS))),
      file_(open_without_locking(lock_, name_)) {
  const H5L_elink_traverse_t refuse = [](auto... /*link*/) { return herr_t{-1}; };
  lock_.check(H5Pset_elink_cb(link_access_, refuse, nullptr));
}

std::vector<std::string> Hdf5File::links() const {
  std::vector<std::string> paths;
  const H5L_iterate_t collect = [](hid_t /*root*/, const char* name, const H5L_info_t* /*link*/, void* list) {
    auto& all = *static_cast<std::vector<std::string>*>(list);
    const std::string& path = all.emplace_back(fmt::format("/{}", name));
    return std::ssize(all) > most_members || std::count(path.begin(), path.end(), '/') > deepest_nesting ? 1
                                                                                                         : 0;
  };
  if (lock_.check(H5Lvisit(file_, H5_INDEX_NAME, H5_ITER_INC, collect, &paths)) > 0) {
    fail(ErrorKind::input,
         "{} is too large to search: the limits are {} objects and {} levels of groups. Name a dataset to "
         "read",
         name_, most_members, deepest_nesting);
  }
  return paths;
}

bool Hdf5File::has(const std::string& path) const {
  return Hdf5Id(H5Oopen(file_, path.c_str(), link_access_)) >= 0;
}

std::vector<double> Hdf5File::numbers_in(hid_t object, const char* attribute) {
  const Hdf5Id opened(H5Aopen(object, attribute, H5P_DEFAULT));
  const hssize_t count = H5Sget_simple_extent_npoints(Hdf5Id(H5Aget_space(opened)));
  std::vector<double> numbers(count > 0 && count <= H5S_MAX_RANK ? count : 0);
  if (!numbers.empty() && H5Aread(opened, H5T_IEEE_F64LE, numbers.data()) < 0) numbers.clear();
  return numbers;
}

std::optional<SparseGroup> Hdf5File::sparse_group(const std::string& path) const {
  const Hdf5Id object(H5Oopen(file_, path.c_str(), link_access_));
  if (object < 0 || H5Iget_type(object) != H5I_GROUP) return std::nullopt;
  // Early versions of AnnData name the attributes as h5sparse does.
  const bool is_early = has_attribute(object, "h5sparse_format");
  const std::string encoding = text_in(object, is_early ? "h5sparse_format" : "encoding-type");
  SparseGroup group{encoding.starts_with("csr"), has_attribute(object, "MATLAB_sparse")};
  if (!group.by_rows && !group.is_matlabs && !encoding.starts_with("csc")) return std::nullopt;
  const char* const shape = group.is_matlabs ? "MATLAB_sparse" : (is_early ? "h5sparse_shape" : "shape");
  for (const double extent : numbers_in(object, shape))
    group.extents.push_back(extent >= 0 && extent < 0x1p62 ? static_cast<Index>(extent) : INT64_MAX);
  return group;
}

std::string_view Hdf5File::obstacle_to(hid_t object) const {
  if (H5Iget_type(object) != H5I_DATASET) return "is a group, not a dataset. Name a dataset in it";
  const Hdf5Id creation = lock_.own(H5Dget_create_plist(object));
  if (H5Pget_layout(creation) == H5D_VIRTUAL || H5Pget_external_count(creation) != 0)
    return "keeps its entries in other files, which are never opened. Name those, or copy it into one file";
  // An empty MATLAB array holds its extents as entries.
  if (has_attribute(object, "MATLAB_empty")) return "is empty. Choose another variable";
  if (!type_of(object) || text_in(object, "MATLAB_class") == "char" ||
      has_attribute(object, "MATLAB_object_decode"))
    return "does not hold plain numbers. Save it as integers, floats of up to 64 bits, or complex floats";
  return {};
}

Member Hdf5File::examine(const std::string& path) const {
  const Hdf5Id object(H5Oopen(file_, path.c_str(), link_access_));
  // MATLAB keeps the contents of cells and objects under names that start with #.
  if (path.starts_with("/#") || sparse_group(path.substr(0, path.rfind('/') + 1))) return {path};
  if (object < 0) return {.name = path, .may_be_matrix = Hdf5Lock::met_newer_format()};
  if (!obstacle_to(object).empty()) {
    const bool is_numeric =
        H5Iget_type(object) == H5I_DATASET && type_of(object) && extents_of(object).size() > 1;
    return {.name = path, .may_be_matrix = is_numeric && !has_attribute(object, "MATLAB_class")};
  }
  Member member{path, extents_of(object)};
  if (is_transposed(object)) std::reverse(member.extents.begin(), member.extents.end());
  return member;
}

std::vector<Member> Hdf5File::members() const {
  std::vector<Member> all;
  const H5A_operator2_t found = [](auto... /*attribute*/) { return herr_t{1}; };
  for (const std::string& path : links()) {
    const Hdf5Id object(H5Oopen(file_, path.c_str(), link_access_));
    if (H5Iget_type(object) != H5I_GROUP) {
      all.push_back(examine(path));
    } else if (H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, found, nullptr) > 0) {
      const bool is_sparse = sparse_group(path).has_value();
      all.push_back({.name = path, .may_be_matrix = is_sparse, .is_sparse = is_sparse});
    }
  }
  if (H5Aiterate2(file_, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, found, nullptr) > 0)
    all.push_back({"attributes of the root group"});
  return all;
}

std::string Hdf5File::choose(Location location, const PassContext& pass) const {
  // AnnData's main matrix has this name.
  if (location.item.empty() && lower_case(name_).ends_with(".h5ad") && has("/X")) return "/X";
  if (!location.item.empty()) {
    if (!location.item.starts_with('/')) location.item = fmt::format("/{}", location.item);
    const Hdf5Id object(H5Oopen(file_, location.item.c_str(), link_access_));
    if (object >= 0 || Hdf5Lock::met_newer_format()) return location.item;
  }
  const std::vector<Member> all = members();
  return all[choose_member(location, all, pass)].name;
}

Hdf5Id Hdf5File::open_dataset(const std::string& path) const {
  const Hdf5Id object(H5Oopen(file_, path.c_str(), link_access_));
  if (object < 0 && Hdf5Lock::met_newer_format())
    fail(ErrorKind::input, "{}:{} {}", name_, printable(path, 200), Hdf5Lock::newer_format_message());
  const std::string_view obstacle =
      object < 0 ? "is damaged, or links to nothing or to another file, which is never opened. Name that file"
                 : obstacle_to(object);
  if (!obstacle.empty()) fail(ErrorKind::input, "{}:{} {}", name_, printable(path, 200), obstacle);
  lock_.check(H5Iinc_ref(object));
  return Hdf5Id(static_cast<hid_t>(object));
}

std::vector<Index> Hdf5File::extents_of(hid_t dataset) const {
  std::array<hsize_t, H5S_MAX_RANK> sizes{};
  std::vector<Index> extents(
      lock_.check(H5Sget_simple_extent_dims(lock_.own(H5Dget_space(dataset)), sizes.data(), nullptr)));
  for (std::size_t i = 0; i < extents.size(); ++i) extents[i] = std::min<hsize_t>(sizes.at(i), INT64_MAX);
  return extents;
}

std::optional<StoredType> Hdf5File::type_of(hid_t dataset) const {
  const Hdf5Id type = lock_.own(H5Dget_type(dataset));
  std::optional<StoredType> stored;
  if (H5Tget_class(type) == H5T_COMPOUND) {
    stored = complex_type_of(type);
#if H5_VERS_MAJOR >= 2
  } else if (H5Tget_class(type) == H5T_COMPLEX) {
    const auto part = real_type_of(Hdf5Id(H5Tget_super(type)));
    if (part && part->kind == Kind::real) stored = {Kind::complex, 2 * part->size, part->swapped};
#endif
  } else if (H5Tget_class(type) != H5T_ENUM) {
    stored = real_type_of(type);
  } else if (H5Tget_member_index(type, "TRUE") >= 0) {
    stored = {Kind::boolean, static_cast<Bytes>(H5Tget_size(type))};
  }
  return stored && stored->is_supported() ? stored : std::nullopt;
}

bool Hdf5File::is_transposed(hid_t dataset) const {
  return lower_case(name_).ends_with(".mat") || has_attribute(dataset, "MATLAB_class");
}

hid_t create_hdf5_type(const Hdf5Lock& lock, DType dtype) {
  const hid_t part = is_double_precision(dtype) ? H5T_IEEE_F64LE : H5T_IEEE_F32LE;
  if (!is_complex(dtype)) return H5Tcopy(part);
  const Hdf5Id pair = lock.own(H5Tcreate(H5T_COMPOUND, size_of(dtype)));
  lock.check(H5Tinsert(pair, "r", 0, part));
  lock.check(H5Tinsert(pair, "i", size_of(dtype) / 2, part));
  return H5Tcopy(pair);
}

}  // namespace outcore
