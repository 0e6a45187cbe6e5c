#pragma once

#include <memory>

#include "io/source.hpp"

namespace outcore {

/// A vector, which sources and sinks have as a column, taken as one row. `Base` is Source or Sink.
template <class Base, class Column = Base>
class AsRow : public Base {
 public:
  explicit AsRow(std::shared_ptr<Column> vector) : column(std::move(vector)), info_(column->info()) {
    info_.shape = {1, info_.shape.rows};
    info_.row_major = true;
  }

  [[nodiscard]] const SourceInfo& info() const override { return info_; }
  void prepare(const PassContext& pass) const override { column->prepare(pass); }
  void check_copy(const PassContext& pass) const override { column->check_copy(pass); }
  void read(TileView block) const override { column->read(block); }
  [[nodiscard]] std::optional<GpuArray> gpu_array() const override {
    const auto array = column->gpu_array();
    return array ? std::optional(array->transposed()) : std::nullopt;
  }
  void for_each_store(const std::function<void(const Source&)>& visit) const override {
    column->for_each_store(visit);
  }

 protected:
  std::shared_ptr<Column> column;

 private:
  SourceInfo info_;
};

using RowSource = AsRow<Source, const Source>;

class RowSink final : public AsRow<Sink> {
 public:
  using AsRow::AsRow;

  RankScope choose_writers(const PassContext& pass) override { return column->choose_writers(pass); }
  void open(const PassContext& pass) override { column->open(pass); }
  void write(TileView block) const override { column->write(block); }
  void finish(const PassContext& pass) override { column->finish(pass); }
  PendingFile* finished_file() override { return column->finished_file(); }
};

}  // namespace outcore
