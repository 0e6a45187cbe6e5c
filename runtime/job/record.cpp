#include "job/record.hpp"

#include <nlohmann/json.hpp>

namespace outcore {
namespace {

nlohmann::ordered_json counts_of(const RunRecord& record, const Tally& tally) {
  nlohmann::ordered_json json{{"tasks", {{"cpu", tally.cpu_tasks}, {"gpu", tally.gpu_tasks}}},
                              {"bytes",
                               {{"to_gpu", tally.to_gpu},
                                {"from_gpu", tally.from_gpu},
                                {"disk_read", tally.disk_read},
                                {"disk_written", tally.disk_written}}},
                              {"peak",
                               {{"gpu", record.plan.peak_gpu(tally)},
                                {"host", record.plan.peak_host(tally)},
                                {"scratch", tally.scratch_extent + record.staged}}}};
  if (record.resources.gpus > 1) json["bytes"]["between_gpus"] = tally.between_gpus;
  if (record.resources.ranks > 1) json["bytes"].update({{"sent", tally.sent}, {"received", tally.received}});
  return json;
}

}  // namespace

Scalar RunRecord::sign() const {
  if (std::isinf(logdet.value_or(0))) return 0;
  const Scalar phase = std::polar(1.0, angle.value_or(0));
  return is_complex(dtype) ? phase : std::round(phase.real());
}

std::string to_json(const RunRecord& record, Spelling spelling) {
  nlohmann::ordered_json json{
      {"format_version", 1},
      {"command", record.command},
      {"dtype", name_of(record.dtype)},
      {"shape", {record.shape.rows, record.shape.cols}},
      {"tile", record.plan.residency.tile},
      {"flops", record.flops},
      {"seconds",
       {{"total", record.seconds.total},
        {"setup", record.seconds.setup},
        {"compute", record.seconds.compute}}},
      {"budget", {{"gpu", record.resources.gpu_budget}, {"host", record.resources.host_budget}}},
      {"workers", {{"cpu", record.plan.workers.cpu}, {"gpu", record.resources.gpus}}},
  };
  json.update(counts_of(record, record.tally));
  if (record.dry_run) {
    json.erase("seconds");
    json["dry_run"] = true;
    json["modelled_seconds"] = record.plan.seconds;
    for (const Plan::Stage& stage : record.plan.stages)
      json["modelled_stages"][std::string(stage.name)] = {{"seconds", stage.seconds},
                                                          {"gpu_flops", stage.gpu_flops}};
  }
  for (const RunRecord::Stage& stage : record.stages) json["stages"][std::string(stage.name)] = stage.seconds;
  if (record.logdet) {
    const Scalar sign = record.sign();
    json["result"].update({{"logdet", *record.logdet}, {"sign", static_cast<int>(sign.real())}});
    if (record.angle && is_complex(record.dtype)) json["result"]["sign"] = {sign.real(), sign.imag()};
  }
  if (record.rank) json["result"]["rank"] = static_cast<Index>(*record.rank);
  if (record.rcond) json["result"]["rcond"] = *record.rcond;
  if (record.growth) json["result"]["growth"] = *record.growth;
  if (const auto share = record.emulated()) json["result"]["emulated"] = *share;
  if (record.jitter) json["result"]["jitter"] = *record.jitter;
  if (record.iterations)
    json["result"].update({{"iterations", *record.iterations}, {"fallback", record.fallback}});
  if (record.method) {
    json["result"].update(
        {{"method", record.method == Method::krylov ? "krylov" : "direct"}, {"passes", record.passes}});
  }
  if (record.certified) json["result"]["certified"] = true;
  if (record.certified_within) json["result"]["certified_within"] = *record.certified_within;
  if (record.count) json["result"]["count"] = *record.count;
  if (record.residual) {
    json["verify"] = {{"residual", *record.residual}, {"limit", record.residual_limit}};
    json["seconds"]["verify"] = record.verify_seconds;
  }
  if (record.orthogonality) json["verify"]["orthogonality"] = *record.orthogonality;
  for (const auto* warnings : {&record.input_warnings, &record.warnings}) {
    for (const std::string& warning : *warnings) json["warnings"].push_back(spell_options(warning, spelling));
  }
  if (const auto& counts = record.checkpoints)
    json["checkpoint"] = {{"saves", counts->saves}, {"bytes", counts->bytes}, {"seconds", counts->seconds}};
  if (const Grid grid = record.plan.residency.grid; grid.size() > 1) {
    json["grid"] = {grid.rows, grid.cols};
    for (const Tally& tally : record.rank_tallies) json["ranks"].push_back(counts_of(record, tally));
  }
  json["resumed"] = record.resumed;
  // A warning names its file, and a file's name need not be UTF-8.
  return json.dump(2, ' ', false, decltype(json)::error_handler_t::replace) + '\n';
}

}  // namespace outcore
