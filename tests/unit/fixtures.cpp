#include "tests/unit/fixtures.hpp"

#include <cstdlib>

#include "execute/machine.hpp"
#include "io/formats.hpp"
#include "job/option_text.hpp"
#include "kernels/cuda/gpu.hpp"

namespace outcore::test {
namespace {

/// The size that follows `option` in a refusal.
std::optional<Bytes> named_minimum(const std::string& message, const std::string& option) {
  const std::size_t at = message.find(option + " ");
  if (at == std::string::npos) return std::nullopt;
  const std::size_t start = at + option.size() + 1;
  return parse_size(option, message.substr(start, message.find(' ', start) - start));
}

}  // namespace

Folder::Folder() {
  std::string name = default_scratch_directory() / "outcore-test-XXXXXX";
  path_ = mkdtemp(name.data());
}

Folder::~Folder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string Folder::save(const std::string& name, const Dense& a, DType dtype) const {
  std::string file = path_ / (name + ".npy");
  std::filesystem::remove(file);  // replacing it would wait for the disk
  const auto sink = prepare_sink(file, {a.shape(), false, dtype});
  const Dense stored = sink->info().row_major ? apply(Op::transpose, a) : a;
  std::vector<Scalar> buffer(a.values.size());
  const TileView view = TileView::packed(buffer.data(), dtype, stored.shape());
  stored.copy_to(view);
  sink->open({});
  sink->write(view);
  PendingFile::publish({sink->finished_file()});
  return file;
}

Index Folder::file_count() const { return std::distance(std::filesystem::directory_iterator(path_), {}); }

Dense load(const std::string& name, DType dtype) {
  const auto source = open_source(name);
  const Op op = source->info().row_major ? Op::transpose : Op::none;
  const Shape shape = apply(op, source->info().shape);
  Dense stored(shape.rows, shape.cols);
  std::vector<Scalar> buffer(stored.values.size());
  const TileView view = TileView::packed(buffer.data(), dtype, shape);
  source->read(view);
  stored.copy_from(view);
  return apply(op, stored);
}

std::string message_of(ErrorKind kind, const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), kind) << error.what();
    return in_flags(error.what());
  }
  ADD_FAILURE() << "no error was thrown";
  return {};
}

::testing::AssertionResult contains(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << '"' << text << "\" lacks \"" << part << '"';
}

void OnEachDevice::SetUp() {
  if (!on_gpu()) return;
  const cuda::GpuSurvey survey = cuda::survey_gpus();
  if (survey.gpus > 0) return;
  ASSERT_EQ(std::getenv("OUTCORE_REQUIRE_GPU"), nullptr) << survey.why_none;
  GTEST_SKIP() << "no GPU: " << survey.why_none;
}

Limits OnEachDevice::roomy(std::optional<Index> tile) const {
  const char* const virtual_gpus = std::getenv("OUTCORE_VIRTUAL_GPUS");
  const int gpus = virtual_gpus == nullptr ? 1 : std::stoi(virtual_gpus);
  return {.scratch = folder.path(), .gpus = on_gpu() ? gpus : 0, .cpus = 3, .tile = tile};
}

Dense OnEachDevice::result_of(Job job, const Limits& limits) {
  const std::filesystem::path output = folder.path() / "result.npy";
  std::filesystem::remove(output);
  job.outputs["output"] = output;
  job.limits = limits;
  job.verify = true;
  report = run(job);

  EXPECT_LT(report.residual.value_or(limit), limit);
  EXPECT_TRUE(report.plan.may_exceed_dry_run || report.fallback || report.tally == report.plan.tally)
      << "the run differs from its dry run";
  EXPECT_EQ(report.tally.gpu_tasks > 0, on_gpu() && report.flops > 0);
  EXPECT_LE(report.plan.peak_host(report.tally), limits.host_memory.value_or(report.resources.host_budget));
  EXPECT_LE(report.plan.peak_gpu(report.tally), limits.gpu_memory.value_or(report.resources.gpu_budget));
  return load(output);
}

Limits OnEachDevice::raised_to_minimum(Job job, Limits limits) {
  job.limits = limits;
  job.verify = job.dry_run = true;
  try {
    run(job);
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::resources) << error.what();
    return with_named_minima(error, limits);
  }
  return limits;
}

Limits with_named_minima(const Error& refusal, Limits limits) {
  if (const auto least = named_minimum(in_flags(refusal.what()), "--gpu-memory")) limits.gpu_memory = least;
  if (const auto least = named_minimum(in_flags(refusal.what()), "--host-memory")) limits.host_memory = least;
  return limits;
}

Limits OnEachDevice::least(const Job& job, Index tile) const {
  Limits limits = roomy(tile);
  limits.gpu_memory = limits.host_memory = 0;
  return raised_to_minimum(job, limits);
}

std::string hardware_name(const ::testing::TestParamInfo<Hardware>& info) {
  return std::array{"cpu", "gpu", "emulated"}.at(static_cast<std::size_t>(info.param));
}

}  // namespace outcore::test
