#include "checkpoint/snapshot.hpp"

#include <nlohmann/json.hpp>
#include <sstream>

namespace outcore {
namespace {

using Json = nlohmann::json;

Json to_array(Box box) { return {box.rows, box.cols, box.depth}; }

Box to_box(const Json& array) { return {array.at(0), array.at(1), array.at(2)}; }

bool is_sound(const Order& order) {
  const auto [outer, inner] = order.blocking;
  const auto sizes = {
      order.room.tile, Index{order.room.cores}, outer.rows, outer.cols, outer.depth, inner.rows, inner.cols,
      inner.depth};
  return std::min(sizes) > 0 && std::max(sizes) <= Box::unbounded &&
         std::min(order.room.arithmetic, order.room.host) >= 0;
}

}  // namespace

std::string to_text(const Snapshot& snapshot) {
  const auto& [room, blocking] = snapshot.order;
  const Json header{{"job", snapshot.job},
                    {"inputs", snapshot.inputs},
                    {"order",
                     {{"tile", room.tile},
                      {"on_gpu", room.on_gpu},
                      {"arithmetic", room.arithmetic},
                      {"host", room.host},
                      {"cores", room.cores},
                      {"revision", room.revision},
                      {"outer", to_array(blocking.outer)},
                      {"inner", to_array(blocking.inner)}}},
                    {"steps", snapshot.steps},
                    {"fingerprint", snapshot.fingerprint}};
  std::string text = header.dump() + '\n';
  for (const auto& [key, extent] : snapshot.tiles) {
    text += fmt::format("{} {} {} {} {} {}\n", key.matrix, key.i, key.j, extent.offset, extent.bytes,
                        extent.checksum);
  }
  return text;
}

std::optional<Snapshot> parse_snapshot(const std::string& text) try {
  std::istringstream lines(text);
  Json header;
  lines >> header;
  const Json& order = header.at("order");
  Snapshot snapshot{.job = header.at("job"),
                    .inputs = header.at("inputs"),
                    .order = {{order.at("tile"), order.at("on_gpu"), order.at("arithmetic"), order.at("host"),
                               order.at("cores"), order.value("revision", Revision::first)},
                              {to_box(order.at("outer")), to_box(order.at("inner"))}},
                    .steps = header.at("steps"),
                    .fingerprint = header.at("fingerprint")};
  TileKey key;
  Extent extent;
  while (lines >> key.matrix >> key.i >> key.j >> extent.offset >> extent.bytes >> extent.checksum) {
    if (extent.offset < 0 || extent.bytes < 0) return std::nullopt;
    snapshot.tiles[key] = extent;
  }
  if (!lines.eof() || snapshot.steps <= 0 || !is_sound(snapshot.order)) return std::nullopt;
  return snapshot;
} catch (const Json::exception&) {
  return std::nullopt;
}

}  // namespace outcore
