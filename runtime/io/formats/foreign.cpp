#include "io/formats/foreign.hpp"

#include <array>

#include "io/formats/bytes.hpp"
#include "io/formats/compression.hpp"

namespace outcore {
namespace {

using Text = std::string_view;

/// The command gets the file's name as its last word, so that no name can change what it does.
struct Foreign {
  Text extensions;  ///< Each ends with a space.
  Text format;
  Text command;
  Text remark{};
};

constexpr Text reads_from_python = " From Python, Outcore reads that path as it is.";

// A table's first column of text becomes the row labels. The cell above those labels stays empty, so that
// column names such as 0 and 1 are not read as a row.
#define TABLE_TO_CSV(reader)                                         \
  "python -c 'import sys, pandas; t = pandas." reader                \
  "(sys.argv[1]); "                                                  \
  R"(ids = list(t.select_dtypes(exclude=["number", "bool"]))[:1]; )" \
  R"((t.set_index(ids) if ids else t).rename_axis(None).to_csv(sys.argv[1] + ".csv")')"

constexpr auto formats = std::to_array<Foreign>({
    {".rds ", "an object that R has saved (RDS)",
     R"(Rscript -e 'f <- commandArgs(TRUE); write.csv(as.matrix(readRDS(f)), paste0(f, ".csv"))')"},
    {".rdata .rda ", "a workspace that R has saved (RData)",
     R"(Rscript -e 'f <- commandArgs(TRUE); write.csv(as.matrix(get(load(f)[1])), paste0(f, ".csv"))')"},
    {".parquet .pq ", "a Parquet table", TABLE_TO_CSV("read_parquet")},
    {".feather .arrow ", "an Arrow table", TABLE_TO_CSV("read_feather")},
    {".xlsx .xls .ods ", "a spreadsheet's workbook", "soffice --headless --convert-to csv"},
    {".pt .pth ", "a PyTorch file",
     R"(python -c 'import sys, torch, safetensors.torch as s; )"
     R"(flat = lambda t, *keys: sum((flat(v, *keys, str(k)) for k, v in t.items()), []) if isinstance(t, dict) )"
     R"(else [(".".join(keys) or "matrix", t.contiguous().clone())] if torch.is_tensor(t) else []; )"
     R"(s.save_file(dict(flat(torch.load(sys.argv[1], "cpu", weights_only=True))), sys.argv[1] + ".safetensors")')",
     reads_from_python},
    {".zarr .zarr/ ", "a Zarr store",
     R"(python -c 'import sys, outcore; outcore.convert(sys.argv[1], out=sys.argv[1].rstrip("/") + ".npy")')",
     reads_from_python},
    {".pkl .pickle ", "a Python pickle",
     "python -c 'import sys, numpy; numpy.save(sys.argv[1], numpy.load(sys.argv[1], allow_pickle=True))'",
     " Loading a pickle can run any code, so do that only with a file that you trust."},
    {".vcf .vcf.gz .vcf.zst ", "a VCF file of genotypes", "plink2 --make-bed --out converted --vcf"},
    {".bcf ", "a BCF file of genotypes", "plink2 --make-bed --out converted --bcf"},
    {".pgen ", "a PLINK 2 file of genotypes",
     R"(sh -c 'plink2 --make-bed --out converted --pfile "${0%.*}"')"},
    {".bgen ", "a BGEN file of genotypes",
     R"(sh -c 'plink2 --make-bed --out converted --bgen "$0" ref-first')"},
    {".tar .tgz .tar.gz .tar.bz2 .tar.xz .tar.zst ", "a tar archive", "tar -xf"},
    {".zip ", "a ZIP archive", "unzip"},
});

bool has_one_of(Text extensions, Text name) {
  for (std::size_t end = extensions.find(' '); end != Text::npos; end = extensions.find(' ')) {
    if (name.ends_with(extensions.substr(0, end))) return true;
    extensions.remove_prefix(end + 1);
  }
  return false;
}

/// Returns a word that a shell passes on unchanged, and that no command takes for an option.
std::string shell_word(const std::string& file) {
  std::string word = file.starts_with('-') ? "'./" : "'";
  for (const char c : file) word += c == '\'' ? R"('\'')" : std::string(1, c);
  return word + '\'';
}

[[noreturn]] void refuse(const std::string& file, const Foreign& foreign) {
  fail(ErrorKind::input, "cannot read {}: it is {}.{} This command converts it: {} {}", file, foreign.format,
       foreign.remark, foreign.command, shell_word(file));
}

}  // namespace

void refuse_foreign_format(const std::string& file) {
  const std::string name = lower_case(file);
  for (const Foreign& foreign : formats) {
    if (has_one_of(foreign.extensions, name)) refuse(file, foreign);
  }
  if (has_one_of(".nc .cdf ", name) && first_bytes_of(File::open_input(file), 3) == "CDF")
    refuse(file,
           {"", "netCDF of the classic kind, which is not HDF5", R"(sh -c 'nccopy -k nc4 "$0" "$0.nc4"')"});
}

void refuse_compressed_binary(const std::string& file) {
  const Text suffix = compression_suffix(file);
  const Text tool = suffix == ".gz"
                        ? "gzip -dk"
                        : (suffix == ".bz2" ? "bzip2 -dk" : (suffix == ".xz" ? "xz -dk" : "zstd -d"));
  refuse(file, {"", "a binary format that has been compressed, and only text is read that way", tool});
}

}  // namespace outcore
