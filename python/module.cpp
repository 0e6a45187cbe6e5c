// outcore._core exposes the library's calls by name. The package beside it makes them look like NumPy's.

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "algebra.hpp"
#include "dlpack.hpp"
#include "interpreter.hpp"
#include "outcore/outcore.h"
#include "outcore/outcore.hpp"

namespace nb = nanobind;
using namespace nb::literals;
using namespace outcore;
using namespace outcore::python;

namespace {

using Extents = std::vector<Index>;

Extents extents_of(Shape shape, bool is_vector) {
  return is_vector ? Extents{shape.rows} : Extents{shape.rows, shape.cols};
}

Shape shape_of(const Extents& extents) { return {extents.at(0), extents.size() == 1 ? 1 : extents.at(1)}; }

View make_view(std::uintptr_t address, int type, const Extents& extents, const Extents& strides,
               bool read_only, bool swapped, int gpu, std::optional<std::uintptr_t> stream) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return {reinterpret_cast<void*>(address), static_cast<ElementType>(type), shape_of(extents), strides.at(0),
          strides.back(), extents.size() == 1, read_only, swapped, gpu,
          // NOLINTNEXTLINE(performance-no-int-to-ptr)
          stream ? std::optional(reinterpret_cast<void*>(*stream)) : std::nullopt};
}

Matrix from_callback(int dtype, const Extents& extents, bool is_hermitian,
                     const std::optional<Extents>& chunk, std::string name, nb::callable fill) {
  // The library may let go of the callback on a thread that lacks the GIL.
  const std::shared_ptr<PyObject> function(fill.release().ptr(), [](PyObject* object) {
    const GilHolder lock;
    Py_DECREF(object);
  });
  return Matrix::from_callback(static_cast<DType>(dtype),
                               {shape_of(extents), extents.size() == 1, is_hermitian, std::move(name),
                                chunk ? shape_of(*chunk) : Shape{}},
                               [function](const Region<>& r) {
                                 const GilHolder lock;
                                 call_back(function.get(),
                                           nb::make_tuple(reinterpret_cast<std::uintptr_t>(r.data),
                                                          r.first_row, r.first_col, r.rows, r.cols, r.ld));
                               });
}

Matrix open_file(const std::filesystem::path& name, const Settings& settings) {
  std::optional<Matrix> matrix;
  without_gil(
      [&](const std::stop_token& /*stop*/) { matrix = Matrix::open(name, parse_file_options(settings)); });
  return std::move(matrix).value();
}

/// A file's name or contents need not be UTF-8.
nb::object decode(const char* message) {
  return nb::bytes(message).attr("decode")("utf-8", "backslashreplace");
}

nb::list decode_all(const std::vector<std::string>& messages) {
  nb::list texts;
  for (const std::string& message : messages) texts.append(decode(message.c_str()));
  return texts;
}

std::string file_name(nb::handle path) { return nb::cast<std::filesystem::path>(path); }

MatrixRef input_of(nb::handle input) {
  if (nb::isinstance<Matrix>(input)) return nb::cast<const Matrix&>(input);
  return file_name(input);
}

Output output_of(nb::handle output) {
  if (nb::isinstance<nb::bool_>(output)) return nb::cast<bool>(output) ? Output{} : Output::Discard{};
  if (nb::isinstance<View>(output)) return nb::cast<View>(output);
  if (!nb::isinstance<nb::callable>(output)) return file_name(output);
  return Output::Allocate([output](Shape shape, bool is_vector, DType dtype) {
    const GilHolder lock;
    return nb::cast<View>(
        call_back(output, nb::make_tuple(extents_of(shape, is_vector), static_cast<int>(dtype))));
  });
}

std::vector<Matrix> run(Runtime& runtime, std::string_view command, const nb::list& inputs, Settings settings,
                        const nb::dict& further_inputs, const nb::dict& outputs, bool overwrite,
                        bool on_main_thread, nb::handle progress) {
  Arguments arguments{.settings = std::move(settings)};
  for (const nb::handle input : inputs) arguments.inputs.push_back(input_of(input));
  for (const auto [key, input] : further_inputs)
    arguments.further_inputs.emplace(nb::cast<std::string>(key), input_of(input));
  for (const auto [key, output] : outputs)
    arguments.further_outputs.emplace(nb::cast<std::string>(key), output_of(output));
  Call call{.out = Output::Discard{}, .overwrite = overwrite};
  if (on_main_thread || !progress.is_none()) {
    call.progress = [progress](const Progress& state) {
      const GilHolder lock;
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      if (!progress.is_none()) call_back(progress, nb::make_tuple(state.fraction, state.stage));
    };
  }
  std::vector<Matrix> results;
  without_gil([&](std::stop_token stop) {
    call.stop = std::move(stop);
    results = runtime.run(command, arguments, call);
  });
  return results;
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object type =
        nb::module_::import_("outcore.errors").attr("BY_KIND")[static_cast<int>(error.kind())];
    PyErr_SetObject(type.ptr(), decode(error.what()).ptr());
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming, performance-unnecessary-value-param)
NB_MODULE(_core, module) {
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  module.attr("version") = outcore_version();
  module.def("describe_tensor", &describe_tensor);
  stop_calls_at_exit();

  nb::class_<View>(module, "View")
      .def(nb::new_(&make_view), "address"_a, "type"_a, "shape"_a, "strides"_a, "read_only"_a, "swapped"_a,
           "gpu"_a, "stream"_a = nb::none());
  bind_algebra(module);

  nb::class_<Matrix>(module, "Matrix")
      .def_static("open", &open_file)
      .def_static("from_view", &Matrix::from_view)
      .def_static("from_callback", &from_callback, "dtype"_a, "shape"_a, "hermitian"_a, "chunks"_a.none(),
                  "name"_a, "fill"_a)
      .def_prop_ro("shape",
                   [](const Matrix& matrix) { return extents_of(matrix.shape(), matrix.is_vector()); })
      .def_prop_ro("dtype", [](const Matrix& matrix) { return static_cast<int>(matrix.dtype()); })
      .def_prop_ro("is_hermitian", &Matrix::is_hermitian)
      .def_prop_ro("report", [](const Matrix& matrix) { return matrix.report().json; })
      .def_prop_ro("warnings", [](const Matrix& matrix) { return decode_all(matrix.warnings()); })
      .def_prop_ro("input_warnings",
                   [](const Matrix& matrix) { return decode_all(matrix.report().input_warnings); })
      .def_prop_ro("notes", [](const Matrix& matrix) { return decode_all(matrix.report().notes); });

  nb::class_<Runtime>(module, "Runtime")
      .def(nb::new_([](const Settings& settings) { return Runtime(parse_limits(settings)); }))
      .def("plan", &Runtime::plan)
      .def("run", &run, "command"_a, "inputs"_a, "settings"_a, "further_inputs"_a, "outputs"_a, "overwrite"_a,
           "on_main_thread"_a, "progress"_a.none());
}
