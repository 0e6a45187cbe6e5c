#include "apps/trace.hpp"

#include <algorithm>

namespace outcore::cli {
namespace {

std::string track_name(Route route) {
  constexpr std::array<std::string_view, lane_count> names{"cpu",    "output",   "disk",   "network",
                                                           "upload", "download", "compute"};
  const std::string_view lane = names.at(static_cast<std::size_t>(route.lane));
  return route.on_gpu() ? fmt::format("gpu{} {}", route.gpu, lane) : std::string(lane);
}

double microseconds(Clock::duration duration) {
  return std::chrono::duration<double, std::micro>(duration).count();
}

}  // namespace

// Only our own names and numbers go in, so nothing needs escaping.
Trace::Trace(TextOutput& output) : output_(output) {
  output_.append(R"({"format_version":1,"displayTimeUnit":"ms","traceEvents":[)"
                 "\n"
                 R"({"ph":"M","name":"process_name","pid":0,"tid":0,"args":{"name":"outcore"}})");
}

void Trace::add(const Completion& done) {
  const Instruction& instruction = done.instruction;
  const std::string track = track_name(route_of(instruction));
  if (named_workers_.insert(done.worker).second) {
    output_.append(
        fmt::format(",\n"
                    R"({{"ph":"M","name":"thread_name","pid":0,"tid":{},"args":{{"name":"{}"}}}})",
                    done.worker, track));
  }
  const auto written = std::find_if(instruction.bindings.begin(), instruction.bindings.end(),
                                    [](const Binding& binding) { return writes(binding.access); });
  const Tile tile = written == instruction.bindings.end() ? instruction.bindings.front().tile : written->tile;
  output_.append(
      fmt::format(",\n"
                  R"({{"ph":"X","name":"{}","cat":"{}","pid":0,"tid":{},"ts":{:.1f},"dur":{:.1f},)"
                  R"("args":{{"matrix":{},"i":{},"j":{},"bytes":{},"flops":{:.0f},"stage":"{}"}}}})",
                  name_of(instruction), track, done.worker, microseconds(done.start - origin_),
                  microseconds(done.end - done.start), tile.matrix->id, tile.i, tile.j, tile.view().bytes(),
                  instruction.flops, instruction.stage));
}

void Trace::close() {
  output_.append("\n]}\n");
  output_.flush();
}

}  // namespace outcore::cli
