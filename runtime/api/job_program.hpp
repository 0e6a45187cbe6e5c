#pragma once

#include "api/delivery.hpp"
#include "api/warnings.hpp"

namespace outcore {

/// All the tasks of a job, for its dry runs and the real one alike: the operation, the check of its results,
/// and their delivery.
class JobProgram {
 public:
  struct Occasion {
    bool is_real = false;  ///< a dry run's figures mean nothing
    std::function<void()> before_overwriting = [] {};
    std::function<void(const std::string&)> notify = [](const std::string& /*note*/) {};
  };

  /// Collective.
  JobProgram(const Job& job, Operation& operation, Holdings& holdings, const Allowance& allowance);

  /// Puts the figures and times in `report`.
  void submit(Graph& graph, Record& report, const Occasion& occasion);

  /// Whether a result takes the place of an input.
  [[nodiscard]] bool overwrites() const { return overwrites_; }
  /// Those that this rank writes to.
  void for_each_sink(const std::function<void(Sink&)>& action) const;
  [[nodiscard]] std::vector<Record::Result> outcomes() const;
  /// Throws if a result's file plainly cannot fit on its disk.
  void check_room() const;

 private:
  [[nodiscard]] bool overlaps_input() const;
  void verify(Graph& graph, std::vector<TiledMatrix>& matrices, Record& report);
  [[nodiscard]] Accuracy await_figures(Graph& graph, Record& report);
  void judge(std::string_view what, std::optional<double> figure, double limit) const;
  void warn(const Accuracy& accuracy, Record& report, const Occasion& occasion) const;

  const Job& job_;
  Operation& operation_;
  Allowance allowance_;
  std::vector<Delivery> deliveries_;  // for each result
  bool overwrites_ = false;
  bool writes_last_ = false;  // so that a failure leaves the inputs whole, or the results stay in tiles
};

}  // namespace outcore
