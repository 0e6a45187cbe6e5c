// A stored checkpoint counts tasks, so the tasks that its decisions give are part of its format. If a test
// here fails after a change to an algorithm, see "Keeping checkpoints valid" in
// docs/internals/architecture.md.

#include <fstream>
#include <sstream>

#include "checkpoint/fingerprint.hpp"
#include "checkpoint/legacy/version_1.hpp"
#include "job/registry.hpp"
#include "job/result_writer.hpp"
#include "linalg/lu/slices.hpp"
#include "linalg/qr/qr.hpp"
#include "linalg/svd/svd.hpp"
#include "tests/unit/fixtures.hpp"

namespace outcore::test {
namespace {

class Fingerprinter final : public Graph {
 public:
  explicit Fingerprinter(const Snapshot& of) : Graph(of.sizing, of.blocking), fingerprint(of.version) {}

  void enqueue(Task task) override { fingerprint.add_task(task); }
  void discard(Tile tile) override { fingerprint.add_discard(tile); }
  void release(Tile /*tile*/) override {}
  void wait() override {}

  Fingerprint fingerprint;
};

std::uint64_t fingerprint_of(const Job& job, const Snapshot& snapshot) {
  const auto operation = make_operation(job, {});
  Fingerprinter graph(snapshot);
  HeldResults held_results;
  std::deque<ResultWriter> writers;
  std::vector<Outlet> outlets;
  for (const ResultForm& form : operation->results) {
    writers.emplace_back(form, Destination{}, ResultWriter::RowLabels{}, operation->workload.dtype, true,
                         held_results, PassContext{});
    outlets.push_back(writers.back().outlet(graph, true));
  }
  operation->submit(graph, outlets);
  return graph.fingerprint.value();
}

Snapshot fresh(Index tile, bool on_gpu, Bytes arithmetic, Bytes host, int cores, Blocking blocking = {}) {
  return {.sizing = {tile, on_gpu ? reference_gpu_profile() : core_profile(), arithmetic, host, cores,
                     std::make_shared<Decisions>()},
          .blocking = blocking,
          .steps = 1};
}

Snapshot as_released(Snapshot snapshot, int revision = 1) {
  snapshot.version = 1;
  migrate_version_1(snapshot, revision);
  return snapshot;
}

/// Calls body(job, snapshot) for a GPU with a small cap, one with a large cap, and cores.
template <class Body>
std::string sum_over_machines(Job job, const std::vector<std::string>& kinds, Body body) {
  const std::array<std::pair<Index, Snapshot>, 3> machines{
      {{40000, fresh(2048, true, 3 * GiB, 6 * GiB, 15, {{16, 16, 8}, {8, 8, 1}})},
       {30000, fresh(4096, true, 60 * GiB, 90 * GiB, 15, {{}, {6, 6, 1}})},
       {5000, fresh(512, false, 100 * MiB, 100 * MiB, 4, {{}, {5, 4, 1}})}}};
  std::uint64_t sum = 0;
  for (const auto& [n, snapshot] : machines) {
    job.inputs.clear();
    for (const std::string& kind : kinds) {
      const Index columns = kind == "tall" ? n / 10 : 1;
      job.inputs.emplace_back(kind == "tall" || kind == "column" ? fmt::format("gen:random:{}x{}", n, columns)
                                                                 : fmt::format("gen:{}:{}", kind, n));
    }
    sum += body(job, snapshot);
  }
  return fmt::format("{:016x}", sum);
}

/// Returns the checkpoint as it would be read back by a build whose tuning is quite different.
Snapshot under_other_tuning(const Snapshot& saved) {
  Snapshot read = parse_snapshot(to_text(saved), checkpoint_version).value();
  read.sizing.device = read.sizing.device.is_gpu ? core_profile() : reference_gpu_profile();
  read.sizing.arithmetic /= 7;
  read.sizing.cores = 3;
  return read;
}

/// A checkpoint of version 1 is saved again as version 2, with the sizes that were derived for it.
std::uint64_t released_fingerprint(const Job& job, const Snapshot& machine) {
  Snapshot snapshot = as_released(machine);
  const std::uint64_t released = fingerprint_of(job, snapshot);
  snapshot.version = checkpoint_version;
  EXPECT_EQ(fingerprint_of(job, snapshot), fingerprint_of(job, under_other_tuning(snapshot))) << job.command;
  return released;
}

TEST(TaskOrder, IsThatOfStoredCheckpoints) {
  struct Case {
    Job job;
    std::vector<std::string> kinds;
    std::string version_1;
    std::string version_2;
    std::optional<std::string> version_3{};  ///< Only some algorithms have this version.
  };
  const Assume spd = Assume::spd;
  const std::vector<Case> cases{
      {{.command = "cholesky"}, {"spd"}, "38e3ea762f3927b8", "d1ae83d1d8f54ea4", "da5acce0ee512e2f"},
      {{.command = "inverse", .options = {{"assume", spd}}},
       {"spd"},
       "27cd4c1921987cba",
       "1ff4c3adc0449823",
       "b56e092e71e221df"},
      {{.command = "inverse", .options = {{"assume", spd}, {"diagonal", true}}},
       {"spd"},
       "4134275fe2621fd7",
       "72bb44c79029b633",
       "28b95f8fc801df47"},
      {{.command = "solve", .options = {{"assume", spd}}},
       {"spd", "tall"},
       "ea0a4a04bd2bf90a",
       "ce412f8488424ccd",
       "ab88d3a8f0521e38"},
      {{.command = "solve", .options = {{"assume", spd}}},
       {"spd", "column"},
       "bad606422fd447a7",
       "ee6aae584c99fc70",
       "3c2d54a0133c4eda"},
      {{.command = "inverse"}, {"random"}, "b17b49a975630ba0", "c7e46721eabd2564"},
      {{.command = "solve"}, {"random", "tall"}, "c6c77ae077d5f33b", "fb004e579f5b6b70"},
      {{.command = "lu"}, {"random"}, "ae0a191a94aa62cc", "6de74a430361babf"},
      {{.command = "gemm"}, {"random", "tall"}, "aa9b4f3cdd335cac", "295bc041c597dac1"},
      {{.command = "gram"}, {"tall"}, "eec3dac353497fda", "c3f5040bb4e8ecdb"},
      {{.command = "gram", .options = {{"math", Math::fp16}}},
       {"tall"},
       "0ba3d108041c3ef2",
       "39e21f94ba0323a6"},
      {{.command = "eigh"}, {"spd"}, "1b3f9bb9cd92776e", "3eb12ca7a3128fc9"},
      {{.command = "power", .options = {{"exponent", 2.0}}}, {"spd"}, "b6b8c32153010b8c", "e819819bfe6f6b99"},
      {{.command = "qr", .verify = true}, {"tall"}, "bcdeebd61e276cf5", "801695194775802a"},
      {{.command = "svd"}, {"random"}, "9cdfd064239647dd", "60b9e287a8af5b72"},
      {{.command = "svd", .options = {{"with_vectors", true}}},
       {"tall"},
       "bf31cf9bbd71a3cd",
       "f0f5636853350335"},
      {{.command = "lstsq"}, {"tall", "tall"}, "92e5726fcc8ddd05", "ebba72868014dc3a", "6be022671c844a99"},
      {{.command = "pinv"}, {"tall"}, "e5efd442742d4a35", "94143a9c76932a24", "e16a568adf6e143c"},
  };
  const auto current = [](const Job& job, const Snapshot& snapshot) {
    const std::uint64_t fingerprint = fingerprint_of(job, snapshot);
    EXPECT_EQ(fingerprint_of(job, under_other_tuning(snapshot)), fingerprint) << job.command;
    return fingerprint;
  };
  // The sizes of later versions are pinned to the released ones, so that tuning cannot move their
  // fingerprints.
  const auto pinned = [](Index version, const Job& job, const Snapshot& machine) {
    const Snapshot snapshot = fresh(machine.sizing.tile, false, 0, 0, 1, machine.blocking);
    snapshot.sizing.decisions->derive = [version, released = as_released(machine).sizing.decisions->derive](
                                            std::string_view algorithm, const std::vector<Index>& problem) {
      if (!problem.empty() || algorithm == "band") return released(algorithm, problem);
      return Decisions::Sizes{{"version", version}};
    };
    return fingerprint_of(job, snapshot);
  };
  for (const Case& each : cases) {
    EXPECT_EQ(sum_over_machines(each.job, each.kinds, released_fingerprint), each.version_1);
    EXPECT_EQ(sum_over_machines(each.job, each.kinds, std::bind_front(pinned, 2)), each.version_2);
    if (each.version_3) {
      EXPECT_EQ(sum_over_machines(each.job, each.kinds, std::bind_front(pinned, 3)), *each.version_3);
    }
    sum_over_machines(each.job, each.kinds, current);
  }
}

TEST(TaskOrder, OfTheKrylovMethodIsKept) {
  const auto with_pinned_sizes = [](const std::string& command) {
    const Snapshot snapshot = fresh(256, false, MiB, MiB, 1);
    snapshot.sizing.decisions->derive =
        [released = as_released(fresh(256, false, GiB, GiB, 1)).sizing.decisions->derive](
            std::string_view algorithm, const std::vector<Index>& problem) {
          if (problem.empty() && algorithm != "band") return Decisions::Sizes{{"version", 2}};
          return algorithm == "krylov" ? Decisions::Sizes{{"block", 16}, {"blocks", 6}, {"side_by_side", 2}}
                                       : released(algorithm, problem);
        };
    const OptionValues options{{"largest", Index{3}}, {"method", Method::krylov}};
    return fmt::format(
        "{:016x}",
        fingerprint_of({.command = command, .inputs = {"gen:spd:900"}, .options = options}, snapshot));
  };
  EXPECT_EQ(with_pinned_sizes("eigh"), "a3743ff1ab430035");
  EXPECT_EQ(with_pinned_sizes("svd"), "c1996d478271c71d");
}

/// Returns sizes for the stages of eigh and the SVD at order 900.
Decisions::Sizes stage_sizes(Index wide_band, Index delay) {
  return {{"is_direct", 0}, {"is_doubled", 0},        {"group", 64},
          {"band", 16},     {"wide_band", wide_band}, {"narrowed_per_task", 256},
          {"delay", delay}, {"sweeps_per_task", 128}, {"bisections_per_task", 128},
          {"slab", 500},    {"slab_tile", 200},       {"forms_dense_blocks", 0}};
}

TEST(TaskOrder, OfTheStagesOfEighAndTheSvdIsKept) {
  const auto with_pinned_sizes = [](const std::string& command, Index wide_band, Index delay) {
    std::uint64_t sum = 0;
    for (const bool with_vectors : {false, true}) {
      const Snapshot snapshot = fresh(256, false, MiB, MiB, 1);
      snapshot.sizing.decisions->derive =
          [=, released = as_released(fresh(256, false, GiB, GiB, 1)).sizing.decisions->derive](
              std::string_view algorithm, const std::vector<Index>& problem) {
            if (problem.empty()) return Decisions::Sizes{{"version", 2}};
            return algorithm == "qr" ? released(algorithm, problem) : stage_sizes(wide_band, delay);
          };
      sum += fingerprint_of(
          {.command = command, .inputs = {"gen:spd:900"}, .options = {{"with_vectors", with_vectors}}},
          snapshot);
    }
    return fmt::format("{:016x}", sum);
  };
  EXPECT_EQ(with_pinned_sizes("eigh", 0, 0), "27889fd8a38d6b75");
  EXPECT_EQ(with_pinned_sizes("eigh", 0, 128), "10e6bdc997e1258d");
  EXPECT_EQ(with_pinned_sizes("eigh", 192, 0), "16d41350f671d1f6");
  EXPECT_EQ(with_pinned_sizes("svd", 0, 0), "13214b40d5939411");
  EXPECT_EQ(with_pinned_sizes("svd", 192, 0), "efe34c4795952319");
}

/// Returns every size of an algorithm that several places share, so that no tuning can move its tasks.
Decisions::Sizes shared_sizes(Index wide_band, std::string_view algorithm,
                              const std::vector<Index>& problem) {
  if (problem.empty()) return {{"version", algorithm == "qr" ? 3 : 2}};
  if (algorithm == "krylov") return {{"block", 16}, {"blocks", 6}, {"side_by_side", 2}};
  if (algorithm == "qr")
    return {{"height", std::min(problem[0], 4 * problem[1])}, {"width", 32}, {"run", 2}, {"resident", 12}};
  if (algorithm == "lu") {
    return {{"width", 64},    {"right_side_width", 64}, {"run", 2},
            {"resident", 12}, {"together", 1},          {"reads_ahead", 1}};
  }
  return problem[0] < 900 ? Decisions::Sizes{{"is_direct", 1}} : stage_sizes(wide_band, 0);
}

TEST(TaskOrder, OnSeveralPlacesIsKeptAndIsTheSameOnOne) {
  const auto shared = [](const Job& job, Index wide_band = 0) {
    std::uint64_t sum = 0;
    for (const Distribution& distribution : {Distribution({}, {1, 1, 1}), Distribution({}, {3, 1}),
                                             Distribution({2, 2}), Distribution({1, 2}, {1, 1})}) {
      Snapshot snapshot = fresh(128, false, MiB, MiB, 1);
      snapshot.sizing.distribution = distribution;
      snapshot.sizing.decisions->derive = std::bind_front(shared_sizes, wide_band);
      const std::uint64_t fingerprint = fingerprint_of(job, snapshot);
      EXPECT_EQ(fingerprint_of(job, under_other_tuning(snapshot)), fingerprint) << job.command;
      sum += fingerprint;
    }
    return fmt::format("{:016x}", sum);
  };
  const auto on_square = [](const std::string& command, const OptionValues& options = {}) {
    return Job{.command = command, .inputs = {"gen:spd:900"}, .options = options};
  };
  const OptionValues with_vectors{{"with_vectors", true}};
  const OptionValues krylov{{"largest", Index{3}}, {"method", Method::krylov}};
  EXPECT_EQ(shared(on_square("eigh", with_vectors)), "23de2bb53ea5606e");
  EXPECT_EQ(shared(on_square("eigh", with_vectors), 192), "3bef2c84f33c5062");
  EXPECT_EQ(shared(on_square("eigh", krylov)), "399940841de4feaa");
  EXPECT_EQ(shared(on_square("svd", with_vectors)), "a38f195fcb30ccb8");
  EXPECT_EQ(shared(on_square("svd", with_vectors), 192), "9fdd163d36b42c81");
  EXPECT_EQ(shared(on_square("svd", krylov)), "73e36e4630abbbd3");
  EXPECT_EQ(shared(on_square("lu")), "3c9df5b1345fb8fe");
  EXPECT_EQ(shared(on_square("inverse")), "8878c8498fe86de1");
  // The places share each block of the first matrix, and take whole blocks of the second.
  EXPECT_EQ(shared({.command = "qr", .inputs = {"gen:random:3000x500"}, .verify = true}), "2d05410f7a5c84a3");
  EXPECT_EQ(shared({.command = "lstsq", .inputs = {"gen:random:3000x60", "gen:random:3000x2"}}),
            "f4a1aaecbaba2b7c");
}

TEST(TaskOrder, OfTheFirstRevisionIsKept) {
  const auto first = [](const Job& job, const Snapshot& machine) {
    return fingerprint_of(job, as_released(machine, 0));
  };
  EXPECT_EQ(sum_over_machines({.command = "power", .options = {{"exponent", 2.0}}}, {"spd"}, first),
            "951ee72f607e22af");
}

TEST(TaskOrder, AKernelsParameterIsInTheFingerprint) {
  const auto with_alpha = [](Scalar alpha) {
    return fingerprint_of(
        {.command = "gemm", .inputs = {"gen:random:9", "gen:random:9"}, .options = {{"alpha", alpha}}},
        fresh(4, false, MiB, MiB, 1));
  };
  EXPECT_NE(with_alpha(2), with_alpha(3));
}

TEST(TaskOrder, TheIdentityOfVersion1IsMigrated) {
  const auto migrated = [](JobIdentity job) {
    Snapshot snapshot = fresh(4, false, MiB, MiB, 1);
    snapshot.job = std::move(job);
    return parse_snapshot(to_text(snapshot), 1).value().job;
  };
  EXPECT_EQ(migrated({{"command", "cholesky"}, {"assume", "spd"}}), (JobIdentity{{"command", "cholesky"}}));
  EXPECT_EQ(migrated({{"command", "solve"}, {"assume", "spd"}, {"refine", "given up"}}),
            (JobIdentity{{"command", "solve"}, {"assume", "spd"}, {"refine", "true"}, {"fallback", "true"}}));
}

TEST(TaskOrder, AnUnknownRevisionOfVersion1IsRefused) {
  std::string text = to_text(fresh(4, false, MiB, MiB, 1));
  const std::size_t place = text.find("\"tile\"");
  EXPECT_TRUE(parse_snapshot(std::string(text).insert(place, "\"revision\":1,"), 1));
  EXPECT_FALSE(parse_snapshot(text.insert(place, "\"revision\":2,"), 1));
}

/// Returns the sizes in the order of the sample file, whose first lines explain it.
std::string sizes_for(const std::string& algorithm, Shape shape, DType dtype, bool with_vectors,
                      const SizingBasis& sizing) {
  if (algorithm == "lu") {
    const LuSizes lu(shape.rows, dtype, sizing);
    return fmt::format("{} {} {} {}", lu.width, lu.right_side_width, lu.resident, lu.workspace);
  }
  if (algorithm == "qr") {
    const QrSizes qr(shape, dtype, sizing);
    return fmt::format("{} {} {} {} {:d}", qr.height, qr.width, qr.width_for(9 * shape.cols), qr.resident,
                       SvdProblem{shape}.is_direct(sizing));
  }
  const EighSizes e({shape.rows, dtype, {0, shape.cols}, with_vectors}, sizing);
  return fmt::format("{:d} {} {} {} {} {} {} {:d} {} {}", e.is_direct, e.group, e.band, e.sweeps_per_task,
                     e.bisections_per_task, e.slab, e.slab_tile, e.forms_dense_blocks, e.direct_workspace,
                     e.leaf_workspace);
}

TEST(TaskOrder, TheSizesOfVersion1AreThoseOfTheRelease) {
  std::ifstream file(OUTCORE_SAMPLES "/release-f512585/sizes.txt");
  int cases = 0;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with('#')) continue;
    std::string algorithm;
    std::array<Index, 10> numbers{};
    std::istringstream words(line);
    words >> algorithm;
    for (Index& number : numbers) words >> number;
    const auto [rows, cols, dtype, with_vectors, tile, on_gpu, arithmetic, host, cores, revision] = numbers;
    Snapshot snapshot = as_released(fresh(tile, on_gpu != 0, arithmetic, host, static_cast<int>(cores)),
                                    static_cast<int>(revision));
    snapshot.sizing = {.tile = 3, .decisions = snapshot.sizing.decisions};  // Today's tuning gets no say.
    EXPECT_EQ(sizes_for(algorithm, {rows, cols}, all_dtypes.at(dtype), with_vectors != 0, snapshot.sizing),
              line.substr(line.find(':') + 2))
        << line;
    ++cases;
  }
  EXPECT_EQ(cases, 2000);
}

}  // namespace
}  // namespace outcore::test
