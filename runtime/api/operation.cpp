#include "api/operation.hpp"

#include <algorithm>

#include "api/product_operations.hpp"
#include "api/spd_operations.hpp"
#include "api/spectral_operations.hpp"
#include "io/formats.hpp"
#include "support/fail.hpp"
#include "support/file.hpp"

namespace outcore {
namespace {

DType choose_dtype(const Job& job, const Sources& sources) {
  DType dtype = DType::f32;
  for (const auto& source : sources) dtype = promote(dtype, source->info().dtype);
  if (job.alpha.imag() != 0 || job.beta.value_or(0).imag() != 0) dtype = promote(dtype, DType::c64);
  if (job.dtype && is_complex(dtype) && !is_complex(*job.dtype)) {
    fail(ErrorKind::usage, "--dtype {} would drop the imaginary parts of complex data: use c64 or c128",
         name_of(*job.dtype));
  }
  return job.dtype.value_or(dtype);
}

std::unique_ptr<Operation> choose_operation(const Job& job, const Sources& sources, DType dtype) {
  if (job.command == "cholesky") return make_cholesky(job, sources, dtype);
  if (job.command == "inverse") return make_inverse(job, sources, dtype);
  if (job.command == "solve") return make_solve(job, sources, dtype);
  if (job.command == "gemm") return make_gemm(job, sources, dtype);
  if (job.command == "gram") return make_gram(job, sources, dtype);
  if (job.command == "eigh") return make_eigh(job, sources, dtype);
  if (job.command == "power") return make_power(job, sources, dtype);
  if (job.command == "convert") return make_convert(sources, dtype);
  fail(ErrorKind::usage, "there is no command '{}'", job.command);
}

void refuse_shared_files(const std::vector<Result>& results) {
  std::vector<std::filesystem::path> taken;
  for (const Result& result : results) {
    if (!result.destination.file) continue;
    const std::filesystem::path file = file_of(*result.destination.file);
    if (std::any_of(taken.begin(), taken.end(), [&](const auto& other) { return same_file(file, other); }))
      fail(ErrorKind::usage, "two results both name {}: give each its own file", file.string());
    taken.push_back(file);
  }
}

}  // namespace

void Operation::add_input(std::shared_ptr<const Source> source, Reading reading) {
  const Shape shape = source->info().shape;
  workload.dtype = reading.dtype;
  workload.shapes.push_back(shape);
  workload.elements += volume(shape.rows, shape.cols, 1) / (reading.structure == Structure::general ? 1 : 2);
  inputs.push_back(std::make_shared<const Input>(std::move(source), reading));
}

void Operation::prepare(const Allowance& allowance) {
  for (const auto& input : inputs) input->source()->prepare(allowance);
}

TiledMatrix Operation::load(Graph& graph, std::size_t index) const {
  return tiles_of(graph, inputs.at(index));
}

std::vector<TiledMatrix> SingleResultOperation::compute_all(Graph& graph,
                                                            const std::vector<Outlet>& outlets) {
  std::vector<TiledMatrix> matrices;
  matrices.push_back(compute(graph, outlets.front()));
  return matrices;
}

TiledMatrix tiles_of(Graph& graph, std::shared_ptr<const Input> input, std::optional<Index> tile) {
  const Reading reading = input->reading();
  const Shape shape = input->info().shape;
  const Index size = tile.value_or(graph.room().tile);
  return graph.create_with_tiles(shape, reading.dtype, {size, size}, erase(Load{std::move(input), graph.room().task_threads}))
      .as(reading.structure);
}

std::string describe_shape(const SourceInfo& info) {
  return info.is_vector ? fmt::format("a vector of {}", info.shape.rows)
                        : fmt::format("{} x {}", info.shape.rows, info.shape.cols);
}

Index order_of(const Job& job, const SourceInfo& info) {
  if (info.is_vector || info.shape.cols != info.shape.rows) {
    fail(ErrorKind::input, "{} needs a square matrix, and {} is {}", job.command, info.name,
         describe_shape(info));
  }
  return info.shape.rows;
}

std::unique_ptr<Operation> make_operation(const Job& job, const Allowance& allowance) {
  const std::size_t expected = job.command == "solve" || job.command == "gemm" ? 2 : 1;
  if (job.inputs.size() != expected) {
    fail(ErrorKind::usage, "{} takes {} input{}, and got {}", job.command, expected, expected == 1 ? "" : "s",
         job.inputs.size());
  }
  Sources sources;
  const auto open = [&](const Origin& origin) {
    sources.push_back(origin.source ? origin.source : open_source(origin.name, job.files, allowance));
  };
  for (const Origin& origin : job.inputs) open(origin);
  for (const auto& origin : {job.add, job.metric}) {
    if (origin) open(*origin);
  }
  auto operation = choose_operation(job, sources, choose_dtype(job, sources));
  operation->results.front().destination = job.output;
  refuse_shared_files(operation->results);
  return operation;
}

}  // namespace outcore
