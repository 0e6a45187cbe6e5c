#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "library/state.hpp"
#include "outcore/outcore.h"

using namespace outcore;

// NOLINTBEGIN(readability-identifier-naming)
struct outcore_runtime {
  Runtime runtime;
};

struct outcore_matrix {
  Matrix matrix;
  std::optional<View> view;
};

struct outcore_options {
  Arguments arguments;
  std::function<void(const Progress&)> progress;
  std::stop_source stop;
};
// NOLINTEND(readability-identifier-naming)

namespace {

static_assert(static_cast<int>(ElementType::boolean) == OUTCORE_BOOL &&
              static_cast<int>(DType::c128) == OUTCORE_C128);

thread_local std::string last_error;

template <class Body>
int status_of(Body body) noexcept {
  try {
    body();
    return OUTCORE_OK;
  } catch (const Error& error) {
    last_error = error.what();
    return error.kind() == ErrorKind::cancelled ? OUTCORE_CANCELLED : static_cast<int>(error.kind()) + 1;
  } catch (const std::bad_alloc&) {
    last_error = "out of memory";
    return OUTCORE_RESOURCE_ERROR;
  } catch (const std::exception& error) {
    last_error = error.what();
    return OUTCORE_INTERNAL_ERROR;
  }
}

template <class T>
T* required(T* pointer, const char* name) {
  if (pointer == nullptr) throw UsageError(std::string(name) + " is NULL");
  return pointer;
}

/// Sets *handle to a new object, or to NULL if `make` throws.
template <class Handle, class Make>
int create(Handle** handle, Make make) {
  return status_of([&] {
    *required(handle, "the address for the new handle") = nullptr;
    *handle = std::make_unique<Handle>(make()).release();
  });
}

Settings settings_of(const outcore_options* options) {
  return options == nullptr ? Settings{} : options->arguments.settings;
}

Shape shape_of(std::int64_t rows, std::int64_t cols) { return {rows, cols == OUTCORE_VECTOR ? 1 : cols}; }

void check_type(int type, int last) {
  if (type < 0 || type > last)
    throw UsageError(fmt::format("the type must be from 0 to {}, and is {}", last, type));
}

outcore_matrix from_fill(outcore_fill fill, void* user, int type, Recipe recipe) {
  check_type(type, OUTCORE_C128);
  const auto call = [fill = required(fill, "fill"), user](const Region<>& r) {
    if (const int status = fill(user, r.data, r.first_row, r.first_col, r.rows, r.cols, r.ld); status != 0)
      throw InputError(
          fmt::format("the callback returned {} at row {}, column {}", status, r.first_row, r.first_col));
  };
  return {Matrix::from_callback(static_cast<DType>(type), std::move(recipe), call)};
}

}  // namespace

const char* outcore_version() { return OUTCORE_VERSION; }

const char* outcore_last_error() { return last_error.c_str(); }

int outcore_options_create(outcore_options** options) {
  return create(options, [] { return outcore_options{}; });
}

int outcore_options_set(outcore_options* options, const char* key, const char* value) {
  return status_of([&] {
    required(options, "options")->arguments.settings[required(key, "key")] = required(value, "value");
  });
}

int outcore_options_set_input(outcore_options* options, const char* key, const outcore_matrix* matrix) {
  return status_of([&] {
    required(options, "options")
        ->arguments.further_inputs.insert_or_assign(required(key, "key"), required(matrix, "matrix")->matrix);
  });
}

int outcore_options_set_output(outcore_options* options, const char* key, const outcore_matrix* buffer) {
  return status_of([&] {
    if (buffer != nullptr && !buffer->view)
      throw UsageError("a result can only go to a matrix from outcore_matrix_from_buffer()");
    required(options, "options")->arguments.further_outputs[required(key, "key")] =
        buffer == nullptr ? Output{} : *buffer->view;
  });
}

int outcore_options_set_progress(outcore_options* options, outcore_progress progress, void* user) {
  return status_of([&] {
    required(options, "options")->progress = [progress, user](const Progress& state) {
      if (progress != nullptr && progress(user, state.fraction, std::string(state.stage).c_str()) != 0)
        throw Cancelled("stopped by the progress callback");
    };
  });
}

void outcore_options_cancel(outcore_options* options) {
  if (options != nullptr) options->stop.request_stop();
}

void outcore_options_destroy(outcore_options* options) { delete options; }

int outcore_runtime_create(const outcore_options* limits, outcore_runtime** runtime) {
  return create(runtime, [&] { return outcore_runtime{Runtime(parse_limits(settings_of(limits)))}; });
}

int outcore_runtime_create_fortran(int communicator, const outcore_options* limits,
                                   outcore_runtime** runtime) {
  const auto join = [&] {
    return Runtime::State::join(communicator, [&] {
      required(runtime, "the address for the new handle");
      return parse_limits(settings_of(limits));
    });
  };
  if (runtime == nullptr) return status_of(join);  // The other ranks must learn of it.
  return create(runtime, [&] { return outcore_runtime{join()}; });
}

void outcore_runtime_destroy(outcore_runtime* runtime) { delete runtime; }

int outcore_matrix_open(const char* name, const outcore_options* file_options, outcore_matrix** matrix) {
  return create(matrix, [&] {
    return outcore_matrix{
        Matrix::open(required(name, "name"), parse_file_options(settings_of(file_options)))};
  });
}

int outcore_matrix_from_buffer(void* data, int type, std::int64_t rows, std::int64_t cols,
                               std::int64_t row_stride, std::int64_t col_stride, int gpu,
                               outcore_matrix** matrix) {
  return create(matrix, [&] {
    check_type(type, OUTCORE_BOOL);
    const auto element = static_cast<ElementType>(type);
    const View view{.data = data,
                    .type = element,
                    .shape = shape_of(rows, cols),
                    .row_stride = row_stride * size_of(element),
                    .col_stride = col_stride * size_of(element),
                    .is_vector = cols == OUTCORE_VECTOR,
                    .gpu = gpu};
    return outcore_matrix{Matrix::from_view(view), view};
  });
}

int outcore_matrix_set_stream(outcore_matrix* buffer, void* stream) {
  return status_of([&] {
    if (!required(buffer, "buffer")->view)
      throw UsageError("only a matrix from outcore_matrix_from_buffer() has a stream");
    buffer->view->stream = stream;
    buffer->matrix = Matrix::from_view(*buffer->view);
  });
}

int outcore_matrix_from_callback(outcore_fill fill, void* user, int type, std::int64_t rows,
                                 std::int64_t cols, int is_hermitian, outcore_matrix** matrix) {
  return create(matrix, [&] {
    return from_fill(fill, user, type, {shape_of(rows, cols), cols == OUTCORE_VECTOR, is_hermitian != 0});
  });
}

int outcore_matrix_from_chunks(outcore_fill fill, void* user, int type, std::int64_t rows, std::int64_t cols,
                               std::int64_t chunk_rows, std::int64_t chunk_cols, outcore_matrix** matrix) {
  return create(matrix, [&] {
    return from_fill(fill, user, type,
                     {.shape = shape_of(rows, cols),
                      .is_vector = cols == OUTCORE_VECTOR,
                      .chunk = shape_of(chunk_rows, chunk_cols)});
  });
}

int outcore_matrix_describe(const outcore_matrix* matrix, std::int64_t* rows, std::int64_t* cols, int* type) {
  return status_of([&] {
    const Matrix& described = required(matrix, "matrix")->matrix;
    if (rows != nullptr) *rows = described.shape().rows;
    if (cols != nullptr) *cols = described.is_vector() ? Index{OUTCORE_VECTOR} : described.shape().cols;
    if (type != nullptr) *type = static_cast<int>(described.dtype());
  });
}

const char* outcore_matrix_report(const outcore_matrix* matrix) {
  const char* json = nullptr;
  status_of([&] { json = required(matrix, "matrix")->matrix.report().json.c_str(); });
  return json;
}

const char* outcore_matrix_warning(const outcore_matrix* matrix, int index) {
  const char* text = nullptr;
  status_of([&] {
    const std::vector<std::string>& warnings = required(matrix, "matrix")->matrix.warnings();
    if (index >= 0 && index < std::ssize(warnings)) text = warnings[index].c_str();
  });
  return text;
}

int outcore_matrix_figure(const outcore_matrix* matrix, const char* path, double* value) {
  return status_of([&] {
    const auto figures = nlohmann::json::parse(required(matrix, "matrix")->matrix.report().json).flatten();
    const auto figure = figures.find(std::string("/") + required(path, "path"));
    if (figure == figures.end() || !figure->is_number())
      throw UsageError(fmt::format("the report has no number at '{}'", path));
    *required(value, "value") = figure->get<double>();
  });
}

void outcore_matrix_destroy(outcore_matrix* matrix) { delete matrix; }

int outcore_run(outcore_runtime* runtime, const char* command, outcore_matrix* const* inputs, int input_count,
                const outcore_options* options, outcore_matrix** results, int result_count) {
  return status_of([&] {
    for (int i = 0; results != nullptr && i < result_count; ++i) results[i] = nullptr;
    const Arguments arguments = Runtime::State::of(required(runtime, "runtime")->runtime).accept([&] {
      required(command, "command");
      if (result_count > 0) required(results, "results");
      Arguments given = options == nullptr ? Arguments{} : options->arguments;
      for (int i = 0; i < input_count; ++i)
        given.inputs.emplace_back(required(required(inputs, "inputs")[i], "an input")->matrix);
      return given;
    });
    Call call;
    if (options != nullptr) call = {.progress = options->progress, .stop = options->stop.get_token()};
    std::vector<Matrix> matrices = runtime->runtime.run(command, arguments, call);
    for (int i = 0; i < std::min<Index>(result_count, std::ssize(matrices)); ++i)
      results[i] = std::make_unique<outcore_matrix>(outcore_matrix{std::move(matrices[i])}).release();
  });
}
