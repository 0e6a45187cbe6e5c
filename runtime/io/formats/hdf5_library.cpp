#include "io/formats/hdf5_library.hpp"

#include <cstdio>

#include "io/formats/bytes.hpp"

// The standard streams of a statically linked HDF5: see cmake/Formats.cmake.
extern "C" {
std::FILE* outcore_hdf5_stdout = stdout;
std::FILE* outcore_hdf5_stderr = stderr;
}

namespace outcore {
namespace {

// Recursive, since a progress callback may open a file of its own.
std::recursive_mutex library_mutex;

}  // namespace

Hdf5Turn::Hdf5Turn(ErrorKind fault, std::string failure)
    : lock_(library_mutex), fault_(fault), failure_(std::move(failure)) {
#ifdef OUTCORE_STATIC_HDF5
  // Our copy needs no cleaning up at exit, where it would complain aloud of what a damaged file left open.
  [[maybe_unused]] static const herr_t once = H5dont_atexit();
#endif
  replaced_printer_ = H5Eget_auto2(H5E_DEFAULT, &earlier_printer_, &earlier_printer_data_) >= 0 &&
                      H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr) >= 0;
}

Hdf5Turn::~Hdf5Turn() {
  H5Eclear2(H5E_DEFAULT);
  if (replaced_printer_) H5Eset_auto2(H5E_DEFAULT, earlier_printer_, earlier_printer_data_);
}

void Hdf5Turn::fail_with_cause() const {
  std::string cause;
  const auto take_innermost = [](unsigned /*depth*/, const H5E_error2_t* error, void* text) {
    if (error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return herr_t{1};
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_innermost, &cause);
  fail(fault_, "{}. HDF5 reports: {}", failure_, printable(cause, 300));
}

}  // namespace outcore
