#include "io/stored_type.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "kernels/tile/half.hpp"
#include "kernels/tile/scalar.hpp"

namespace outcore {
namespace {

using Kind = StoredType::Kind;

/// The 8-bit floats are named by their bits of exponent and mantissa.
struct E4M3 {
  std::uint8_t bits;
};

struct E5M2 {
  std::uint8_t bits;
};

struct Boolean {
  std::uint8_t byte;
};

using outcore::value_of;

float value_of(E4M3 tiny) {
  // It is decoded like a half, but this type has no infinity, and only one NaN of each sign.
  const std::uint32_t magnitude = tiny.bits & 0x7fU;
  const float value = magnitude == 0x7fU ? NAN : std::bit_cast<float>(magnitude << 20U) * 0x1p120F;
  return (tiny.bits & 0x80U) != 0 ? -value : value;
}

float value_of(E5M2 upper) { return value_of(Half{static_cast<std::uint16_t>(upper.bits << 8U)}); }

float value_of(Boolean boolean) { return boolean.byte != 0 ? 1 : 0; }

template <class Stored>
auto value_of(Stored stored) {
  if constexpr (std::is_integral_v<Stored>) {
    return static_cast<double>(stored);
  } else {
    return stored;
  }
}

/// Calls body(Stored{}) and returns true, if the type is one that we know.
template <class Body>
bool dispatch_stored(StoredType type, Body body) {
  const auto by_size = [&](auto... choices) {
    return ((Bytes{sizeof choices} == type.size && (body(choices), true)) || ...);
  };
  switch (type.kind) {
    case Kind::boolean: return by_size(Boolean{});
    case Kind::signed_integer: return by_size(std::int8_t{}, std::int16_t{}, std::int32_t{}, std::int64_t{});
    case Kind::unsigned_integer:
      return by_size(std::uint8_t{}, std::uint16_t{}, std::uint32_t{}, std::uint64_t{});
    case Kind::real: return by_size(Half{}, float{}, double{});
    case Kind::bfloat: return by_size(BrainFloat{});
    case Kind::e4m3: return by_size(E4M3{});
    case Kind::e5m2: return by_size(E5M2{});
    case Kind::complex: break;
  }
  return by_size(std::complex<float>{}, std::complex<double>{});
}

}  // namespace

bool StoredType::is_supported() const {
  return dispatch_stored(*this, [](auto /*stored*/) {});
}

std::string StoredType::name() const {
  if (kind == Kind::e4m3) return "float8_e4m3fn";
  if (kind == Kind::e5m2) return "float8_e5m2";
  constexpr std::array<std::string_view, 6> families{"bool", "int", "uint", "float", "complex", "bfloat"};
  const std::string_view family = families.at(static_cast<std::size_t>(kind));
  return kind == Kind::boolean ? std::string(family) : fmt::format("{}{}", family, 8 * size);
}

DType StoredType::default_dtype() const {
  if (kind == Kind::complex) return size == 8 ? DType::c64 : DType::c128;
  return kind >= Kind::bfloat || (kind == Kind::real && size <= 4) ? DType::f32 : DType::f64;
}

double StoredType::epsilon() const {
  if (kind == Kind::bfloat) return 0x1p-7;
  if (kind == Kind::e4m3) return 0x1p-3;
  if (kind == Kind::e5m2) return 0x1p-2;
  if (kind != Kind::real && kind != Kind::complex) return 0;
  return size == 2 ? 0x1p-10 : epsilon_of(default_dtype());
}

void StoredType::decode(const std::byte* first, Bytes stride, Index count, DType dtype,
                        std::byte* target) const {
  dispatch_stored(*this, [&]<class Stored>(Stored /*tag*/) {
    dispatch(dtype, [&]<class T>(T) {
      const auto convert = [=](auto reorder) {
        for (Index i = 0; i < count; ++i) {
          std::array<std::byte, sizeof(Stored)> bytes;
          std::memcpy(bytes.data(), first + i * stride, bytes.size());
          reorder(bytes);
          reinterpret_cast<T*>(target)[i] = scalar_cast<T>(value_of(std::bit_cast<Stored>(bytes)));
        }
      };
      if (!swapped) return convert([](auto& /*bytes*/) {});
      convert([](auto& bytes) {
        constexpr std::size_t word = sizeof(Stored) / (requires(Stored value) { value.imag(); } ? 2 : 1);
        for (auto at = bytes.begin(); at != bytes.end(); at += word) std::reverse(at, at + word);
      });
    });
  });
}

}  // namespace outcore
