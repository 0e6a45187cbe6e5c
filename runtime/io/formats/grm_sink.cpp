#include <cmath>
#include <mutex>

#include "io/formats/entry_points.hpp"
#include "io/formats/id_list.hpp"
#include "io/formats/stored.hpp"
#include "io/formats/text_writer.hpp"
#include "kernels/portable/random_entries.hpp"
#include "kernels/tile/scalar.hpp"

namespace outcore {
namespace {

/// Tells whether a matrix is symmetric from its entries, in any order and without keeping them. The sum of
/// w(i, j) (a(i, j) − a(j, i)) with random weights is about as large as the norm of those differences.
struct SymmetryProbe {
  void add(Index row, Index col, double entry) {
    const double weight = uniform_from(random_state_at(golden_ratio, std::min(row, col), std::max(row, col)));
    if (row != col) asymmetry += (row < col ? weight : -weight) * entry;
    squares += entry * entry;
  }

  [[nodiscard]] bool fails() const {
    return std::abs(asymmetry) > 128 * epsilon_of(DType::f32) * std::sqrt(squares);
  }

  double asymmetry = 0;
  double squares = 0;
};

/// Writes GCTA's float32 triangle, and the list of samples beside it.
class GrmSink final : public Sink {
 public:
  GrmSink(const Location& location, const SinkForm& form)
      : info_(describe_sink(location, "GRM", form, false)),
        ids_path_(id_list_beside(location.file, ".grm")),
        labels_(form.row_labels),
        is_symmetric_(form.structure == Structure::hermitian) {
    info_.bytes = storage_.array.position(0, info_.shape.cols);
  }

  [[nodiscard]] const SourceInfo& info() const override { return info_; }
  [[nodiscard]] bool rounds() const override { return true; }

  void open(const PassContext& pass) override {
    matrix_.emplace(info_.name).file().allocate(info_.bytes);
    if (!labels_) {
      const auto earlier = IdList::open(ids_path_, pass);
      const bool keeps = earlier && earlier->size() == info_.shape.rows;
      pass.warn(fmt::format(
          "the input names no samples, so {} {}", ids_path_,
          keeps ? "stays as it is: check that it lists them in this order" : "numbers them from 1"));
      if (keeps) return;
    }
    write_ids(ids_.emplace(ids_path_).file());
  }

  void read(TileView block) const override { storage_.read(matrix_.value().file(), block); }

  void write(TileView block) const override {
    SymmetryProbe probe;
    std::vector<float> run(block.rows);
    for (Index j = 0; j < block.cols; ++j) {
      const Index col = block.first_col + j;
      const Index stored = std::clamp<Index>(col + 1 - block.first_row, 0, block.rows);
      for (Index i = 0; i < (is_symmetric_ ? stored : block.rows); ++i) {
        const double entry = block.dtype == DType::f32 ? block.at<float>(i, j) : block.at<double>(i, j);
        run[i] = static_cast<float>(entry);
        if (std::isinf(run[i]) && !std::isinf(entry))
          fail(ErrorKind::numerical, "cannot write {}: the entry {} overflows its float32. Write .npy",
               info_.name, entry);
        if (!is_symmetric_ && std::isfinite(entry)) probe.add(block.first_row + i, col, entry);
      }
      storage_.array.write(matrix_.value().file(),
                           TileView::packed(run.data(), DType::f32, {stored, 1}, block.first_row, col));
    }
    const std::lock_guard lock(mutex_);
    probe_.asymmetry += probe.asymmetry;
    probe_.squares += probe.squares;
  }

  void finish(const PassContext& /*pass*/) override {
    if (probe_.fails())
      fail(ErrorKind::usage,
           "cannot write {}: the result is not symmetric, and that format has one triangle. Write .npy",
           info_.name);
  }

  PendingFile* finished_file() override { return &matrix_.value(); }
  PendingFile* companion_file() override { return ids_ ? &*ids_ : nullptr; }

 private:
  /// GCTA and PLINK part the two ids at blanks, and know no quotes.
  void write_ids(const File& file) const {
    TextWriter output(&file);
    const LabelReader next = labels_ ? labels_() : nullptr;
    for (Index row = 1; row <= info_.shape.rows; ++row) {
      const Label label = next ? next() : Label{std::to_string(row)};
      if (label.name.empty() || label.name.find_first_of(" \t") != std::string::npos) {
        fail(ErrorKind::input,
             "cannot write {}: the label of row {} is empty or has a blank, which that list cannot hold",
             ids_path_, row - 1);
      }
      output.write(fmt::format("{}\t{}\n", label.family.empty() ? label.name : label.family, label.name));
    }
    output.finish();
  }

  SourceInfo info_;
  Storage storage_{{.type = StoredType::of(DType::f32), .growth = 1}, Symmetry::symmetric};
  std::string ids_path_;
  Labels labels_;
  bool is_symmetric_;  // A result that is symmetric by construction needs no probe.
  std::optional<PendingFile> matrix_;
  std::optional<PendingFile> ids_;
  mutable std::mutex mutex_;
  mutable SymmetryProbe probe_;
};

}  // namespace

std::shared_ptr<Sink> prepare_grm(const Location& location, const SinkForm& form) {
  if (form.shape.rows != form.shape.cols || form.shape.rows == 0 || is_complex(form.dtype) ||
      form.structure == Structure::triangular) {
    fail(ErrorKind::usage,
         "cannot write {}: that format is for a real symmetric matrix of one row or more, and this result is "
         "none. Write .npy",
         location.name);
  }
  return std::make_shared<GrmSink>(location, form);
}

}  // namespace outcore
