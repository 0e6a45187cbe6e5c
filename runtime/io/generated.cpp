#include "io/generated.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "io/limits.hpp"
#include "kernels/random.hpp"
#include "kernels/scalar.hpp"

namespace outcore {
namespace {

enum class Kind { random, symmetric, spd, minij, ones_plus_identity };

constexpr std::array<std::string_view, 5> kind_names{"random", "symmetric", "spd", "minij",
                                                     "ones-plus-identity"};

class Generated final : public Source {
 public:
  Generated(const std::string& name, Kind kind, Shape shape, std::uint64_t seed)
      : kind_(kind), real_(2 * seed), imaginary_(2 * seed + 1) {
    info_ = {.name = name,
             .format = "generated",
             .shape = shape,
             .stored_type = "float64",
             .bytes = shape.rows * shape.cols * size_of(DType::f64),
             .is_hermitian = kind != Kind::random};
  }

  [[nodiscard]] const SourceInfo& info() const override { return info_; }

  void read(TileView block) const override {
    dispatch(block.dtype, [&]<class T>(T) {
      const auto fill = [block](auto entry) {
        for (Index j = 0; j < block.cols; ++j) {
          for (Index i = 0; i < block.rows; ++i) {
            block.at<T>(i, j) = scalar_cast<T>(entry(block.first_row + i, block.first_col + j));
          }
        }
      };
      // Copies, which a store to the block cannot alias.
      const auto random = [real = real_, imaginary = imaginary_](Index i, Index j) {
        return scalar_cast<T>(Scalar{real(i, j), is_complex_v<T> ? imaginary(i, j) : 0});
      };
      const auto hermitian = [=, real = real_, spd = kind_ == Kind::spd](Index i, Index j) {
        if (i != j) return i > j ? random(i, j) : conjugate(random(j, i));
        return scalar_cast<T>(spd ? spd_diagonal(i) : real(i, i));
      };
      switch (kind_) {
        case Kind::random: return fill(random);
        case Kind::symmetric:
        case Kind::spd: return fill(hermitian);
        case Kind::minij:
          return fill([](Index i, Index j) { return static_cast<double>(std::min(i, j) + 1); });
        case Kind::ones_plus_identity: return fill([](Index i, Index j) { return i == j ? 2.0 : 1.0; });
      }
    });
  }

 private:
  /// Scaled to a unit diagonal, the rest of the matrix has Frobenius norm under √2 Σᵢ 1/(33 i), which is
  /// below 1 for any n < 2³². So the matrix is positive definite without its entries depending on n.
  static double spd_diagonal(Index i) { return 33 * static_cast<double>(i + 1); }

  SourceInfo info_;
  Kind kind_;
  RandomField real_;
  RandomField imaginary_;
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

std::shared_ptr<const Source> open_generated(const std::string& name) {
  std::optional<std::string_view> rest = name;
  cut(rest, ':');
  const std::string_view kind_name = cut(rest, ':');
  const auto* const known = std::find(kind_names.begin(), kind_names.end(), kind_name);
  if (known == kind_names.end()) {
    fail(ErrorKind::usage,
         "{}: there is no kind '{}'. The kinds are random, symmetric, spd, minij and ones-plus-identity",
         name, kind_name);
  }
  const auto kind = static_cast<Kind>(known - kind_names.begin());

  std::optional<std::string_view> size = cut(rest, ':');
  const Index rows = parse_count(cut(size, 'x'), name);
  const Shape shape{rows, size ? parse_count(*size, name) : rows};
  check_size_limits(name, shape);
  if (shape.rows != shape.cols && (kind == Kind::symmetric || kind == Kind::spd)) {
    fail(ErrorKind::usage, "{}: a {} matrix is square", name, kind_name);
  }
  return std::make_shared<Generated>(name, kind, shape, rest ? parse_count(*rest, name) : 0);
}

}  // namespace outcore
