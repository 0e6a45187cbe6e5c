#pragma once

#include <optional>

#include "io/formats/lines.hpp"

namespace outcore {

/// A file in which PLINK and GCTA list samples or variants, one on each line: a .fam, a .bim or an .id.
class IdList {
 public:
  /// Returns nothing if there is no such file.
  static std::optional<IdList> open(const std::string& path, const PassContext& pass);

  [[nodiscard]] const std::string& name() const { return text_->name(); }
  [[nodiscard]] Index size() const { return size_; }
  /// A line starts with a sample's family and its own id, or has only the id.
  [[nodiscard]] Labels sample_labels() const;
  /// A line starts with a variant's chromosome and its id.
  [[nodiscard]] Labels variant_labels() const;

 private:
  IdList(const std::string& path, const PassContext& pass);
  [[nodiscard]] LabelReader reader(bool needs_family) const;

  std::shared_ptr<const TextFile> text_;
  LinePlace start_;  // The lines start here, after any header.
  Index size_ = 0;
  bool has_families_ = true;
};

/// Returns the name of the list that belongs to a relationship matrix: a.grm.id for a.grm.bin or a.grm.gz,
/// where `kind` is ".grm".
std::string id_list_beside(const std::string& matrix, std::string_view kind);

}  // namespace outcore
