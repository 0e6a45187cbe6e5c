#include "apps/summaries.hpp"

#include "api/run.hpp"

namespace outcore::cli {
namespace {

std::string line(std::string_view topic, std::string_view text) {
  return fmt::format("{:<14}{}\n", topic, text);
}

std::string problem(const Record& report) {
  const int gpus = report.resources.gpus;
  const int cpus = report.resources.cpus;
  const std::string gpu_part = gpus == 0 ? "" : fmt::format("{} GPU{} and ", gpus, gpus == 1 ? "" : "s");
  const Grid grid = report.plan.residency.grid;
  const std::string ranks =
      grid.size() == 1 ? "" : fmt::format("{} x {} ranks, each with ", grid.rows, grid.cols);
  return line(report.command,
              fmt::format("{} x {} {}, tile {}, on {}{}{} core{}", report.shape.rows, report.shape.cols,
                          name_of(report.dtype), report.plan.residency.tile, ranks, gpu_part, cpus,
                          cpus == 1 ? "" : "s"));
}

std::string memory_and_traffic(const Record& report) {
  const Tally& tally = report.tally;
  std::string text;
  if (report.resources.gpus > 0) {
    text += line("peak gpu",
                 fmt::format("{} of {}; traffic {} in, {} out", format_bytes(report.plan.peak_gpu(tally)),
                             format_bytes(report.resources.gpu_budget), format_bytes(tally.to_gpu),
                             format_bytes(tally.from_gpu)));
  }
  text += line("peak host", fmt::format("{} of {}", format_bytes(report.plan.peak_host(tally)),
                                        format_bytes(report.resources.host_budget)));
  if (report.peak_scratch() > 0 || report.dry_run) {
    text += line("peak scratch",
                 fmt::format("{} in {}; traffic {} written, {} read", format_bytes(report.peak_scratch()),
                             report.scratch_directory.string(), format_bytes(tally.disk_written),
                             format_bytes(tally.disk_read)));
  }
  if (report.resources.ranks > 1)
    text += line("network",
                 fmt::format("{}; peaks are of one rank, and traffic of all", format_bytes(tally.sent)));
  return text;
}

}  // namespace

std::string summarize_run(const Record& report) {
  const Record::Seconds& seconds = report.seconds;
  const double rate = report.flops / seconds.compute;
  const std::string speed = report.flops == 0 || report.resumed ? ""
                            : rate >= 1e12 ? fmt::format(" at {:.1f} TFLOP/s", rate / 1e12)
                                           : fmt::format(" at {:.1f} GFLOP/s", rate / 1e9);
  std::string text = problem(report);
  text += line("time", fmt::format("{:.2f} s: set-up {:.2f} s, compute {:.2f} s{}", seconds.total,
                                   seconds.setup, seconds.compute, speed));
  std::string stages;
  for (const auto& [name, time] : report.stages)
    stages += fmt::format("{}{} {:.2f} s", stages.empty() ? "" : ", ", name, time);
  if (!stages.empty()) text += line("stages", stages);
  text += memory_and_traffic(report);
  if (const auto& counts = report.checkpoints) {
    text += line("checkpoint", fmt::format("{}{} saved, {} in {:.2f} s", report.resumed ? "resumed; " : "",
                                           counts->saves, format_bytes(counts->bytes), counts->seconds));
  }
  if (report.iterations) {
    text += line("refinement", fmt::format("{} iterations{}", *report.iterations,
                                           report.fallback ? ", then a solve in full precision" : ""));
  }
  if (report.rank) text += line("rank", fmt::format("{:.0f}", *report.rank));
  if (report.rcond) text += line("rcond", fmt::format("{:.3g}", *report.rcond));
  if (report.growth) text += line("growth", fmt::format("{:.3g}", *report.growth));
  if (report.logdet) text += line("logdet", fmt::format("{}", *report.logdet));
  if (const Scalar sign = report.sign(); report.angle)
    text += line("sign", sign.imag() == 0 ? fmt::format("{}", sign.real())
                                          : fmt::format("{}{:+}j", sign.real(), sign.imag()));
  if (report.jitter.value_or(0) != 0) text += line("jitter", fmt::format("{}", *report.jitter));
  if (report.residual) {
    const std::string orthogonality =
        report.orthogonality ? fmt::format(", orthogonality {:.2g}", *report.orthogonality) : "";
    text += line("verify", fmt::format("passed: scaled residual {:.2g}{}, limit {:.3g}", *report.residual,
                                       orthogonality, report.residual_limit));
  }
  return text;
}

std::string summarize_plan(const Record& report) {
  const auto describe = [](Box box) { return fmt::format("{} x {} tiles", box.rows, box.cols); };
  const Blocking& blocking = report.plan.residency.blocking;
  std::string blocks =
      describe(blocking.inner) + (report.resources.gpus > 0 ? " on the GPU" : " on the host");
  if (blocking.outer.rows != Box::unbounded) blocks += ", " + describe(blocking.outer) + " on the host";
  std::string stages;
  for (const std::string_view name : report.plan.stages)
    stages += fmt::format("{}{}", stages.empty() ? "" : ", ", name);
  return problem(report) + (stages.empty() ? line("blocks", blocks) : line("stages", stages)) +
         line("work", fmt::format("{:.4g} flops in {} GPU and {} CPU tasks", report.flops,
                                  report.tally.gpu_tasks, report.tally.cpu_tasks)) +
         memory_and_traffic(report) +
         line("time", fmt::format("about {:.1f} s, by a model", report.plan.seconds));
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
