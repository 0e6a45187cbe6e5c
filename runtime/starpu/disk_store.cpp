#include "starpu/disk_store.hpp"

namespace outcore {
namespace {

constexpr std::string_view way_out = "Name another folder with --scratch, or raise --host-memory";

File open_scratch(const std::filesystem::path& directory, Bytes size) try {
  File file = File::create_unnamed(directory, fmt::format("the scratch file in {}", directory.string()));
  file.allocate(size);
  return file;
} catch (const Error& error) {
  fail(ErrorKind::resources, "{}. {}", error.what(), way_out);
}

}  // namespace

DiskStore::DiskStore(const std::filesystem::path& directory, Bytes size, Bytes alignment)
    : file_(open_scratch(directory, size)), alignment_(alignment) {
  if (alignment % (4 * KiB) == 0) file_.bypass_cache();
}

void DiskStore::check_room(const std::filesystem::path& directory, Bytes size) {
  std::error_code unknown;
  const auto free = static_cast<Bytes>(std::filesystem::space(directory, unknown).available);
  if (!unknown && free < size) {
    fail(ErrorKind::resources,
         "too little scratch space: this run needs {} ({} bytes) in {}, which has {} free. {}",
         format_bytes(size), size, directory.string(), format_bytes(free), way_out);
  }
}

}  // namespace outcore
