#include "apps/summaries.hpp"

#include <fmt/ranges.h>

namespace outcore::cli {
namespace {

std::string line(std::string_view topic, std::string_view text) {
  return fmt::format("{:<14}{}\n", topic, text);
}

std::string problem(const RunRecord& record) {
  const int gpus = record.resources.gpus;
  const int cpus = record.resources.cpus;
  const std::string gpu_part = gpus == 0 ? "" : fmt::format("{} GPU{} and ", gpus, gpus == 1 ? "" : "s");
  const Grid grid = record.plan.residency.grid;
  const std::string ranks =
      grid.size() == 1 ? "" : fmt::format("{} x {} ranks, each with ", grid.rows, grid.cols);
  return line(record.command,
              fmt::format("{} x {} {}, tile {}, on {}{}{} core{}", record.shape.rows, record.shape.cols,
                          name_of(record.dtype), record.plan.residency.tile, ranks, gpu_part, cpus,
                          cpus == 1 ? "" : "s"));
}

std::string memory_and_traffic(const RunRecord& record) {
  const Tally& tally = record.tally;
  std::string text;
  if (record.resources.gpus > 0) {
    text += line("peak gpu",
                 fmt::format("{} of {}; traffic {} in, {} out", format_bytes(record.plan.peak_gpu(tally)),
                             format_bytes(record.resources.gpu_budget), format_bytes(tally.to_gpu),
                             format_bytes(tally.from_gpu)));
  }
  if (tally.between_gpus > 0) text += line("peer copies", format_bytes(tally.between_gpus));
  text += line("peak host", fmt::format("{} of {}", format_bytes(record.plan.peak_host(tally)),
                                        format_bytes(record.resources.host_budget)));
  if (record.peak_scratch() > 0 || record.dry_run) {
    text += line("peak scratch",
                 fmt::format("{} in {}; traffic {} written, {} read", format_bytes(record.peak_scratch()),
                             record.scratch_directory.string(), format_bytes(tally.disk_written),
                             format_bytes(tally.disk_read)));
  }
  if (const auto share = record.emulated())
    text += line("emulated", fmt::format("{:.0f}% of the flops", 100 * *share));
  if (record.resources.ranks > 1)
    text += line("network",
                 fmt::format("{}; peaks are of one rank, and traffic of all", format_bytes(tally.sent)));
  return text;
}

}  // namespace

std::string summarize_run(const RunRecord& record) {
  const Report::Seconds& seconds = record.seconds;
  const double rate = record.flops / seconds.compute;
  const std::string speed = record.flops == 0 || record.resumed ? ""
                            : rate >= 1e12 ? fmt::format(" at {:.1f} TFLOP/s", rate / 1e12)
                                           : fmt::format(" at {:.1f} GFLOP/s", rate / 1e9);
  std::string text = problem(record);
  text += line("time", fmt::format("{:.2f} s: set-up {:.2f} s, compute {:.2f} s{}", seconds.total,
                                   seconds.setup, seconds.compute, speed));
  std::string stages;
  for (const auto& [name, time] : record.stages)
    stages += fmt::format("{}{} {:.2f} s", stages.empty() ? "" : ", ", name, time);
  if (!stages.empty()) text += line("stages", stages);
  text += memory_and_traffic(record);
  if (const auto& counts = record.checkpoints) {
    text += line("checkpoint", fmt::format("{}{} saved, {} in {:.2f} s", record.resumed ? "resumed; " : "",
                                           counts->saves, format_bytes(counts->bytes), counts->seconds));
  }
  if (record.iterations) {
    text += line("refinement", fmt::format("{} iterations{}", *record.iterations,
                                           record.fallback ? ", then a solve in full precision" : ""));
  }
  if (record.passes > 0) {
    text += line("krylov", fmt::format("{} passes{}", record.passes,
                                       record.method == Method::krylov ? "" : ", then the direct method"));
  }
  if (record.certified) {
    text += line(
        "certified",
        "no eigenvalue was missed" +
            (record.certified_within ? fmt::format(" by more than {:.1e}", *record.certified_within) : ""));
  }
  if (record.count) text += line("count", fmt::format("{}", *record.count));
  if (!record.spectrum.empty()) {
    const int digits = is_double_precision(record.dtype) ? 10 : 6;
    text += line("values", fmt::format("{:.{}g}", fmt::join(record.spectrum, ", "), digits));
  }
  if (record.rank) text += line("rank", fmt::format("{:.0f}", *record.rank));
  if (record.rcond) text += line("rcond", fmt::format("{:.3g}", *record.rcond));
  if (record.growth) text += line("growth", fmt::format("{:.3g}", *record.growth));
  if (record.logdet) text += line("logdet", fmt::format("{}", *record.logdet));
  if (const Scalar sign = record.sign(); record.angle)
    text += line("sign", sign.imag() == 0 ? fmt::format("{}", sign.real())
                                          : fmt::format("{}{:+}j", sign.real(), sign.imag()));
  if (record.jitter.value_or(0) != 0) text += line("jitter", fmt::format("{}", *record.jitter));
  if (record.residual) {
    const std::string orthogonality =
        record.orthogonality ? fmt::format(", orthogonality {:.2g}", *record.orthogonality) : "";
    text += line("verify", fmt::format("passed: scaled residual {:.2g}{}, limit {:.3g}", *record.residual,
                                       orthogonality, record.residual_limit));
  }
  return text;
}

std::string summarize_plan(const RunRecord& record) {
  const auto describe = [](LoopBox box) { return fmt::format("{} x {} tiles", box.rows, box.cols); };
  const Blocking& blocking = record.plan.residency.blocking;
  std::string blocks =
      describe(blocking.inner) + (record.resources.gpus > 0 ? " on the GPU" : " on the host");
  if (blocking.outer.rows != LoopBox::unbounded) blocks += ", " + describe(blocking.outer) + " on the host";
  std::string stages;
  for (const Plan::Stage& stage : record.plan.stages)
    stages += fmt::format("{}{}", stages.empty() ? "" : ", ", stage.name);
  return problem(record) + (stages.empty() ? line("blocks", blocks) : line("stages", stages)) +
         line("work", fmt::format("{:.4g} flops in {} GPU and {} CPU tasks", record.flops,
                                  record.tally.gpu_tasks, record.tally.cpu_tasks)) +
         memory_and_traffic(record) +
         line("time", fmt::format("about {:.1f} s, by a model", record.plan.seconds));
}

std::string summarize_source(const SourceInfo& info) {
  return line("name", info.name) + line("format", info.format) +
         line("shape", info.is_vector ? fmt::format("{} (a vector)", info.shape.rows)
                                      : fmt::format("{} x {}", info.shape.rows, info.shape.cols)) +
         line("type", fmt::format("{}, computed as {}", info.stored_type, name_of(info.dtype))) +
         line("order", info.row_major ? "by rows (C)" : "by columns (Fortran)") +
         line("size", fmt::format("{} ({} bytes)", format_bytes(info.bytes), info.bytes));
}

std::string summarize_finding(const Finding& finding) {
  constexpr std::array<std::string_view, 4> marks{"", "ok: ", "WARNING: ", "FAILED: "};
  return line(finding.topic, std::string(marks.at(static_cast<std::size_t>(finding.status))) + finding.text);
}

}  // namespace outcore::cli
