// What is read from outside a matrix: option values, cgroups, the list of libraries and the GPUs.

#include <sys/mman.h>

#include <fstream>

#include "execute/gpu_choice.hpp"
#include "execute/host_arena.hpp"
#include "execute/machine.hpp"
#include "job/option_text.hpp"
#include "job/resources.hpp"
#include "kernels/cuda/gpu.hpp"
#include "tests/unit/fixtures.hpp"

namespace outcore::test {
namespace {

TEST(Values, Sizes) {
  const std::vector<std::pair<std::string, Bytes>> sizes{
      {"512MiB", 512 * MiB}, {"4GiB", 4 * GiB},     {"4GB", 4'000'000'000},
      {"4G", 4 * GiB},       {"1.5g", 3 * GiB / 2}, {"2 kb", 2000},
      {"100", 100},          {"1e3B", 1000},        {"8Gi", 8 * GiB}};
  for (const auto& [text, bytes] : sizes) EXPECT_EQ(parse_size("size", text), bytes) << text;
  for (const char* text : {"", "GiB", "-1G", "4X", "4GiBs", "nan", "inf", "1e30", "1,5G"}) {
    EXPECT_TRUE(contains(message_of(ErrorKind::usage, [&] { parse_size("size", text); }), "--size takes"));
  }
}

TEST(Values, Scalars) {
  const std::vector<std::pair<std::string, Scalar>> scalars{
      {"2", 2}, {"+2", 2}, {"-1e-3", -1e-3}, {"3j", {0, 3}}, {"1-2j", {1, -2}}, {"(1e+1+2i)", {10, 2}}};
  for (const auto& [text, value] : scalars) EXPECT_EQ(parse_scalar("alpha", text), value) << text;
  for (const char* text : {"", "j", "1+", "1+2", "nan", "1..5j", "1+-2j", "2x"}) {
    EXPECT_TRUE(
        contains(message_of(ErrorKind::usage, [&] { parse_scalar("alpha", text); }), "--alpha takes"));
  }
}

class Cgroups : public ::testing::Test {
 protected:
  Cgroups() { put("proc/meminfo", "MemTotal: 67108864 kB\nMemFree: 1 kB\nMemAvailable: 33554432 kB\n"); }

  void put(const std::string& name, const std::string& text) const {
    const std::filesystem::path path = root.path() / name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text;
  }

  Folder root;
};

TEST_F(Cgroups, WithoutALimitTheMachineCounts) {
  put("proc/self/cgroup", "0::/job\n");
  put("sys/fs/cgroup/job/memory.max", "max\n");
  EXPECT_EQ(host_memory(root.path()).total, 64 * GiB);
  EXPECT_EQ(host_memory(root.path()).available, 32 * GiB);
}

TEST_F(Cgroups, AParentsLimitHoldsAndItsCacheIsFree) {
  put("proc/self/cgroup", "0::/job/step\n");
  put("sys/fs/cgroup/job/step/memory.max", "max\n");
  put("sys/fs/cgroup/job/memory.max", "8000\n");
  put("sys/fs/cgroup/job/memory.current", "5000\n");
  put("sys/fs/cgroup/job/memory.stat", "anon 1000\ninactive_file 3000\nactive_file 1000\n");
  EXPECT_EQ(host_memory(root.path()).total, 8000);
  EXPECT_EQ(host_memory(root.path()).available, 7000);
}

TEST_F(Cgroups, VersionOne) {
  put("proc/self/cgroup", "5:cpu,cpuacct:/\n4:memory:/slurm\n");
  put("sys/fs/cgroup/memory/slurm/memory.limit_in_bytes", "9000\n");
  put("sys/fs/cgroup/memory/slurm/memory.usage_in_bytes", "2000\n");
  EXPECT_EQ(host_memory(root.path()).available, 7000);
}

TEST(Budgets, AHeldResultDoesNotShrinkTheDefaultThatItCountsAgainst) {
  HeldResults results;
  auto matrix = std::make_shared<HeldMatrix>("a", MatrixSpec{{512, 256}});
  results.add(matrix);
  EXPECT_EQ(results.allocated().host, 0);
  matrix->open({});
  EXPECT_EQ(results.allocated().host, MiB);
  matrix.reset();
  EXPECT_EQ(results.allocated().host, 0);

  const Bytes total = host_memory().total;
  const Resources beside = choose_resources({.gpus = 0}, {}, false, {.host = total}, Hooks{}.notify);
  EXPECT_GT(beside.host_budget, total / 5 * 4);
}

TEST(Doctor, NamesBothSidesOfAMixedInstall) {
  const cuda::Library blas{"libcublas", "/opt/a/libcublas.so.13", "13.1.0"};
  EXPECT_FALSE(cuda::find_mixed_install({}));
  EXPECT_FALSE(cuda::find_mixed_install({blas, {"libcublasLt", "/opt/a/libcublasLt.so.13", "13.1.0"}}));
  for (const cuda::Library& stray : {cuda::Library{"libcublasLt", "/opt/b/libcublasLt.so.13", "13.1.0"},
                                     cuda::Library{"libcublasLt", "/opt/a/libcublasLt.so.13", "13.0.2"}}) {
    const std::string message = cuda::find_mixed_install({blas, stray}).value_or("");
    EXPECT_TRUE(contains(message, blas.path));
    EXPECT_TRUE(contains(message, stray.path));
  }
}

// Linux puts a new mapping right below the last one, which here cannot be read.
TEST(HostArena, AColumnPastTheLastTileCanBeRead) {
  constexpr Bytes size = 8 * MiB;
  void* const wall = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const HostArena arena(size);
  EXPECT_EQ(arena.data()[size + 4096 * size_of(DType::c128)], std::byte{});
  munmap(wall, size);
}

TEST(GpuDealing, RanksThatSeeTheSameGpusTakeThemInTurn) {
  const std::vector<std::vector<std::string>> few_ranks(2, {"a", "b", "c"});
  EXPECT_EQ(deal_out_gpus(few_ranks, 0).places, (std::vector{0, 2}));
  EXPECT_EQ(deal_out_gpus(few_ranks, 1).places, std::vector{1});
  const std::vector<std::vector<std::string>> many_ranks(3, {"a", "b"});
  for (const int rank : {0, 1, 2}) {
    EXPECT_EQ(deal_out_gpus(many_ranks, rank).places, std::vector{rank % 2});
    EXPECT_EQ(deal_out_gpus(many_ranks, rank).sharers, rank == 1 ? 1 : 2);
  }
}

TEST(GpuDealing, NoGpuIsSharedWhileARankCouldHaveAnother) {
  const std::vector<std::vector<std::string>> seen{{"a", "b"}, {"a"}, {}, {"c"}};
  EXPECT_EQ(deal_out_gpus(seen, 0).places, std::vector{1});
  EXPECT_TRUE(deal_out_gpus(seen, 2).places.empty());
  for (const int rank : {0, 1, 2, 3}) EXPECT_EQ(deal_out_gpus(seen, rank).sharers, 1);
}

}  // namespace
}  // namespace outcore::test
