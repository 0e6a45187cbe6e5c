#include "io/formats/hdf5_library.hpp"

#include <dlfcn.h>

#include "io/formats/bytes.hpp"

namespace outcore {
namespace {

// The mutex is recursive, since a progress callback may open a file of its own.
std::recursive_mutex library_mutex;

void* library = nullptr;

/// Opens liboutcore_hdf5, which is empty, and only leads the dynamic linker to the HDF5 that Outcore was
/// built with.
void open_library() {
  // Our library's calls of its own functions must not end up in another version that the program has linked.
  const bool program_has_one = dlsym(RTLD_DEFAULT, "H5open") != nullptr;
  library = dlopen("liboutcore_hdf5.so", RTLD_NOW | (program_has_one ? RTLD_DEEPBIND : 0));
  if (library == nullptr) fail(ErrorKind::resources, "the HDF5 library does not load: {}", dlerror());
  // At the exit, it would complain aloud of what a damaged file has left open.
  if (!program_has_one) OUTCORE_HDF5(H5dont_atexit)();
}

}  // namespace

void* find_in_hdf5(const char* name) noexcept {
  // HDF5 uses the program's copy of a variable, if the program has linked this same library.
  const bool is_shared =
      std::string_view(name).ends_with("_g") && dlsym(RTLD_DEFAULT, "H5open") == dlsym(library, "H5open");
  return dlsym(is_shared ? RTLD_DEFAULT : library, name);
}

bool Hdf5Lock::met_newer_format() {
  const auto find = [](unsigned /*depth*/, const H5E_error2_t* error, void* found) {
    const std::string_view cause = error->desc == nullptr ? "" : error->desc;
    // Other versioned structures have not changed since HDF5 1.10, so an unknown version there is damage.
    for (const std::string_view sign : {"version number for datatype", "version number for layout",
                                        "datatype class", "superblock version"}) {
      if (cause.find(sign) != std::string_view::npos) *static_cast<bool*>(found) = true;
    }
    return herr_t{0};
  };
  bool found = false;
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, find, &found);
  return found;
}

std::string Hdf5Lock::newer_format_message() {
  return fmt::format(
      "is in a newer format than HDF5 {}.{}.{}, which this build uses, can read. HDF5 2.0 writes that with "
      "libver=\"latest\" and for its native complex type. Save it with libver=\"earliest\" and with complex "
      "entries as pairs of fields, open it with a recent h5py and pass the dataset to Outcore in Python, or "
      "build Outcore with a newer HDF5",
      H5_VERS_MAJOR, H5_VERS_MINOR, H5_VERS_RELEASE);
}

Hdf5Lock::Hdf5Lock(ErrorKind fault, std::string failure)
    : lock_(library_mutex), fault_(fault), failure_(std::move(failure)) {
  if (library == nullptr) open_library();
  replaced_printer_ = H5Eget_auto2(H5E_DEFAULT, &earlier_printer_, &earlier_printer_data_) >= 0 &&
                      H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr) >= 0;
}

Hdf5Lock::~Hdf5Lock() {
  H5Eclear2(H5E_DEFAULT);
  if (replaced_printer_) H5Eset_auto2(H5E_DEFAULT, earlier_printer_, earlier_printer_data_);
}

void Hdf5Lock::fail_with_cause() const {
  std::string cause;
  const auto take_innermost = [](unsigned /*depth*/, const H5E_error2_t* error, void* text) {
    if (error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return herr_t{1};
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_innermost, &cause);
  fail(fault_, "{}. HDF5 reports: {}", failure_, printable(cause, 300));
}

}  // namespace outcore
