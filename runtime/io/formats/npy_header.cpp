#include "io/formats/npy_header.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <set>
#include <utility>

#include "io/formats/bytes.hpp"

namespace outcore {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr char native_order = std::endian::native == std::endian::little ? '<' : '>';

/// Parses a header, which is a Python dictionary of three values: a string, a truth value and a tuple.
class DictionaryParser {
 public:
  DictionaryParser(std::string_view text, const std::string& name) : text_(text), name_(name) {}

  void parse_into(NpyHeader& header) {
    std::set<std::string_view> keys;
    expect("{");
    parse_items("}", [&] {
      const std::string_view key = parse_string();
      expect(":");
      if (key == "descr") {
        header.type = parse_type();
      } else if (key == "fortran_order") {
        header.fortran_order = accept("True");
        if (!header.fortran_order) expect("False");
      } else if (key == "shape") {
        header.shape = parse_shape();
      } else {
        malformed("'descr', 'fortran_order' or 'shape'");
      }
      keys.insert(key);
    });
    if (keys.size() != 3) malformed("'descr', 'fortran_order' and 'shape'");
  }

 private:
  [[noreturn]] void malformed(std::string_view expected) const {
    fail(ErrorKind::input, "{} has a damaged .npy header: expected {} at character {} of its dictionary",
         name_, expected, position_);
  }

  void skip_spaces() { position_ = std::min(text_.find_first_not_of(" \t\r\n", position_), text_.size()); }

  bool accept(std::string_view token) {
    skip_spaces();
    if (!text_.substr(position_).starts_with(token)) return false;
    position_ += token.size();
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) malformed(fmt::format("'{}'", token));
  }

  template <class ParseItem>
  void parse_items(std::string_view closing, ParseItem parse_item) {
    while (!accept(closing)) {
      parse_item();
      if (!accept(",")) return expect(closing);
    }
  }

  std::string_view parse_string() {
    if (!accept("'") && !accept("\"")) malformed("a quoted string");
    const std::size_t end = text_.find(text_[position_ - 1], position_);
    if (end == std::string_view::npos) malformed("a closing quote");
    const std::size_t start = std::exchange(position_, end + 1);
    return text_.substr(start, end - start);
  }

  std::vector<Index> parse_shape() {
    std::vector<Index> shape;
    expect("(");
    parse_items(")", [&] {
      Index extent = -1;
      const auto [end, error] = std::from_chars(text_.begin() + position_, text_.end(), extent);
      if (error != std::errc{} || extent < 0) malformed("a size from 0 to 2^63 - 1");
      position_ = end - text_.begin();
      accept("L");  // Python 2 marks long integers so.
      shape.push_back(extent);
    });
    return shape;
  }

  StoredType parse_type() {
    if (accept("[")) throw NotNumbers(name_ + " holds records, not numbers: save one numeric field of it");
    const std::string_view descr = parse_string();
    std::string_view code = descr;
    char order = '=';
    if (code.find_first_of("<>=|") == 0) {
      order = code.front();
      code.remove_prefix(1);
    }
    // The letters are in the order of StoredType::Kind.
    const std::size_t kind =
        code.empty() ? std::string_view::npos : std::string_view("biufc").find(code.front());
    if (kind != std::string_view::npos) {
      StoredType type{.kind = static_cast<StoredType::Kind>(kind), .size = 0};
      const char* const end = std::from_chars(code.begin() + 1, code.end(), type.size).ptr;
      type.swapped = (order == '<' || order == '>') && order != native_order;
      if (end == code.end() && type.is_supported()) return type;
    }
    throw NotNumbers(
        fmt::format("{} has entries of type '{}'. Save it as bool, an integer type, float16, float32, "
                    "float64, complex64 or complex128",
                    name_, printable(descr)));
  }

  std::string_view text_;
  const std::string& name_;
  std::size_t position_ = 0;
};

}  // namespace

NpyHeader read_npy_header(const std::string& name, const std::function<std::string(Bytes)>& first_bytes) {
  const auto read_part = [&](Bytes offset, Bytes bytes) {
    const std::string start = first_bytes(offset + bytes);
    if (std::ssize(start) < offset + bytes) {
      fail(ErrorKind::input, "{} is truncated: expected at least {} bytes, found {}", name, offset + bytes,
           start.size());
    }
    return start.substr(offset);
  };
  if (const std::string start = first_bytes(std::ssize(magic)); !magic.starts_with(start)) {
    fail(ErrorKind::input, "{} is not a .npy file: it does not start with \\x93NUMPY{}", name,
         start.starts_with("PK") ? ". It looks like an archive: end its name with .npz" : "");
  }
  const std::string version = read_part(std::ssize(magic), 2);
  NpyHeader header{.version = static_cast<unsigned char>(version[0])};
  if (header.version < 1 || header.version > 3 || version[1] != 0) {
    fail(ErrorKind::input, "{} is in .npy format {}.{}, and only 1.0, 2.0 and 3.0 are known", name,
         header.version, static_cast<int>(static_cast<unsigned char>(version[1])));
  }

  const Bytes field_offset = std::ssize(magic) + 2;
  const std::string field = read_part(field_offset, header.version == 1 ? 2 : 4);
  const Bytes length = little_endian(field);
  if (length > longest_npy_header) {
    fail(ErrorKind::input, "{} declares a header of {} bytes, and the limit is {}", name, length,
         longest_npy_header);
  }
  const std::string dictionary = read_part(field_offset + std::ssize(field), length);
  DictionaryParser(dictionary, name).parse_into(header);
  header.data_offset = field_offset + std::ssize(field) + length;
  return header;
}

std::string format_npy_header(DType dtype, bool as_integers, const std::vector<Index>& shape) {
  const std::string extents =
      shape.size() == 1 ? fmt::format("{},", shape[0]) : fmt::format("{}, {}", shape[0], shape[1]);
  std::string dictionary =
      fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}), }}", native_order,
                  as_integers ? 'i' : (is_complex(dtype) ? 'c' : 'f'), size_of(dtype), extents);
  const Bytes preamble = std::ssize(magic) + 4;
  const Bytes length = round_up(preamble + std::ssize(dictionary) + 1, 64) - preamble;
  dictionary.resize(length - 1, ' ');
  const std::string version_and_length{1, 0, static_cast<char>(length % 256),
                                       static_cast<char>(length / 256)};
  return std::string(magic) + version_and_length + dictionary + '\n';
}

}  // namespace outcore
