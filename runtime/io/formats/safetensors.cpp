#include <nlohmann/json.hpp>

#include "io/formats/bytes.hpp"
#include "io/formats/container.hpp"
#include "io/formats/entry_points.hpp"
#include "io/formats/stored.hpp"
#include "io/watched.hpp"

// A file has eight bytes of length, a JSON object that describes each tensor, and the tensors in C order.

namespace outcore {
namespace {

using Json = nlohmann::json;
using Kind = StoredType::Kind;

constexpr Bytes length_field = 8;
constexpr Bytes longest_header = 16 * MiB;
constexpr int deepest_nesting = 8;
constexpr std::string_view metadata_key = "__metadata__";

constexpr std::array<std::pair<std::string_view, StoredType>, 16> types{{
    {"F64", {Kind::real, 8}},
    {"F32", {Kind::real, 4}},
    {"F16", {Kind::real, 2}},
    {"BF16", {Kind::bfloat, 2}},
    {"F8_E4M3", {Kind::e4m3, 1}},
    {"F8_E5M2", {Kind::e5m2, 1}},
    {"C64", {Kind::complex, 8}},
    {"I64", {Kind::signed_integer, 8}},
    {"I32", {Kind::signed_integer, 4}},
    {"I16", {Kind::signed_integer, 2}},
    {"I8", {Kind::signed_integer, 1}},
    {"U64", {Kind::unsigned_integer, 8}},
    {"U32", {Kind::unsigned_integer, 4}},
    {"U16", {Kind::unsigned_integer, 2}},
    {"U8", {Kind::unsigned_integer, 1}},
    {"BOOL", {Kind::boolean, 1}},
}};

/// The depth is checked before parsing, which would build the whole tree first.
void check_nesting(std::string_view text, const std::string& name) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') in_string = !in_string;
    if (in_string) {
      i += c == '\\' ? 1 : 0;
    } else if (c == ']' || c == '}') {
      --depth;
    } else if ((c == '[' || c == '{') && ++depth > deepest_nesting) {
      fail(ErrorKind::input, "{} has a header nested past the limit of {} levels", name, deepest_nesting);
    }
  }
}

class Header {
 public:
  explicit Header(const File& file) : name_(file.label()) {
    const Bytes length = little_endian(read_string(file, 0, length_field));
    if (length > longest_header) {
      fail(ErrorKind::input,
           "{} declares a header of {} bytes, and the limit is {}. Is it a safetensors file?", name_, length,
           longest_header);
    }
    const std::string text = read_string(file, length_field, length);
    check_nesting(text, name_);
    tensors_ = Json::parse(text, nullptr, false);
    if (!tensors_.is_object()) damaged("it is not a JSON object");
    tensors_.erase(std::string(metadata_key));
    data_offset_ = length_field + length;
  }

  [[nodiscard]] std::vector<Member> members() const {
    std::vector<Member> all;
    for (const auto& tensor : tensors_.items()) all.push_back({tensor.key(), sizes(tensor.key(), "shape")});
    return all;
  }

  [[nodiscard]] StoredType type_of(const std::string& tensor) const {
    const Json dtype = tensors_[tensor].value("dtype", Json());
    for (const auto& [word, type] : types) {
      if (dtype == word) return type;
    }
    fail(ErrorKind::input, "{} has entries of type {} in '{}', which cannot be read. Save it as F32", name_,
         printable(dtype.dump()), printable(tensor));
  }

  [[nodiscard]] Bytes offset_of(const std::string& tensor, Bytes bytes) const {
    const std::vector<Index> range = sizes(tensor, "data_offsets");
    if (range.size() != 2 || range[1] - range[0] != bytes)
      damaged(fmt::format("the data_offsets of '{}' do not span its {} bytes", printable(tensor), bytes));
    return data_offset_ + range[0];
  }

 private:
  [[noreturn]] void damaged(std::string_view cause) const {
    fail(ErrorKind::input, "{} has a damaged safetensors header: {}. Copy or save it again", name_, cause);
  }

  [[nodiscard]] std::vector<Index> sizes(const std::string& tensor, const char* key) const {
    const Json& fields = tensors_[tensor];
    const auto list = fields.find(key);
    const auto is_size = [](const Json& item) {
      return item.is_number_unsigned() && item.get<std::uint64_t>() <= std::uint64_t{1} << 60U;
    };
    if (list == fields.end() || !list->is_array() || list->size() > 64 ||
        !std::all_of(list->begin(), list->end(), is_size))
      damaged(fmt::format("'{}' has no list of sizes as its {}", printable(tensor), key));
    return list->get<std::vector<Index>>();
  }

  std::string name_;
  Json tensors_;
  Bytes data_offset_ = 0;
};

std::string format_header(const Location& location, const std::string& tensor, const SinkForm& form,
                          Bytes bytes) {
  const auto* const type = std::find_if(types.begin(), types.end(), [&](const auto& known) {
    return known.second == StoredType::of(form.dtype);
  });
  if (type == types.end()) {
    fail(ErrorKind::usage,
         "cannot write {}: safetensors has no {}. Pass " OPTION("dtype=") "c64, or write .npy or .h5",
         location.name, name_of(form.dtype));
  }
  const Json header{
      {tensor, {{"dtype", type->first}, {"shape", form.extents()}, {"data_offsets", {0, bytes}}}}};
  std::string text = header.dump(-1, ' ', false, Json::error_handler_t::ignore);
  if (tensor == metadata_key || !Json::parse(text).contains(tensor)) {
    fail(ErrorKind::usage, "cannot write {}: a tensor's name is any UTF-8 text but {}", location.name,
         metadata_key);
  }
  const Bytes length = round_up(length_field + std::ssize(text), 64) - length_field;
  text.resize(length, ' ');
  return std::string(reinterpret_cast<const char*>(&length), length_field) + text;
}

/// Returns the file of each tensor that an index lists.
std::map<std::string, std::filesystem::path> read_index(const std::filesystem::path& path) {
  const File file = File::open_input(path);
  constexpr Bytes longest_index = 64 * MiB;
  if (file.size() > longest_index)
    fail(ErrorKind::input, "{} is longer than the limit of {} for an index", file.label(),
         format_bytes(longest_index));
  const std::string text = read_string(file, 0, file.size());
  check_nesting(text, file.label());
  const Json index = Json::parse(text, nullptr, false);
  const auto map = index.find("weight_map");
  if (map == index.end() || !map->is_object()) {
    fail(ErrorKind::input,
         "{} is truncated, or is no safetensors index: it is not JSON with a weight_map. Copy it again",
         file.label());
  }
  std::map<std::string, std::filesystem::path> shards;
  for (const auto& [tensor, value] : map->items()) {
    const std::string shard = value.is_string() ? value.get<std::string>() : "";
    const auto is_strange = [](unsigned char c) { return c == '/' || c < ' '; };
    if (shard.empty() || std::ranges::any_of(shard, is_strange)) {
      fail(ErrorKind::input, "{} puts '{}' in {}, which is not the name of a file in its own folder",
           file.label(), printable(tensor), printable(value.dump()));
    }
    shards[tensor] = path.parent_path() / shard;
  }
  return shards;
}

void check_shard(const std::filesystem::path& shard, const Location& index) {
  if (std::error_code error; std::filesystem::exists(shard, error)) return;
  fail(ErrorKind::input, "cannot read {}: its shard {} is missing. Put that file beside the index",
       index.name, printable(shard.filename().native(), 200));
}

}  // namespace

SourcePtr open_safetensors_index(const OpenRequest& opening) {
  const auto shards = read_index(opening.location.file);
  // A tensor that is named needs no shard but its own.
  std::map<std::filesystem::path, std::map<std::string, std::vector<Index>>> extents;
  std::vector<Member> members;
  for (const auto& [tensor, shard] : shards) {
    if (opening.location.item.empty() && !extents.contains(shard)) {
      check_shard(shard, opening.location);
      for (const Member& member : Header(File::open_input(shard)).members())
        extents[shard][member.name] = member.extents;
    }
    members.push_back({tensor, extents[shard][tensor]});
  }
  const std::string& tensor = members[choose_member(opening.location, members, opening.pass)].name;
  const Location location{opening.location.name, shards.at(tensor), tensor};
  check_shard(location.file, opening.location);
  return watch(location.file, opening.pass, [&](const PassContext& pass) {
    return open_safetensors({location, opening.options, pass});
  });
}

std::shared_ptr<const Source> open_safetensors(const OpenRequest& opening) {
  File file = File::open_input(opening.location.file);
  const Header header(file);
  const std::vector<Member> members = header.members();
  const Member& tensor = members[choose_member(opening.location, members, opening.pass)];
  const StoredType type = header.type_of(tensor.name);
  const SourceInfo info = describe_array(opening.location.name, "safetensors, " + printable(tensor.name, 200),
                                         tensor.extents, type, true);
  return source_in_place(std::move(file), info,
                         Storage::full(info, type, header.offset_of(tensor.name, info.bytes)));
}

std::shared_ptr<Sink> prepare_safetensors(const Location& location, const SinkForm& form) {
  const std::string tensor = location.item.empty() ? std::string(default_member) : location.item;
  const SourceInfo info = describe_sink(location, "safetensors", form);
  const auto write_header = [header = format_header(location, tensor, form, info.bytes)](const File& file) {
    write_string(file, 0, header);
    return std::ssize(header);
  };
  const auto check_replaceable = [location, tensor] {
    if (std::error_code error; !std::filesystem::exists(location.file, error)) return;
    const File earlier = File::open_input(location.file);
    if (earlier.size() > length_field && read_string(earlier, length_field, 1) == "{")
      refuse_to_lose(location, Header(earlier).members(), tensor);
  };
  return sink_in_place(location, info, {write_header, check_replaceable});
}

}  // namespace outcore
