#include "io/binary_array.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <vector>

#include "kernels/scalar.hpp"

namespace outcore {
namespace {

using Kind = StoredType::Kind;

struct Half {
  std::uint16_t bits;
};

struct Boolean {
  std::uint8_t byte;
};

float value_of(Half half) {
  // Moved into a float's fields, the number is 2¹¹² too small, subnormals included.
  const std::uint32_t magnitude = (half.bits & 0x7fffU) << 13U;
  const bool special = (half.bits & 0x7c00U) == 0x7c00U;
  const float value =
      special ? std::bit_cast<float>(magnitude | 0x7f800000U) : std::bit_cast<float>(magnitude) * 0x1p112F;
  return (half.bits & 0x8000U) != 0 ? -value : value;
}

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
    case Kind::complex: break;
  }
  return by_size(std::complex<float>{}, std::complex<double>{});
}

void decode(StoredType type, std::byte* raw, Index count, DType dtype, std::byte* target) {
  if (type.swapped) {
    const Bytes word = type.kind == Kind::complex ? type.size / 2 : type.size;
    for (Bytes at = 0; at < count * type.size; at += word) std::reverse(raw + at, raw + at + word);
  }
  dispatch_stored(type, [&]<class Stored>(Stored stored) {
    dispatch(dtype, [&]<class T>(T) {
      for (Index i = 0; i < count; ++i) {
        std::memcpy(&stored, raw + i * sizeof stored, sizeof stored);
        reinterpret_cast<T*>(target)[i] = scalar_cast<T>(value_of(stored));
      }
    });
  });
}

/// A block as runs that are contiguous both in the file and in memory.
struct Runs {
  Runs(const BinaryArray& array, TileView block)
      : joined(block.rows == array.rows && block.ld == block.rows),
        count(block.empty() ? 0 : (joined ? 1 : block.cols)),
        length(joined ? block.rows * block.cols : block.rows),
        first(array.offset + (block.first_row + block.first_col * array.rows) * array.type.size),
        file_stride(array.rows * array.type.size),
        memory_stride(block.ld * size_of(block.dtype)) {}

  bool joined;
  Index count;
  Index length;
  Bytes first;
  Bytes file_stride;
  Bytes memory_stride;
};

/// Short reads, one at a time, would leave a disk idle. So ask for all remaining runs at once, each widened
/// to take in the neighbouring tiles, which are needed next.
void prefetch_runs(const File& file, const Runs& runs, Index from, Bytes run_bytes) {
  constexpr Bytes grain = 128 * KiB;
  Bytes covered = 0;
  for (Index run = from; run < runs.count; ++run) {
    const Bytes start = runs.first + run * runs.file_stride;
    const Bytes begin = std::max(covered, start / grain * grain);
    covered = round_up(start + run_bytes, grain);
    if (covered > begin) file.prefetch(begin, covered - begin);
  }
}

}  // namespace

bool StoredType::is_supported() const {
  return dispatch_stored(*this, [](auto /*stored*/) {});
}

std::string StoredType::name() const {
  constexpr std::array<std::string_view, 5> families{"bool", "int", "uint", "float", "complex"};
  const std::string_view family = families.at(static_cast<std::size_t>(kind));
  return kind == Kind::boolean ? std::string(family) : fmt::format("{}{}", family, 8 * size);
}

DType StoredType::default_dtype() const {
  if (kind == Kind::complex) return size == 8 ? DType::c64 : DType::c128;
  return kind == Kind::real && size <= 4 ? DType::f32 : DType::f64;
}

double StoredType::epsilon() const {
  if (kind != Kind::real && kind != Kind::complex) return 0;
  return size == 2 ? 0x1p-10 : epsilon_of(default_dtype());
}

void BinaryArray::read(const File& file, TileView block) const {
  const Runs runs(*this, block);
  const bool as_stored = type == StoredType::of(block.dtype);
  const Index piece = as_stored ? runs.length : std::min<Index>(runs.length, 64 * KiB / type.size);
  std::vector<std::byte> raw(as_stored ? 0 : piece * type.size);
  bool prefetched = runs.count == 1;

  for (Index run = 0; run < runs.count; ++run) {
    for (Index done = 0; done < runs.length; done += piece) {
      const Index count = std::min(piece, runs.length - done);
      const Bytes position = runs.first + run * runs.file_stride + done * type.size;
      std::byte* const target = block.data + run * runs.memory_stride + done * size_of(block.dtype);
      std::byte* const landing = as_stored ? target : raw.data();
      if (prefetched || !file.read_cached(position, landing, count * type.size)) {
        if (!std::exchange(prefetched, true)) prefetch_runs(file, runs, run, runs.length * type.size);
        file.read(position, landing, count * type.size);
      }
      if (!as_stored) decode(type, landing, count, block.dtype, target);
    }
  }
}

void BinaryArray::write(const File& file, TileView block) const {
  const Runs runs(*this, block);
  for (Index run = 0; run < runs.count; ++run) {
    file.write(runs.first + run * runs.file_stride, block.data + run * runs.memory_stride,
               runs.length * type.size);
  }
}

}  // namespace outcore
