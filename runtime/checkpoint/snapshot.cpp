#include "checkpoint/snapshot.hpp"

#include <nlohmann/json.hpp>
#include <sstream>

#include "checkpoint/legacy/version_1.hpp"

namespace outcore {
namespace {

using Json = nlohmann::json;

Json to_array(LoopBox box) { return {box.rows, box.cols, box.depth}; }

LoopBox to_box(const Json& array) { return {array.at(0), array.at(1), array.at(2)}; }

bool is_sound(const SizingBasis& sizing, const Blocking& blocking) {
  const auto [outer, inner] = blocking;
  const auto sizes = {sizing.tile, Index{sizing.cores}, outer.rows, outer.cols,
                      outer.depth, inner.rows,          inner.cols, inner.depth};
  return std::min(sizes) > 0 && std::max(sizes) <= LoopBox::unbounded &&
         std::min(sizing.arithmetic, sizing.host) >= 0;
}

}  // namespace

std::string to_text(const Snapshot& snapshot) {
  const SizingBasis& sizing = snapshot.sizing;
  const Json header{{"job", snapshot.job},
                    {"inputs", snapshot.inputs},
                    {"order",
                     {{"tile", sizing.tile},
                      {"on_gpu", sizing.device.is_gpu},
                      {"arithmetic", sizing.arithmetic},
                      {"host", sizing.host},
                      {"cores", sizing.cores},
                      {"outer", to_array(snapshot.blocking.outer)},
                      {"inner", to_array(snapshot.blocking.inner)}}},
                    {"decisions", sizing.decisions->made},
                    {"steps", snapshot.steps},
                    {"fingerprint", snapshot.fingerprint}};
  std::string text = header.dump() + '\n';
  for (const auto& [key, extent] : snapshot.tiles) {
    text += fmt::format("{} {} {} {} {} {}\n", key.matrix, key.i, key.j, extent.offset, extent.bytes,
                        extent.checksum);
  }
  return text;
}

std::optional<Snapshot> parse_snapshot(const std::string& text, int version) try {
  std::istringstream lines(text);
  Json header;
  lines >> header;
  const Json& order = header.at("order");
  Snapshot snapshot{
      .job = header.at("job"),
      .inputs = header.at("inputs"),
      .sizing = {order.at("tile"), order.at("on_gpu") ? reference_gpu_profile() : core_profile(),
                 order.at("arithmetic"), order.at("host"), order.at("cores"),
                 std::make_shared<Decisions>(Decisions{.is_resumed = true})},
      .blocking = {to_box(order.at("outer")), to_box(order.at("inner"))},
      .steps = header.at("steps"),
      .fingerprint = header.at("fingerprint"),
      .version = version};
  if (version == 1) {
    if (order.value("revision", 0) > 1) return std::nullopt;  // No release has written a later one.
    migrate_version_1(snapshot, order.value("revision", 0));
  } else {
    header.at("decisions").get_to(snapshot.sizing.decisions->made);
  }
  TileKey key;
  FileExtent extent;
  while (lines >> key.matrix >> key.i >> key.j >> extent.offset >> extent.bytes >> extent.checksum) {
    if (extent.offset < 0 || extent.bytes < 0) return std::nullopt;
    snapshot.tiles[key] = extent;
  }
  if (!lines.eof() || snapshot.steps <= 0 || !is_sound(snapshot.sizing, snapshot.blocking))
    return std::nullopt;
  return snapshot;
} catch (const Json::exception&) {
  return std::nullopt;
}

}  // namespace outcore
