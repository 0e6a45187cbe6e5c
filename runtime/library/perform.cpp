#include <thread>

#include "job/process_lock.hpp"
#include "kernels/cuda/gpu.hpp"
#include "library/state.hpp"

namespace outcore {
namespace {

/// Calls the caller's progress callback and polls its stop token during a run.
class Watch {
 public:
  explicit Watch(const Call& call) : call_(call), on_stop_(call.stop, [this] { stop_ = true; }) {}

  Hooks hooks() {
    const Notify note = [this](const std::string& text) { notes.push_back(in_keys(text)); };
    return {
        .notify = note,
        .warn = [this](const std::string& text) { notes.push_back(warnings.emplace_back(in_keys(text))); },
        .on_completion =
            [this](const Completion& done, double fraction) {
              progress_ = {fraction, done.instruction.stage.empty() ? name_of(done.instruction)
                                                                    : done.instruction.stage};
            },
        .on_pass =
            [this](std::string_view activity, double fraction) {
              progress_ = {fraction, activity};
            },
        .before_publishing =
            [this](const RunRecord& record, std::vector<PendingFile*>& /*files*/) {
              if (call_.progress && !record.dry_run) call_back({1, "done"});
            },
        .cancellation = {&stop_, call_.progress ? &heartbeat_ : nullptr}};
  }

  /// If the callback threw, that exception is why the run stopped, and is thrown again.
  void rethrow_own() const {
    if (thrown_) std::rethrow_exception(thrown_);
  }

  std::vector<std::string> notes;
  std::vector<std::string> warnings;  ///< These are the notes that even a quiet run would print.

 private:
  void call_back(Progress progress) const {
    const InsideCallback inside;
    call_.progress(progress);
  }

  void beat() {
    if (std::this_thread::get_id() != caller_ || stop_ || Clock::now() < next_beat_) return;
    try {
      call_back(progress_);
    } catch (...) {
      thrown_ = std::current_exception();
      stop_ = true;
    }
    next_beat_ = Clock::now() + interval;
  }

  static constexpr std::chrono::milliseconds interval{50};

  const Call& call_;
  std::thread::id caller_ = std::this_thread::get_id();
  Clock::time_point next_beat_ = Clock::now() + interval;
  Progress progress_{0, "starting"};
  std::exception_ptr thrown_;
  std::atomic<bool> stop_ = false;
  std::stop_callback<std::function<void()>> on_stop_;
  std::function<void()> heartbeat_ = [this] { beat(); };
};

Report report_of(RunRecord& record, std::vector<std::string> notes) {
  for (std::string& doubt : record.input_warnings) {
    doubt = in_keys(doubt);
    std::erase(notes, doubt);  // The hooks have seen it too.
  }
  std::vector<std::string> warnings = record.input_warnings;
  for (std::string& doubt : record.warnings) warnings.push_back(doubt = in_keys(doubt));
  const Tally& tally = record.tally;
  return {.tile = record.plan.residency.tile,
          .flops = record.flops,
          .seconds = record.seconds,
          .bytes = {tally.to_gpu, tally.from_gpu, tally.disk_read, tally.disk_written, tally.sent},
          .peak = {record.plan.peak_gpu(tally), record.plan.peak_host(tally), record.peak_scratch()},
          .tasks = {tally.cpu_tasks, tally.gpu_tasks},
          .resumed = record.resumed,
          .logdet = record.logdet,
          .sign = record.logdet ? std::optional(record.sign()) : std::nullopt,
          .rcond = record.rcond,
          .jitter = record.jitter,
          .rank = record.rank ? std::optional(static_cast<Index>(*record.rank)) : std::nullopt,
          .iterations = record.iterations,
          .fallback = record.fallback,
          .residual = record.residual,
          .orthogonality = record.orthogonality,
          .notes = std::move(notes),
          .warnings = std::move(warnings),
          .json = to_json(record, Spelling::keys),
          .input_warnings = record.input_warnings,
          .growth = record.growth,
          .method = record.method,
          .passes = record.passes,
          .certified = record.certified,
          .emulated = record.emulated()};
}

InputRef input_ref_of(const RunRecord::Result& result, bool is_planned) {
  if (result.source) return result.source;
  if (result.file && !is_planned) return std::filesystem::absolute(*result.file).string();
  return std::shared_ptr<const Source>(std::make_shared<HeldMatrix>("the result", result.spec));
}

}  // namespace

std::vector<Matrix> Runtime::State::perform(Job job, const Call& call, bool plan) {
  return at_boundary([&] {
    if (Destination& main = job.outputs["output"]; !main)
      main = destination_of(call.out, "result", job.command);
    if (call.dtype) job.dtype = call.dtype;
    if (call.checkpoint) job.checkpoint = call.checkpoint;
    if (call.checkpoint_every) job.checkpoint_every = call.checkpoint_every;
    job.verify |= call.verify;
    job.labels |= call.labels;
    job.dry_run |= plan;
    job.overwrite = call.overwrite;

    // The command does without this, since going back to GPU 0 would make a context there.
    const cuda::KeepCurrentGpu callers_gpu;
    Watch watch(call);
    RunRecord record;
    try {
      record = outcore::run(job, watch.hooks(), context);
    } catch (const Error& error) {
      watch.rethrow_own();
      if (error.kind() != ErrorKind::input || watch.warnings.empty()) throw;
      // No report will carry the warning, and a header that was read as a row may well be the cause.
      fail(error.kind(), "{}. There was a warning before that: {}", error.what(), watch.warnings.front());
    }
    const auto report = std::make_shared<const Report>(report_of(record, std::move(watch.notes)));
    std::vector<Matrix> matrices;
    for (const RunRecord::Result& result : record.results) {
      const MatrixSpec spec{result.spec.input_shape(), result.spec.is_vector, result.spec.dtype};
      matrices.emplace_back(
          std::make_unique<Matrix::State>(Matrix::State{spec, input_ref_of(result, job.dry_run), report}));
    }
    return matrices;
  });
}

}  // namespace outcore
