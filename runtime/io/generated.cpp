#include "io/generated.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "io/limits.hpp"
#include "kernels/tile/random.hpp"
#include "kernels/tile/scalar.hpp"

namespace outcore {
namespace {

enum class Kind { random, symmetric, spd, minij, ones_plus_identity, kernel };

constexpr std::array<std::string_view, 6> kind_names{"random", "symmetric",          "spd",
                                                     "minij",  "ones-plus-identity", "kernel"};

class Generated final : public Source {
 public:
  Generated(SourceInfo info, Kind kind, std::uint64_t seed)
      : info_(std::move(info)), kind_(kind), real_(2 * seed), imaginary_(2 * seed + 1) {}

  [[nodiscard]] const SourceInfo& info() const override { return info_; }

  void read(TileView block) const override {
    dispatch(block.dtype, [&]<class T>(T) {
      for (Index j = 0; j < block.cols && block.rows > 0; ++j) {
        if constexpr (!is_complex_v<T>) {
          if (is_drawn_down(block.first_row, block.first_col + j)) {
            real_.read_down(block.first_row, block.first_col + j, std::span(&block.at<T>(0, j), block.rows));
            continue;
          }
        }
        for (Index i = 0; i < block.rows; i += longest_run) {
          fill_run(block.first_row + i, block.first_col + j, &block.at<T>(i, j),
                   std::min(longest_run, block.rows - i));
        }
      }
    });
  }

  [[nodiscard]] std::optional<RandomEntries> random_entries() const override {
    if (!is_random() || is_complex(info_.dtype)) return std::nullopt;
    return RandomEntries{real_.key(), kind_ == Kind::spd ? static_cast<float>(spd_diagonal(0)) : 0,
                         info_.is_hermitian};
  }

 private:
  static constexpr Index longest_run = 512;

  [[nodiscard]] bool is_random() const { return kind_ != Kind::minij && kind_ != Kind::ones_plus_identity; }
  /// Returns whether a column equals the random field from that row on. Most do, and need no copy.
  [[nodiscard]] bool is_drawn_down(Index row, Index col) const {
    return kind_ == Kind::random || (is_random() && row > col);
  }

  template <class T>
  void fill_run(Index row, Index col, T* target, Index count) const {
    std::array<double, longest_run> real;
    std::array<double, longest_run> imaginary;
    const std::span real_parts(real.data(), count);
    const Index diagonal = col - row;
    const bool has_diagonal = diagonal >= 0 && diagonal < count;

    if (is_random()) {
      draw(real_, row, col, real_parts, 1);
      if (has_diagonal && kind_ == Kind::spd) real_parts[diagonal] = spd_diagonal(col);
    } else if (kind_ == Kind::minij) {
      for (Index i = 0; i < count; ++i) real_parts[i] = static_cast<double>(std::min(row + i, col) + 1);
    } else {
      for (Index i = 0; i < count; ++i) real_parts[i] = i == diagonal ? 2 : 1;
    }

    if (is_complex_v<T> && is_random()) {
      draw(imaginary_, row, col, std::span(imaginary.data(), count), -1);
      if (has_diagonal && info_.is_hermitian) imaginary[diagonal] = 0;
      for (Index i = 0; i < count; ++i) target[i] = scalar_cast<T>(Scalar{real[i], imaginary[i]});
    } else {
      std::transform(real_parts.begin(), real_parts.end(), target,
                     [](double value) { return scalar_cast<T>(value); });
    }
  }

  /// Draws column j from row i on. Above a Hermitian matrix's diagonal, entries are `sign` times their
  /// mirror.
  void draw(const RandomField& field, Index i, Index j, std::span<double> values, double sign) const {
    const Index above = info_.is_hermitian ? std::clamp<Index>(j - i, 0, std::ssize(values)) : 0;
    field.read_across(j, i, values.first(above));
    for (double& value : values.first(above)) value *= sign;
    field.read_down(i + above, j, values.subspan(above));
  }

  /// Scaled to a unit diagonal, the rest of the matrix has Frobenius norm under √2 Σᵢ 1/(33 i), which is
  /// below 1 for any n < 2³². So the matrix is positive definite without its entries depending on n.
  static double spd_diagonal(Index i) { return 33 * static_cast<double>(i + 1); }

  SourceInfo info_;
  Kind kind_;
  RandomField real_;
  RandomField imaginary_;
};

class ListedVector final : public Source {
 public:
  ListedVector(std::string name, std::vector<double> entries)
      : entries_(std::move(entries)),
        info_{.name = std::move(name),
              .format = "list",
              .shape = {std::ssize(entries_), 1},
              .is_vector = true,
              .stored_type = "float64"} {}

  [[nodiscard]] const SourceInfo& info() const override { return info_; }

  void read(TileView block) const override {
    dispatch(block.dtype, [&]<class T>(T) {
      for (Index i = 0; i < block.rows * block.cols; ++i)
        block.at<T>(i, 0) = scalar_cast<T>(entries_[block.first_row + i]);
    });
  }

 private:
  std::vector<double> entries_;
  SourceInfo info_;
};

/// Cuts off and returns what comes before the first `separator`; `rest` is empty if there was none.
std::string_view cut(std::optional<std::string_view>& rest, char separator) {
  const std::string_view text = rest.value_or("");
  const std::size_t end = text.find(separator);
  rest = end == std::string_view::npos ? std::nullopt : std::optional(text.substr(end + 1));
  return text.substr(0, end);
}

Index parse_count(std::string_view text, const std::string& name) {
  Index value = -1;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end() || value < 0) {
    fail(ErrorKind::usage, "{}: '{}' is not a whole number below 2^63. The form is gen:KIND:N[xM][:SEED]",
         name, text);
  }
  return value;
}

}  // namespace

SourcePtr listed_vector(std::string name, std::vector<double> entries) {
  return std::make_shared<ListedVector>(std::move(name), std::move(entries));
}

std::shared_ptr<const Source> open_generated(const std::string& name, DType dtype) {
  std::optional<std::string_view> rest = name;
  cut(rest, ':');
  const std::string_view kind_name = cut(rest, ':');
  const auto* const known = std::find(kind_names.begin(), kind_names.end(), kind_name);
  if (known == kind_names.end()) {
    fail(ErrorKind::usage,
         "{}: there is no kind '{}'. The kinds are random, symmetric, spd, kernel, minij and "
         "ones-plus-identity",
         name, kind_name);
  }
  const auto kind = static_cast<Kind>(known - kind_names.begin());

  std::optional<std::string_view> size = cut(rest, ':');
  const Index rows = parse_count(cut(size, 'x'), name);
  const Shape shape{rows, size ? parse_count(*size, name) : rows};
  check_size_limits(name, shape);
  if (shape.rows != shape.cols && (kind == Kind::symmetric || kind == Kind::spd || kind == Kind::kernel)) {
    fail(ErrorKind::usage, "{}: a {} matrix is square", name, kind_name);
  }
  const std::uint64_t seed = rest ? parse_count(*rest, name) : 0;
  SourceInfo info{.name = name,
                  .format = "generated",
                  .shape = shape,
                  .stored_type = "float64",
                  .dtype = dtype,
                  .bytes = shape.rows * shape.cols * size_of(DType::f64),
                  .is_hermitian = kind != Kind::random,
                  .is_finite = true};
  if (kind == Kind::kernel) return generate_kernel(std::move(info), seed);
  return std::make_shared<Generated>(std::move(info), kind, seed);
}

}  // namespace outcore
