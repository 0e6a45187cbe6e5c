#pragma once

#include <mutex>
#include <string>

#include "io/formats/hdf5_symbols.hpp"
#include "outcore/error.hpp"

namespace outcore {

/// Owns an identifier of the HDF5 library. It must end before the Hdf5Turn in which it was made.
class Hdf5Id {
 public:
  explicit Hdf5Id(hid_t id) : id_(id) {}
  Hdf5Id(const Hdf5Id&) = delete;
  Hdf5Id& operator=(const Hdf5Id&) = delete;
  ~Hdf5Id() {
    if (id_ >= 0) H5Idec_ref(id_);
  }

  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

/// One thread's turn with the library, which meanwhile prints nothing. Failures become an Error of kind
/// `fault` whose message starts with `failure`.
class Hdf5Lock {
 public:
  Hdf5Lock(ErrorKind fault, std::string failure);
  Hdf5Lock(const Hdf5Lock&) = delete;
  Hdf5Lock& operator=(const Hdf5Lock&) = delete;
  ~Hdf5Lock();

  /// Passes on a call's result, unless it is negative.
  template <class Result>
  Result check(Result result) const {  // NOLINT(modernize-use-nodiscard): most results only say "done"
    if (result < 0) fail_with_cause();
    return result;
  }

  [[nodiscard]] Hdf5Id own(hid_t id) const { return Hdf5Id(check(id)); }

  /// Tells whether the latest call failed on a structure that only a later version of the library knows.
  [[nodiscard]] static bool met_newer_format();

  /// The words for that, which follow the name of a file or a dataset.
  [[nodiscard]] static std::string newer_format_message();

 private:
  [[noreturn]] void fail_with_cause() const;

  std::lock_guard<std::recursive_mutex> lock_;
  ErrorKind fault_;
  std::string failure_;
  H5E_auto2_t earlier_printer_ = nullptr;
  void* earlier_printer_data_ = nullptr;
  bool replaced_printer_ = false;
};

}  // namespace outcore
