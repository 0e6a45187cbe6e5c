#pragma once

#include <concepts>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <variant>

#include "outcore/export.h"
#include "outcore/file_options.hpp"
#include "outcore/report.hpp"
#include "outcore/view.hpp"

namespace outcore {

/// A matrix whose entries a callback supplies.
struct Recipe {
  Shape shape{};
  bool is_vector = false;
  bool is_hermitian = false;  ///< Operations then trust this, and ask for one triangle only.
  std::string name = "the callback's matrix";
  /// The blocks in which the entries are stored, if a part of one costs as much as all of it. The callback is
  /// then asked for whole chunks, once, on the caller's thread, and the matrix is copied to scratch.
  Shape chunk{};
};

/// A matrix in a file, in the caller's memory, behind a callback, held by a runtime as a result, or computed
/// from others as <outcore/algebra.hpp> describes.
class OUTCORE_API Matrix {
 public:
  /// Any name that the command line takes: K.npy, weights.h5:/layer, gen:spd:1000.
  static Matrix open(const std::string& name, const FileOptions& options = {});

  /// Nothing is copied. Messages call it `name`.
  static Matrix from_view(const View& view, std::string name = "the buffer");

  /// `fill` is called from several threads at once, maybe more than once for an entry, and must always give
  /// the same values. What it throws reaches the caller. It may not call Outcore.
  static Matrix from_callback(DType dtype, Recipe recipe, std::function<void(const Region<>&)> fill);

  template <class T>
  static Matrix from_callback(Recipe recipe, std::function<void(const Region<T>&)> fill) {
    static_assert(element_type_of<T>() <= ElementType::c128,
                  "a callback gives float, double or their complex types");
    return from_callback(static_cast<DType>(element_type_of<T>()), std::move(recipe),
                         [fill = std::move(fill)](const Region<>& r) {
                           fill({static_cast<T*>(r.data), r.first_row, r.first_col, r.rows, r.cols, r.ld});
                         });
  }

  Matrix(Matrix&& other) noexcept;
  Matrix& operator=(Matrix&& other) noexcept;
  ~Matrix();

  [[nodiscard]] Shape shape() const;
  [[nodiscard]] bool is_vector() const;
  /// Tells whether it is Hermitian by its construction, so that operations read and check only one triangle.
  [[nodiscard]] bool is_hermitian() const;
  /// Returns the type that it is computed in by default.
  [[nodiscard]] DType dtype() const;
  /// Returns the report of the call whose result it is, and throws for any other matrix.
  [[nodiscard]] const Report& report() const;
  /// Returns the doubts about how open() reads a file, or the warnings in the report of a result.
  [[nodiscard]] const std::vector<std::string>& warnings() const;

  struct State;
  explicit Matrix(std::unique_ptr<State> state);
  [[nodiscard]] const State& state() const;

 private:
  std::unique_ptr<State> state_;
};

/// An argument for the length of a call: a Matrix, a View, or a name for Matrix::open().
struct MatrixRef {
  MatrixRef(const Matrix& matrix) : value(&matrix) {}
  MatrixRef(const View& view) : value(view) {}
  template <std::convertible_to<std::string> Text>
  MatrixRef(const Text& name) : value(std::string(name)) {}

  std::variant<const Matrix*, View, std::string> value;
};

/// The place where a result goes. By default the runtime holds it, in RAM or scratch, until its Matrix ends.
struct Output {
  struct Hold {};
  /// Only the report is wanted.
  struct Discard {};
  /// Supplies a buffer, once the result's shape, whether it is a vector, and its type are known.
  using Allocate = std::function<View(Shape, bool, DType)>;

  Output() = default;
  Output(Discard discard) : value(discard) {}
  /// It must have the result's shape and type. It may be an input's memory, which then changes only at the
  /// end.
  Output(const View& view) : value(view) {}
  Output(Allocate allocate) : value(std::move(allocate)) {}
  template <std::convertible_to<std::filesystem::path> Path>
  Output(const Path& file) : value(std::filesystem::path(file)) {}

  std::variant<Hold, Discard, View, Allocate, std::filesystem::path> value;
};

}  // namespace outcore
