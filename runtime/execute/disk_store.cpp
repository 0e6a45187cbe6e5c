#include "execute/disk_store.hpp"

#include "support/checksum.hpp"
#include "support/pages.hpp"

namespace outcore {
namespace {

constexpr std::string_view way_out =
    "Name another folder with " OPTION("scratch") ", or raise " OPTION("host_memory");

File open_scratch(const std::filesystem::path& directory, Bytes size) try {
  File file = File::create_unnamed(directory, fmt::format("the scratch file in {}", directory.string()));
  if (size > 0) file.allocate(size);
  return file;
} catch (const Error& error) {
  fail(ErrorKind::resources, "{}. {}", error.what(), way_out);
}

}  // namespace

DiskStore::DiskStore(const std::filesystem::path& directory, Bytes size, Bytes alignment)
    : file_(open_scratch(directory, size)), alignment_(alignment) {
  if (alignment % (4 * KiB) == 0) file_.bypass_cache();
}

void DiskStore::write(Bytes offset, const std::byte* source, Bytes bytes) const {
  const std::uint64_t sum = checksum(std::span(source, bytes));
  file_.write(offset, source, padded(bytes));
  const std::lock_guard lock(mutex_);
  checksums_[offset] = sum;
}

void DiskStore::read(Bytes offset, std::byte* target, Bytes bytes) const {
  file_.read(offset, target, padded(bytes));
  check(offset, checksum(std::span(target, bytes)));
}

void DiskStore::read_out(Bytes offset, Bytes bytes, const TakePiece& take) const {
  const auto staging = map_pages(staging_limit);
  std::uint64_t sum = 0;
  for (Bytes done = 0; done < bytes; done += staging_limit) {
    const std::span piece(staging.get(), std::min(staging_limit, bytes - done));
    file_.read(offset + done, piece.data(), padded(std::ssize(piece)));
    sum += checksum(piece, done);
    take(piece, done);
  }
  check(offset, sum);
}

void DiskStore::check(Bytes offset, std::uint64_t found) const {
  const std::lock_guard lock(mutex_);
  if (checksums_.at(offset) == found) return;
  fail(ErrorKind::resources,
       "a tile came back from {} with a wrong checksum, at byte {}: the disk or the RAM is faulty. Name "
       "another folder with " OPTION("scratch"),
       file_.label(), offset);
}

void DiskStore::check_room(const std::filesystem::path& directory, Bytes size, std::string_view qualifier) {
  std::error_code unknown;
  const auto free = static_cast<Bytes>(std::filesystem::space(directory, unknown).available);
  if (!unknown && free < size) {
    fail(ErrorKind::resources,
         "too little scratch space: this run needs {}{} ({} bytes) in {}, which has {} free. {}", qualifier,
         format_bytes(size), size, directory.string(), format_bytes(free), way_out);
  }
}

}  // namespace outcore
