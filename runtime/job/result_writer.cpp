#include "job/result_writer.hpp"

#include <algorithm>

#include "io/formats.hpp"
#include "io/row_vector.hpp"
#include "io/store.hpp"
#include "support/fail.hpp"
#include "support/sizes.hpp"

namespace outcore {

ResultWriter::ResultWriter(const ResultForm& form, const Destination& destination, const RowLabels& rows,
                           DType computed, bool dry_run, HeldResults& held_results, const PassContext& pass)
    : form_(form), is_held_(destination.held_as), outcome_{form_.spec_for(computed), destination.file} {
  MatrixSpec spec = outcome_.spec;
  spec.row_labels = rows.labels;

  if (destination.file) {
    sinks_.push_back(prepare_sink(*destination.file, {spec.shape, spec.is_vector, spec.dtype, form_.is_index,
                                                      form_.structure, rows.labels, rows.are_shown}));
  }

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
  can_read_back_ = sinks_.empty() || (!sinks_.front()->rounds() &&
                                      (writers_.front() != RankScope::first || pass.plans_for_one_rank()));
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

bool ResultWriter::overlaps(const Source& source) const {
  bool found = false;
  source.for_each_store([&](const Source& store) {
    const std::span<const std::byte> a = store.info().memory;
    for (const auto& sink : sinks_) {
      const std::span<const std::byte> b = sink->info().memory;
      found =
          found || (std::less{}(a.data(), b.data() + b.size()) && std::less{}(b.data(), a.data() + a.size()));
    }
  });
  return found;
}

std::optional<int> ResultWriter::gpu() const {
  const auto array = sinks_.size() == 1 ? sinks_.front()->gpu_array() : std::nullopt;
  return array ? std::optional(array->gpu) : std::nullopt;
}

std::optional<SpareTriangle> ResultWriter::spare_triangle() const {
  return gpu() && form_.structure != Structure::general ? SpareTriangle::of(*sinks_.front()) : std::nullopt;
}

StoreOnGpu ResultWriter::store_on_gpu(GpuArray target, const std::shared_ptr<ResultRange>& checked) const {
  return {target,
          form_.structure,
          form_.as_adjoint,
          true,
          checked,
          form_.key == option::output.key,
          outcome_.spec.dtype};
}

void ResultWriter::store(Graph& graph, Tile tile, const std::shared_ptr<ResultRange>& checked) const {
  for (std::size_t i = 0; i < sinks_.size(); ++i) {
    const Store store{sinks_[i], form_.structure, form_.as_adjoint, graph.sizing().task_threads, writers_[i]};
    if (const auto array = sinks_[i]->gpu_array(); array && array->gpu == graph.sizing().gpu.only) {
      graph.submit(store_on_gpu(*array, checked), tile);
    } else if (store.sink->never_waits()) {
      graph.submit(OnHost<Store>{store}, tile);
    } else {
      graph.submit(store, tile);
    }
  }
}

Outlet ResultWriter::outlet(Graph& graph, bool last, bool checks_on_gpu) const {
  const bool writes = !sinks_.empty() && !last;
  const std::optional<int> only = graph.sizing().gpu.only;
  if (checks_on_gpu && only && (sinks_.empty() || gpu() == only) && !form_.is_by_product) {
    const auto deliver = [this, &graph, writes, checked = form_.can_overflow ? range_ : nullptr](Tile tile) {
      if (writes) store(graph, tile, checked);
      if (!writes && checked) graph.submit(store_on_gpu({}, checked), tile);
    };
    return {.on_final = deliver, .keep = !writes};
  }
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

// The tiles go to the lower triangle first. Only once all have left their berths can the upper one be
// written.
void ResultWriter::store_around_annex(Graph& graph, const TiledMatrix& matrix) const {
  graph.for_each_tile(matrix, [&](Tile tile) {
    graph.submit(StoreOnGpu{sinks_.front()->gpu_array().value(), form_.structure, false, false}, tile);
    graph.discard(tile);
  });
  graph.wait();
  graph.lend({});
  const Reading lower{outcome_.spec.dtype, form_.structure, Triangle::lower};
  store_all(graph, tiles_of(graph, std::make_shared<const Input>(sinks_.front(), lower)));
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
