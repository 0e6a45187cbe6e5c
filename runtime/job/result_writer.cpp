#include "job/result_writer.hpp"

#include <algorithm>

#include "io/formats.hpp"
#include "io/row_vector.hpp"
#include "io/store.hpp"
#include "support/fail.hpp"
#include "support/sizes.hpp"

namespace outcore {

ResultWriter::ResultWriter(const ResultForm& form, const Destination& destination, DType computed,
                           bool dry_run, HeldResults& held_results, const PassContext& pass)
    : form_(form), outcome_{form_.spec_for(computed), destination.file} {
  const MatrixSpec& spec = outcome_.spec;

  if (destination.file)
    sinks_.push_back(prepare_sink(*destination.file, spec.shape, spec.is_vector, spec.dtype, form_.is_index));

  const auto add = [&](const std::shared_ptr<Sink>& sink) {
    outcome_.source = sink;
    sinks_.push_back(sink->info().shape == spec.shape ? sink : std::make_shared<RowSink>(sink));
  };
  if (destination.buffer)
    add(dry_run ? std::make_shared<HeldMatrix>("the result", spec) : destination.buffer(spec));
  if (destination.held_as) {
    const auto held = std::make_shared<HeldMatrix>(*destination.held_as, spec);
    held_results.add(held);
    add(held);
  }
  for (const auto& sink : sinks_) {
    writers_.push_back(sink->choose_writers(pass));
    if (writers_.back() != RankScope::first || pass.ranks->is_first()) own_sinks_.push_back(sink);
  }
  can_read_back_ = sinks_.empty() || writers_.front() != RankScope::first || pass.plans_for_one_rank();
}

void ResultWriter::check_room() const {
  if (!outcome_.file || own_sinks_.empty() || own_sinks_.front() != sinks_.front()) return;
  // The size of a file that is made from a copy in scratch is not known before that.
  const SourceInfo& file = sinks_.front()->info();
  if (file.scratch > 0) return;
  std::error_code unknown;
  const auto disk =
      std::filesystem::space(std::filesystem::absolute(file_of(file.name)).parent_path(), unknown);
  if (!unknown && disk.capacity > 0 && static_cast<Bytes>(disk.available) < file.bytes) {
    fail(ErrorKind::resources, "no space for {}: it needs {} ({} bytes), and the disk has {} free", file.name,
         format_bytes(file.bytes), file.bytes, format_bytes(static_cast<Bytes>(disk.available)));
  }
}

bool ResultWriter::overlaps(const SourceInfo& source) const {
  const std::span<const std::byte> a = source.memory;
  return std::any_of(sinks_.begin(), sinks_.end(), [&](const auto& sink) {
    const std::span<const std::byte> b = sink->info().memory;
    return std::less{}(a.data(), b.data() + b.size()) && std::less{}(b.data(), a.data() + a.size());
  });
}

void ResultWriter::store(Graph& graph, Tile tile) const {
  for (std::size_t i = 0; i < sinks_.size(); ++i) {
    const Store store{sinks_[i], form_.structure, form_.as_adjoint, graph.sizing().task_threads, writers_[i]};
    // A copy into memory never waits, so it may have all the cores.
    if (store.sink->info().memory.empty()) {
      graph.submit(store, tile);
    } else {
      graph.submit(OnHost<Store>{store}, tile);
    }
  }
}

Outlet ResultWriter::outlet(Graph& graph, bool last) const {
  const bool writes = !sinks_.empty() && !last;
  const auto deliver = [this, &graph, writes](Tile tile) {
    if (form_.can_overflow) graph.submit(CheckResult{form_.structure, range_, form_.is_by_product}, tile);
    if (writes) {
      store(graph, tile);
    } else if (!form_.can_overflow) {
      // A result is not done while only a GPU has it.
      graph.submit(Touch{}, tile);
    }
  };
  return {.on_final = deliver, .keep = !writes};
}

void ResultWriter::store_all(Graph& graph, const TiledMatrix& matrix) const {
  graph.for_each_tile(matrix, [&](Tile tile) {
    if (tile.i >= tile.j || form_.structure == Structure::general) store(graph, tile);
    graph.discard(tile);
  });
}

TiledMatrix ResultWriter::read_back(Graph& graph) const {
  Reading reading{outcome_.spec.dtype, form_.structure};
  if (form_.as_adjoint && form_.structure == Structure::general) {
    reading.as_adjoint = true;
  } else if (form_.as_adjoint) {
    reading.triangle = Triangle::upper;
  }
  reading.allow_non_finite = !form_.can_overflow || form_.is_by_product;
  return tiles_of(graph, std::make_shared<const Input>(sinks_.front(), reading));
}

}  // namespace outcore
