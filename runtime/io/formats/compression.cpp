#include "io/formats/compression.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <zlib.h>

#include <array>

#include "io/formats/bytes.hpp"
#include "io/formats/on_demand.hpp"

#define LIBARCHIVE(name) OUTCORE_FUNCTION_IN(libarchive(), name)

namespace outcore {
namespace {

constexpr std::array<std::pair<std::string_view, int>, 4> filters{{{".gz", ARCHIVE_FILTER_GZIP},
                                                                   {".bz2", ARCHIVE_FILTER_BZIP2},
                                                                   {".xz", ARCHIVE_FILTER_XZ},
                                                                   {".zst", ARCHIVE_FILTER_ZSTD}}};

const OnDemandLibrary& libarchive() {
  static const OnDemandLibrary library("liboutcore_archive.so", "libarchive, which text files need,");
  return library;
}

std::string last_error_of(archive* stream) {
  const char* const cause = LIBARCHIVE(archive_error_string)(stream);
  return printable(cause == nullptr ? "unknown error" : cause, 200);
}

}  // namespace

std::string_view compression_suffix(std::string_view name) {
  const std::string lower = lower_case(name);
  for (const auto& [suffix, filter] : filters) {
    if (lower.ends_with(suffix)) return suffix;
  }
  return {};
}

// The bytes pass through zlib first, because libarchive would not test the checksum of a gzip stream.
Decompressor::Decompressor(const File& file)
    : name_(file.label()),
      buffer_(16 * KiB, '\0'),
      gzip_(gzdopen(fcntl(file.descriptor(), F_DUPFD_CLOEXEC, 0), "rb"), gzclose),
      archive_(LIBARCHIVE(archive_read_new)(), LIBARCHIVE(archive_read_free)) {
  if (!gzip_ || !archive_) file.fail_with_errno("read");
  for (const auto support :
       {LIBARCHIVE(archive_read_support_filter_bzip2), LIBARCHIVE(archive_read_support_filter_xz),
        LIBARCHIVE(archive_read_support_filter_zstd), LIBARCHIVE(archive_read_support_format_raw),
        LIBARCHIVE(archive_read_support_format_empty)})
    support(archive_.get());
  const auto read = [](archive* /*stream*/, void* owner, const void** piece) -> la_ssize_t {
    auto& self = *static_cast<Decompressor*>(owner);
    *piece = self.buffer_.data();
    return gzread(self.gzip_.get(), self.buffer_.data(), self.buffer_.size());
  };
  check(LIBARCHIVE(archive_read_open)(archive_.get(), this, nullptr, read, nullptr));
  archive_entry* entry = nullptr;
  const int status = LIBARCHIVE(archive_read_next_header)(archive_.get(), &entry);
  check(status);
  is_empty_ = status == ARCHIVE_EOF;
}

bool Decompressor::is_compressed() const {
  return gzdirect(gzip_.get()) == 0 || LIBARCHIVE(archive_filter_count)(archive_.get()) > 1;
}

Bytes Decompressor::consumed() const { return gzoffset(gzip_.get()); }

std::string_view Decompressor::next() {
  const void* piece = nullptr;
  std::size_t size = 0;
  la_int64_t offset = 0;
  if (!is_empty_) check(LIBARCHIVE(archive_read_data_block)(archive_.get(), &piece, &size, &offset));
  return {static_cast<const char*>(piece), size};
}

void Decompressor::check(int status) const {
  int of_gzip = Z_OK;
  const std::string_view text = gzerror(gzip_.get(), &of_gzip);
  if (of_gzip == Z_OK && status >= ARCHIVE_OK) return;
  // zlib puts the descriptor's number before the cause.
  const std::string cause =
      of_gzip == Z_OK ? last_error_of(archive_.get()) : printable(text.substr(text.find(' ') + 1), 200);
  if (of_gzip == Z_ERRNO) fail(ErrorKind::input, "cannot read {}: {}", name_, cause);
  fail(ErrorKind::input, "{} is truncated or damaged: it does not decompress ({}). Copy or download it again",
       name_, cause);
}

Compressor::Compressor(std::string_view suffix, std::function<void(std::string_view)> emit)
    : emit_(std::move(emit)), archive_(LIBARCHIVE(archive_write_new)(), LIBARCHIVE(archive_write_free)) {
  const auto collect = [](archive* /*stream*/, void* packed, const void* piece, std::size_t size) {
    static_cast<std::string*>(packed)->append(static_cast<const char*>(piece), size);
    return static_cast<la_ssize_t>(size);
  };
  const int filter =
      std::ranges::find(filters, suffix, [](const auto& known) { return known.first; })->second;
  check_and_emit(LIBARCHIVE(archive_write_add_filter)(archive_.get(), filter));
  check_and_emit(LIBARCHIVE(archive_write_set_format_raw)(archive_.get()));
  check_and_emit(LIBARCHIVE(archive_write_set_bytes_in_last_block)(archive_.get(), 1));
  check_and_emit(LIBARCHIVE(archive_write_open)(archive_.get(), &packed_, nullptr, collect, nullptr));
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(LIBARCHIVE(archive_entry_new)(),
                                                                       LIBARCHIVE(archive_entry_free));
  LIBARCHIVE(archive_entry_set_filetype)(entry.get(), AE_IFREG);
  check_and_emit(LIBARCHIVE(archive_write_header)(archive_.get(), entry.get()));
}

void Compressor::write(std::string_view text) {
  if (!text.empty()) check_and_emit(LIBARCHIVE(archive_write_data)(archive_.get(), text.data(), text.size()));
}

void Compressor::finish() { check_and_emit(LIBARCHIVE(archive_write_close)(archive_.get())); }

void Compressor::check_and_emit(Bytes status) {
  if (status < ARCHIVE_WARN) fail(ErrorKind::resources, "cannot compress: {}", last_error_of(archive_.get()));
  emit_(packed_);
  packed_.clear();
}

}  // namespace outcore
