#pragma once

#include "job/result_writer.hpp"
#include "job/run.hpp"

namespace outcore {

/// A job's inputs, which stay open from one attempt to the next, and the doubts about how they were read.
struct OpenInputs {
  std::vector<SourcePtr> sources;
  std::vector<std::string> warnings;
};

/// All that a job computes, for its dry runs and the real one alike: the loads of its inputs, its operation,
/// the check of the results, and their stores. All ranks must make the same calls on it together.
class Program {
 public:
  struct RunMode {
    bool is_real = false;  ///< A dry run's figures mean nothing.
    std::function<void()> before_overwriting = [] {};
  };

  /// Without an operation, it opens the job's inputs and makes the one that the job names.
  Program(const Job& job, const Hooks& hooks, RuntimeContext& context, OpenInputs& inputs,
          std::unique_ptr<Operation> operation = nullptr);

  [[nodiscard]] const Operation& operation() const { return *operation_; }
  [[nodiscard]] const std::vector<ResultWriter>& writers() const { return writers_; }
  /// Returns the operation's workload, with that of the check.
  [[nodiscard]] Workload workload() const;
  /// Tells whether a result takes the place of an input.
  [[nodiscard]] bool overwrites() const { return overwrites_; }
  /// Returns the room that the result's buffer on a GPU has for the operation's tiles, if it has any.
  [[nodiscard]] const std::optional<SpareTriangle>& spare_triangle() const { return spare_; }
  [[nodiscard]] const std::vector<std::string>& input_warnings() const { return inputs_.warnings; }

  /// Returns the context for a pass over a file, whose progress is shown as `activity`.
  [[nodiscard]] PassContext pass(std::string_view activity);
  /// Calls `action` for each sink that this rank writes to.
  void for_each_sink(const std::function<void(Sink&)>& action) const;

  /// Must come before the real run.
  void prepare();
  /// Submits the tasks, and puts the figures, the times and the warnings in `record`.
  void submit(Graph& graph, RunRecord& record, const RunMode& mode);
  /// After a real run has failed, gives the input back the triangle in which tiles have waited.
  void repair_input(WarmStart& warm) const;

 private:
  [[nodiscard]] std::optional<SpareTriangle> find_spare_triangle() const;
  [[nodiscard]] bool lend_spare_triangle(Graph& graph, const RunMode& mode) const;
  [[nodiscard]] ResultWriter writer_for(const ResultForm& form, bool is_stand_in) const;
  void size_late_results(const std::vector<TiledMatrix>& matrices, const RunRecord& record);
  void verify(Graph& graph, std::vector<TiledMatrix>& matrices, bool writes_last, RunRecord& record) const;
  void judge(std::string_view what, std::optional<double> figure, double limit) const;
  void warn(RunRecord& record) const;

  const Job& job_;
  const Hooks& hooks_;
  PassContext pass_;
  HeldResults& held_results_;
  OpenInputs& inputs_;
  std::unique_ptr<Operation> operation_;
  std::vector<ResultWriter> writers_;  // Each result has one.
  bool overwrites_ = false;
  bool writes_last_ = false;  // Then a failure leaves the inputs whole, and a checkpoint has the results.
  std::optional<SpareTriangle> spare_;
  mutable std::optional<Index> tile_in_input_;  // Tiles of this size may lie in the input's upper triangle.
};

}  // namespace outcore
