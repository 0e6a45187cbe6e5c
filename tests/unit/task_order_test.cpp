// A stored checkpoint counts tasks, so the tasks that an Order gives are part of its format. If this fails
// after a change to an algorithm, see "Keeping checkpoints valid" in docs/architecture.md.

#include "api/delivery.hpp"
#include "checkpoint/fingerprint.hpp"
#include "checkpoint/snapshot.hpp"
#include "tests/unit/fixtures.hpp"

namespace outcore::test {
namespace {

class Fingerprinter final : public Graph {
 public:
  explicit Fingerprinter(const Order& order) : Graph(order.room, order.blocking) {}

  void enqueue(Task task) override { fingerprint.add_task(*task.kernel, task.operands); }
  void discard(Tile tile) override { fingerprint.add_discard(tile); }
  void release(Tile /*tile*/) override {}
  void wait() override {}

  Fingerprint fingerprint;
};

std::uint64_t fingerprint_of(const Job& job, const Order& order) {
  const auto operation = make_operation(job, {});
  Fingerprinter graph(order);
  Holdings holdings;
  std::deque<Delivery> deliveries;
  std::vector<Outlet> outlets;
  for (const Result& result : operation->results)
    outlets.push_back(deliveries.emplace_back(result, operation->workload.dtype, true, holdings, Allowance{})
                          .outlet(graph, true));
  operation->compute_all(graph, outlets);
  return graph.fingerprint.value;
}

/// Over a GPU with a small cap, one with a large cap, and cores.
std::string fingerprints_of(Job job, const std::vector<std::string>& kinds, Revision revision) {
  const std::array<std::pair<Index, Order>, 3> cases{
      {{40000, {{2048, true, 3 * GiB, 6 * GiB, 15}, {{16, 16, 8}, {8, 8, 1}}}},
       {30000, {{4096, true, 60 * GiB, 90 * GiB, 15}, {{}, {6, 6, 1}}}},
       {5000, {{512, false, 100 * MiB, 100 * MiB, 4}, {{}, {5, 4, 1}}}}}};
  std::uint64_t sum = 0;
  for (auto [n, order] : cases) {
    order.room.revision = revision;
    job.inputs.clear();
    for (const std::string& kind : kinds) {
      job.inputs.emplace_back(kind == "tall" ? fmt::format("gen:random:{}x{}", n, n / 10)
                                             : fmt::format("gen:{}:{}", kind, n));
    }
    sum += fingerprint_of(job, order);
  }
  return fmt::format("{:016x}", sum);
}

TEST(TaskOrder, IsThatOfStoredCheckpoints) {
  struct Case {
    Job job;
    std::vector<std::string> kinds;
    std::string reflects_in_blocks;
    std::string guards_accuracy;
  };
  const Assume spd = Assume::spd;
  const std::vector<Case> cases{
      {{.command = "cholesky"}, {"spd"}, "38e3ea762f3927b8", "5b314fce22aaeb76"},
      {{.command = "inverse", .assume = spd}, {"spd"}, "27cd4c1921987cba", "5689dce8c36d3ab7"},
      {{.command = "inverse", .assume = spd, .diagonal = true},
       {"spd"},
       "4134275fe2621fd7",
       "8c495365f1a07453"},
      {{.command = "solve", .assume = spd}, {"spd", "tall"}, "ea0a4a04bd2bf90a", "5cace6502dd28f5b"},
      {{.command = "inverse"}, {"random"}, "b17b49a975630ba0", "47cb8c287c05a886"},
      {{.command = "solve"}, {"random", "tall"}, "c6c77ae077d5f33b", "f7bcbf3628ff7517"},
      {{.command = "lu"}, {"random"}, "ae0a191a94aa62cc", "63407ac7d0aa9cdb"},
      {{.command = "gemm"}, {"random", "tall"}, "aa9b4f3cdd335cac", "aa9b4f3cdd335cac"},
      {{.command = "gram"}, {"tall"}, "eec3dac353497fda", "eec3dac353497fda"},
      {{.command = "gram", .math = Math::fp16}, {"tall"}, "0ba3d108041c3ef2", "0ba3d108041c3ef2"},
      {{.command = "eigh"}, {"spd"}, "1b3f9bb9cd92776e", "1b3f9bb9cd92776e"},
      {{.command = "power", .exponent = 2}, {"spd"}, "b6b8c32153010b8c", "b6b8c32153010b8c"},
      {{.command = "qr", .with_vectors = true}, {"tall"}, "bcdeebd61e276cf5", "75fe901a97ee7125"},
      {{.command = "svd"}, {"random"}, "9cdfd064239647dd", "9cdfd064239647dd"},
      {{.command = "svd", .with_vectors = true}, {"tall"}, "bf31cf9bbd71a3cd", "bf31cf9bbd71a3cd"},
      {{.command = "lstsq"}, {"tall", "tall"}, "92e5726fcc8ddd05", "bc133c1617b0e067"},
      {{.command = "pinv"}, {"tall"}, "e5efd442742d4a35", "6aa4c2a8d6d55a10"},
  };
  for (const Case& each : cases) {
    EXPECT_EQ(fingerprints_of(each.job, each.kinds, Revision::reflects_in_blocks), each.reflects_in_blocks);
    EXPECT_EQ(fingerprints_of(each.job, each.kinds, Revision::latest), each.guards_accuracy);
  }
}

TEST(TaskOrder, OfAnEarlierRevisionIsKept) {
  EXPECT_EQ(fingerprints_of({.command = "power", .exponent = 2}, {"spd"}, Revision::first),
            "951ee72f607e22af");
}

TEST(TaskOrder, ACheckpointWithoutARevisionHasTheFirst) {
  const auto revision_in = [](const std::string& text) {
    return parse_snapshot(text).value().order.room.revision;
  };
  std::string text = to_text({.order = {{}, {{1, 1, 1}, {1, 1, 1}}}, .steps = 1});
  EXPECT_EQ(revision_in(text), Revision::latest);
  const std::size_t key = text.find("\"revision\"");
  EXPECT_EQ(revision_in(text.erase(key, text.find(',', key) + 1 - key)), Revision::first);
}

}  // namespace
}  // namespace outcore::test
