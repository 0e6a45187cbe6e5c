#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <functional>
#include <string>

#include "job/run.hpp"
#include "tests/unit/dense.hpp"

namespace outcore::test {

/// A temporary folder of .npy files.
class Folder {
 public:
  Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::string save(const std::string& name, const Dense& a, DType dtype) const;
  [[nodiscard]] Index file_count() const;

 private:
  std::filesystem::path path_;
};

Dense load(const std::string& name, DType dtype = DType::c128);

/// The message of the Error that `action` throws; the test fails unless it throws one of this kind.
std::string message_of(ErrorKind kind, const std::function<void()>& action);

::testing::AssertionResult contains(const std::string& text, const std::string& part);

inline bool has_option(const Job& job, const std::string& key, const OptionValue& value) {
  return job.options.contains(key) && job.options.at(key) == value;
}

Limits with_named_minima(const Error& refusal, Limits limits);

enum class Hardware { cpu, gpu, emulated_gpu };

/// Runs a test on cores alone, and on a GPU if there is one. With OUTCORE_REQUIRE_GPU set, a missing GPU
/// fails.
class OnEachDevice : public ::testing::TestWithParam<Hardware> {
 protected:
  void SetUp() override;

  static bool on_gpu() { return GetParam() == Hardware::gpu; }

  /// Limits with this tile size and no budgets.
  [[nodiscard]] Limits roomy(std::optional<Index> tile) const;

  /// Runs the job into a file, and checks what holds for every run: the device, the budgets and --verify.
  Dense result_of(Job job, const Limits& limits);

  /// The budgets that the job's refusal names, or `limits` if it is not refused.
  static Limits raised_to_minimum(Job job, Limits limits);

  /// The least budgets for this tile size.
  [[nodiscard]] Limits least(const Job& job, Index tile) const;

  Folder folder;
  RunRecord report;
};

std::string hardware_name(const ::testing::TestParamInfo<Hardware>& info);

#define OUTCORE_TEST_ON_EACH_DEVICE(Suite) \
  INSTANTIATE_TEST_SUITE_P(On, Suite, ::testing::Values(Hardware::cpu, Hardware::gpu), hardware_name)

}  // namespace outcore::test
