#include "io/formats/bytes.hpp"
#include "io/formats/entry_points.hpp"
#include "io/formats/id_list.hpp"
#include "io/formats/stored.hpp"
#include "io/genotypes.hpp"

// PLINK's .bed file has three bytes of header and then the codes. Only the .fam and .bim files give its
// shape.

namespace outcore {
namespace {

constexpr std::string_view header = "\x6c\x1b\x01";

void check_header(const File& file) {
  const std::string start = first_bytes_of(file, std::ssize(header));
  if (start == header) return;
  if (header.starts_with(start))
    fail(ErrorKind::input, "{} is truncated: it ends within its header. Copy it again", file.label());
  if (start.starts_with(header.substr(0, 2)) && start.back() == '\0') {
    fail(ErrorKind::input,
         "{} is a .bed file in the old order, by samples. Convert it with `plink2 --bfile PREFIX --make-bed`",
         file.label());
  }
  fail(ErrorKind::input,
       "{} is not a PLINK .bed file: it does not start with the bytes 6c 1b 01. A BED file of genome "
       "intervals "
       "has no genotypes",
       file.label());
}

IdList list_beside(const OpenRequest& opening, const char* extension, std::string_view contents) {
  const std::string path = std::filesystem::path(opening.location.file).replace_extension(extension);
  if (auto list = IdList::open(path, opening.pass)) return std::move(*list);
  fail(ErrorKind::input,
       "cannot read {}: {}, which lists its {}, is missing. Keep the .bed, .bim and .fam files together",
       opening.location.name, path, contents);
}

void check_size(const File& file, const IdList& samples, const IdList& variants) {
  const Bytes stride = ceil_div(samples.size(), 4);
  const Bytes expected = std::ssize(header) + stride * variants.size();
  const Bytes size = file.size();
  if (size == expected) return;
  const Bytes codes = size - std::ssize(header);
  std::string_view cause = size < expected ? "It is truncated, or the files do not belong together"
                                           : "A list is truncated, or the files do not belong together";
  if (stride > 0 && codes % stride == 0 && size > expected) cause = "The .bim file seems to lack lines";
  fail(
      ErrorKind::input,
      "{} has {} bytes, but the {} samples of {} and the {} variants of {} take {}. {}: copy all three again",
      file.label(), size, samples.size(), samples.name(), variants.size(), variants.name(), expected, cause);
}

}  // namespace

SourcePtr open_bed(const OpenRequest& opening) {
  WatchedFile file(opening.location.file);
  check_header(file.file());
  const IdList samples = list_beside(opening, ".fam", "samples");
  const IdList variants = list_beside(opening, ".bim", "variants");
  SourceInfo info =
      describe_array(opening.location.name, "PLINK .bed, samples by variants",
                     {samples.size(), variants.size()}, {StoredType::Kind::unsigned_integer, 1}, false);
  check_size(file.file(), samples, variants);
  info.stored_type = "2-bit genotypes";
  info.bytes = file.file().size() - std::ssize(header);
  info.is_finite = true;
  info.row_labels = samples.sample_labels();
  info.column_labels = variants.variant_labels();
  return std::make_shared<const Genotypes>(std::move(file), std::ssize(header), std::move(info));
}

}  // namespace outcore
