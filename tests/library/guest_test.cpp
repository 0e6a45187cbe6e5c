// What a run leaves of the process that it was a guest in.

#include <cblas.h>
#include <sched.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <future>

#include "helpers.hpp"

namespace outcore::test {
namespace {

void invert(Runtime runtime, Index n) {
  expect_inverse_of_ones_plus_identity(
      runtime.to_vector<double>(runtime.inverse(ones_plus_identity(n), {Assume::spd})), n);
}

std::vector<std::string> environment() {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  return entries;
}

std::vector<sighandler_t> signal_handlers() {
  std::vector<sighandler_t> handlers;
  for (int signal = 1; signal < 32; ++signal) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    handlers.push_back(action.sa_handler);
  }
  return handlers;
}

Index count_of(const char* folder) { return std::distance(std::filesystem::directory_iterator(folder), {}); }

TEST(Guest, ARunLeavesTheProcessAsItWas) {
  setenv("STARPU_NCPU", "1", 1);
  openblas_set_num_threads(3);
  cpu_set_t before{};
  sched_getaffinity(0, sizeof before, &before);
  const auto variables = environment();
  const auto handlers = signal_handlers();
  const Index threads = count_of("/proc/self/task");
  const Index descriptors = count_of("/proc/self/fd");
  ::testing::internal::CaptureStdout();
  ::testing::internal::CaptureStderr();

  Runtime runtime(many_tiles);
  runtime.inverse(ones_plus_identity(100), {Assume::spd},
                  {.progress = [&](const Progress&) { EXPECT_EQ(signal_handlers(), handlers); }});
  invert(runtime, 20);

  EXPECT_EQ(::testing::internal::GetCapturedStdout() + ::testing::internal::GetCapturedStderr(), "");
  cpu_set_t after{};
  sched_getaffinity(0, sizeof after, &after);
  EXPECT_TRUE(CPU_EQUAL(&before, &after));
  EXPECT_EQ(openblas_get_num_threads(), 3);
  EXPECT_EQ(environment(), variables);
  EXPECT_EQ(signal_handlers(), handlers);
  EXPECT_LE(count_of("/proc/self/task"), threads) << "an idle runtime has no thread that could spin";
  EXPECT_EQ(count_of("/proc/self/fd"), descriptors);
}

TEST(Guest, ThreadsShareARuntimeOrHaveTheirOwn) {
  const Runtime shared(many_tiles);
  std::vector<std::future<void>> threads;
  for (const Index n : {10, 50, 70, 90}) {
    threads.push_back(std::async(std::launch::async, invert, shared, n));
    threads.push_back(std::async(std::launch::async, invert, Runtime(), n));
  }
  for (auto& thread : threads) thread.get();
}

}  // namespace
}  // namespace outcore::test
