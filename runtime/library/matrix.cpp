#include "io/formats.hpp"
#include "job/process_lock.hpp"
#include "library/sources.hpp"
#include "library/state.hpp"

namespace outcore {
namespace {

template <class Open>
Matrix matrix_from(Open open) {
  std::vector<std::string> doubts;
  const std::shared_ptr<const Source> source = at_boundary([&] { return open(doubts); });
  const SourceInfo& info = source->info();
  const MatrixSpec spec{info.shape, info.is_vector, info.dtype};
  return Matrix(std::make_unique<Matrix::State>(Matrix::State{spec, source, nullptr, std::move(doubts)}));
}

}  // namespace

Matrix Matrix::open(const std::string& name, const FileOptions& options) {
  return matrix_from([&](std::vector<std::string>& doubts) {
    PassContext pass = choose_pass_context({});
    pass.warn = [&](const std::string& doubt) { doubts.push_back(in_keys(doubt)); };
    return open_source(name, options, pass);
  });
}

Matrix Matrix::from_view(const View& view, std::string name) {
  return matrix_from([&](auto& /*doubts*/) { return buffer_source(view, std::move(name)); });
}

Matrix Matrix::from_callback(DType dtype, Recipe recipe, std::function<void(const Region<>&)> fill) {
  return matrix_from(
      [&](auto& /*doubts*/) { return callback_source(dtype, std::move(recipe), std::move(fill)); });
}

Matrix::Matrix(std::unique_ptr<State> state) : state_(std::move(state)) {}
Matrix::Matrix(Matrix&& other) noexcept = default;
Matrix& Matrix::operator=(Matrix&& other) noexcept = default;
Matrix::~Matrix() = default;

const Matrix::State& Matrix::state() const {
  if (!state_) throw UsageError("this matrix has been moved from");
  return *state_;
}

Shape Matrix::shape() const { return state().spec.shape; }

bool Matrix::is_vector() const { return state().spec.is_vector; }

bool Matrix::is_hermitian() const {
  const SourcePtr& source = state().origin.source;
  return source && source->info().is_hermitian && shape().rows == shape().cols;
}

DType Matrix::dtype() const { return state().spec.dtype; }

const Report& Matrix::report() const {
  if (!state().report) throw UsageError(state().origin.name + " has no report, since it is not a result");
  return *state().report;
}

const std::vector<std::string>& Matrix::warnings() const {
  return state().report ? state().report->warnings : state().doubts;
}

InputRef input_ref_of(const MatrixRef& matrix, std::string_view name) {
  if (const auto* const* open = std::get_if<const Matrix*>(&matrix.value)) return (*open)->state().origin;
  if (const auto* text = std::get_if<std::string>(&matrix.value)) return *text;
  return buffer_source(std::get<View>(matrix.value), std::string(name));
}

Destination destination_of(const Output& output, std::string_view key, std::string_view command) {
  Destination destination;
  if (const auto* file = std::get_if<std::filesystem::path>(&output.value)) {
    destination.file = *file;
  } else if (const auto* view = std::get_if<View>(&output.value)) {
    destination.buffer = [view](const MatrixSpec& spec) { return buffer_sink(*view, spec); };
  } else if (const auto* allocate = std::get_if<Output::Allocate>(&output.value)) {
    destination.buffer = [allocate](const MatrixSpec& spec) {
      const InsideCallback inside;
      return buffer_sink((*allocate)(spec.input_shape(), spec.is_vector, spec.dtype), spec);
    };
  } else if (std::holds_alternative<Output::Hold>(output.value)) {
    destination.held_as = fmt::format("the {} of {}", key, command);
  }
  return destination;
}

}  // namespace outcore
