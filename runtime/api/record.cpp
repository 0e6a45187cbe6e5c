#include "api/record.hpp"

#include <nlohmann/json.hpp>

namespace outcore {
namespace {

nlohmann::ordered_json counts_of(const Record& report, const Tally& tally) {
  nlohmann::ordered_json json{{"tasks", {{"cpu", tally.cpu_tasks}, {"gpu", tally.gpu_tasks}}},
                              {"bytes",
                               {{"to_gpu", tally.to_gpu},
                                {"from_gpu", tally.from_gpu},
                                {"disk_read", tally.disk_read},
                                {"disk_written", tally.disk_written}}},
                              {"peak",
                               {{"gpu", report.plan.peak_gpu(tally)},
                                {"host", report.plan.peak_host(tally)},
                                {"scratch", tally.scratch_extent + report.staged}}}};
  if (report.resources.ranks > 1) json["bytes"].update({{"sent", tally.sent}, {"received", tally.received}});
  return json;
}

}  // namespace

Scalar Record::sign() const {
  if (std::isinf(logdet.value_or(0))) return 0;
  const Scalar phase = std::polar(1.0, angle.value_or(0));
  return is_complex(dtype) ? phase : std::round(phase.real());
}

std::string to_json(const Record& report) {
  nlohmann::ordered_json json{
      {"format_version", 1},
      {"command", report.command},
      {"dtype", name_of(report.dtype)},
      {"shape", {report.shape.rows, report.shape.cols}},
      {"tile", report.plan.residency.tile},
      {"flops", report.flops},
      {"seconds",
       {{"total", report.seconds.total},
        {"setup", report.seconds.setup},
        {"compute", report.seconds.compute}}},
      {"budget", {{"gpu", report.resources.gpu_budget}, {"host", report.resources.host_budget}}},
      {"workers", {{"cpu", report.plan.workers.cpu}, {"gpu", report.resources.gpus}}},
  };
  json.update(counts_of(report, report.tally));
  if (report.dry_run) {
    json.erase("seconds");
    json["dry_run"] = true;
    json["modelled_seconds"] = report.plan.seconds;
  }
  for (const Record::Stage& stage : report.stages) json["stages"][std::string(stage.name)] = stage.seconds;
  if (report.logdet) {
    const Scalar sign = report.sign();
    json["result"].update({{"logdet", *report.logdet}, {"sign", static_cast<int>(sign.real())}});
    if (report.angle && is_complex(report.dtype)) json["result"]["sign"] = {sign.real(), sign.imag()};
  }
  if (report.rank) json["result"]["rank"] = static_cast<Index>(*report.rank);
  if (report.rcond) json["result"]["rcond"] = *report.rcond;
  if (report.growth) json["result"]["growth"] = *report.growth;
  if (report.jitter) json["result"]["jitter"] = *report.jitter;
  if (report.iterations)
    json["result"].update({{"iterations", *report.iterations}, {"fallback", report.fallback}});
  if (report.residual) {
    json["verify"] = {{"residual", *report.residual}, {"limit", report.residual_limit}};
    json["seconds"]["verify"] = report.seconds.verify;
  }
  if (report.orthogonality) json["verify"]["orthogonality"] = *report.orthogonality;
  for (const auto* warnings : {&report.input_warnings, &report.warnings}) {
    for (const std::string& warning : *warnings) json["warnings"].push_back(warning);
  }
  if (const auto& counts = report.checkpoints)
    json["checkpoint"] = {{"saves", counts->saves}, {"bytes", counts->bytes}, {"seconds", counts->seconds}};
  if (const Grid grid = report.plan.residency.grid; grid.size() > 1) {
    json["grid"] = {grid.rows, grid.cols};
    for (const Tally& tally : report.rank_tallies) json["ranks"].push_back(counts_of(report, tally));
  }
  json["resumed"] = report.resumed;
  // A warning names its file, and a file's name need not be UTF-8.
  return json.dump(2, ' ', false, decltype(json)::error_handler_t::replace) + '\n';
}

}  // namespace outcore
