#include "io/formats/id_list.hpp"

#include "io/formats/bytes.hpp"
#include "io/formats/cells.hpp"

namespace outcore {

std::optional<IdList> IdList::open(const std::string& path, const PassContext& pass) {
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) return std::nullopt;
  return IdList(path, pass);
}

IdList::IdList(const std::string& path, const PassContext& pass)
    : text_(std::make_shared<const TextFile>(path, pass, false)) {
  for (LineReader lines(*text_, {}, text_->size()); lines.next();) {
    if (size_ == 0 && (lines.line().starts_with("#FID") || lines.line().starts_with("#IID"))) {
      start_ = lines.next_place();
      has_families_ = lines.line().starts_with("#FID");
    } else if (!text_->is_ignored(lines.line())) {
      ++size_;
    }
  }
}

LabelReader IdList::reader(bool needs_family) const {
  text_->check_unchanged();
  return [list = *this, needs_family, lines = std::make_shared<LineReader>(*text_, start_, text_->size())] {
    do {
      if (!lines->next()) fail(ErrorKind::input, "{} changed while it was being read", list.name());
    } while (list.text_->is_ignored(lines->line()));
    Cells cells(lines->line(), {});
    const std::string first(cells.take().text);
    // PLINK 2 puts a sample without a family in family 0.
    if (cells.done() || !list.has_families_) return Label{first, "0"};
    return Label{std::string(cells.take().text), first, needs_family};
  };
}

Labels IdList::sample_labels() const {
  return [list = *this] {
    std::vector<std::size_t> hashes(list.size_);
    const LabelReader next = list.reader(false);
    for (std::size_t& hash : hashes) hash = std::hash<std::string>{}(next().name);
    std::ranges::sort(hashes);
    return list.reader(std::ranges::adjacent_find(hashes) != hashes.end());
  };
}

Labels IdList::variant_labels() const {
  return [list = *this] { return list.reader(false); };
}

std::string id_list_beside(const std::string& matrix, std::string_view kind) {
  return fmt::format("{}{}.id", matrix.substr(0, lower_case(matrix).rfind(kind)), kind);
}

}  // namespace outcore
