#include "kernels/tile/conversion.hpp"

#include "kernels/tile/half.hpp"
#include "kernels/tile/largest.hpp"
#include "kernels/tile/scalar.hpp"
#include "kernels/tile/vectorized.hpp"

namespace outcore {
namespace {

/// Returns x · 2ᵉ. It takes two steps, since 2ᵉ itself may be out of range.
inline double shifted(double x, int exponent) {
  const auto power = [](int e) { return std::bit_cast<double>(static_cast<std::uint64_t>(1023 + e) << 52U); };
  exponent = std::min(std::max(exponent, -2044), 2046);
  return x * power(exponent / 2) * power(exponent - exponent / 2);
}

int exponent_at(const Scales::Exponents& exponents, Index index) {
  return exponents.empty() ? 0 : exponents[index];
}

/// Without `rows`, the whole run has the column's exponent.
template <class R, int parts>
OUTCORE_VECTORIZED void shift_run(R* run, Index count, const std::int16_t* rows, int col, int sign) {
  if (rows == nullptr) {
    for (Index i = 0; i < count * parts; ++i) run[i] = static_cast<R>(shifted(run[i], sign * col));
    return;
  }
  for (Index i = 0; i < count; ++i) {
    for (int part = 0; part < parts; ++part)
      run[i * parts + part] = static_cast<R>(shifted(run[i * parts + part], sign * (rows[i] + col)));
  }
}

template <class From, class To, class Round>
OUTCORE_VECTORIZED void round_run(const From* from, To* to, Index count, Round round) {
  for (Index i = 0; i < count; ++i) to[i] = round(from[i]);
}

/// Calls body(real parts of a column of `from`, the same of `to`, their number).
template <class Body>
void for_each_column(TileView from, TileView to, Body body) {
  const Index count = from.rows * (is_complex(from.dtype) ? 2 : 1);
  for (Index j = 0; j < from.cols; ++j) {
    dispatch(real_type_of(from.dtype),
             [&]<class T>(T) { body(from.columns(j, 1).as<const RealOf<T>>(), to.columns(j, 1), count); });
  }
}

template <class Round>
void assign_rounded(TileView from, TileView to, Round round) {
  for_each_column(from, to, [&](const auto* source, TileView column, Index count) {
    if (is_double_precision(to.dtype)) return round_run(source, column.as<double>(), count, round);
    round_run(source, column.as<float>(), count, round);
  });
}

}  // namespace

void scale_block(TileView a, const Scales::Exponents& rows, const Scales::Exponents& cols, int sign) {
  if (a.empty() || (rows.empty() && cols.empty())) return;
  dispatch(a.dtype, [&]<class T>(T) {
    for (Index j = 0; j < a.cols; ++j) {
      shift_run<RealOf<T>, is_complex_v<T> ? 2 : 1>(a.columns(j, 1).as<RealOf<T>>(), a.rows,
                                                    rows.empty() ? nullptr : &rows[a.first_row],
                                                    exponent_at(cols, a.first_col + j), sign);
    }
  });
}

void round_block(TileView from, Math math, TileView to) {
  const auto half = [](auto x) { return to_half(static_cast<float>(x)); };
  const auto brain_float = [](auto x) { return to_brain_float(static_cast<float>(x)); };
  if (is_half(to.dtype)) {
    return for_each_column(from, to, [&](const auto* source, TileView column, Index count) {
      if (to.dtype == DType::f16) return round_run(source, column.as<Half>(), count, half);
      round_run(source, column.as<BrainFloat>(), count, brain_float);
    });
  }
  switch (math) {
    case Math::strict:
    case Math::emulated: return assign_rounded(from, to, [](auto x) { return static_cast<float>(x); });
    case Math::tf32: return assign_rounded(from, to, [](auto x) { return to_tf32(static_cast<float>(x)); });
    case Math::bf16: return assign_rounded(from, to, [=](auto x) { return value_of(brain_float(x)); });
    case Math::fp16: return assign_rounded(from, to, [=](auto x) { return value_of(half(x)); });
  }
}

void convert_block(TileView from, TileView to) {
  assign_rounded(from, to, [](auto x) { return x; });
}

void raise_to_row_exponents(Op op, TileView a, std::int16_t* exponents) {
  std::vector<double> largest(op == Op::none ? a.rows : a.cols);
  dispatch(a.dtype, [&]<class T>(T) {
    for (Index j = 0; j < a.cols; ++j) {
      if (op != Op::none) largest[j] = largest_part_in(a.columns(j, 1));
      for (Index i = 0; i < a.rows && op == Op::none; ++i) {
        const T entry = a.at<T>(i, j);
        largest[i] = std::max<double>({largest[i], std::abs(std::real(entry)), std::abs(std::imag(entry))});
      }
    }
  });
  for (const double value : largest) {
    if (value > 0) *exponents = std::max(*exponents, static_cast<std::int16_t>(std::ilogb(value)));
    ++exponents;
  }
}

void FinishProduct::operator()(Device& /*device*/, TileView product, TileView c) const {
  dispatch(c.dtype, [&]<class T>(T) {
    using Single = std::conditional_t<is_complex_v<T>, std::complex<float>, float>;
    using Wide = std::conditional_t<is_complex_v<T>, Scalar, double>;
    // α's own exponent joins the shift, so that no step overflows unless the result does.
    const int lift = alpha == 0.0 ? 0 : std::ilogb(std::max(std::abs(alpha.real()), std::abs(alpha.imag())));
    const auto factor = scalar_cast<Wide>(Scalar{shifted(alpha.real(), -lift), shifted(alpha.imag(), -lift)});
    for (Index j = 0; j < c.cols; ++j) {
      for (Index i = 0; i < c.rows; ++i) {
        const Wide x = factor * scalar_cast<Wide>(product.at<Single>(i, j));
        const int shift =
            lift - exponent_at(scales->rows, c.first_row + i) - exponent_at(scales->cols, c.first_col + j);
        const Wide kept = beta == 0.0 ? Wide{} : scalar_cast<Wide>(beta) * scalar_cast<Wide>(c.at<T>(i, j));
        c.at<T>(i, j) = scalar_cast<T>(
            scalar_cast<Wide>(Scalar{shifted(std::real(x), shift), shifted(std::imag(x), shift)}) + kept);
      }
    }
  });
}

}  // namespace outcore
