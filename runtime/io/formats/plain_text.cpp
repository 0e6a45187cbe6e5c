#include "io/formats/plain_text.hpp"

#include <iconv.h>
#include <unistd.h>

#include "io/formats/bytes.hpp"
#include "io/formats/compression.hpp"
#include "io/formats/growing_copy.hpp"
#include "io/formats/location.hpp"

namespace outcore {
namespace {

/// `size` counts the bytes of the compressed file, and is 0 for a pipe.
File copy_of(Decompressor& stream, const std::string& name, Bytes size, const PassContext& pass) {
  GrowingCopy copy(name, pass);
  for (std::string_view piece = stream.next(); !piece.empty(); piece = stream.next())
    copy.append(piece, size == 0 ? 0 : static_cast<double>(stream.consumed()) / static_cast<double>(size));
  return std::move(copy).finish();
}

File in_utf8(File file, const std::string& name, const PassContext& pass) {
  const std::string mark = first_bytes_of(file, 2);
  if (mark != "\xff\xfe" && mark != "\xfe\xff") return file;
  iconv_t opened = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(opened) == -1) file.fail_with_errno("convert the UTF-16 of");
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  GrowingCopy copy(name, pass);
  const Bytes size = file.size();
  std::string narrow(32 * KiB, '\0');
  for (Bytes done = 0; done + 1 < size;) {
    std::string wide = read_string(file, done, std::min(16 * KiB, size - done));
    char* from = wide.data();
    char* to = narrow.data();
    std::size_t unread = wide.size();
    std::size_t room = narrow.size();
    iconv(opened, &from, &unread, &to, &room);
    // The conversion stops at half of a character, and the next piece then starts there.
    const bool is_stuck = from == wide.data();
    if (is_stuck) *to++ = '?';
    done += is_stuck ? 2 : from - wide.data();
    copy.append({narrow.data(), to}, static_cast<double>(done) / static_cast<double>(size));
  }
  return std::move(copy).finish();
}

/// A pipe can be read only once, so the process keeps its copy for every input that names it.
File open_standard_input(const PassContext& pass) {
  if (pass.ranks->count() > 1)
    fail(ErrorKind::usage, "several ranks cannot share the standard input: save it to a file, and name that");
  const std::string name = "standard input";
  static const File copy = [&] {
    const File input = duplicate_of(STDIN_FILENO, name);
    Decompressor stream(input);
    return in_utf8(copy_of(stream, name, input.size(), pass), name, pass);
  }();
  copy.check_contents(pass.threads, pass.memory, pass.cancellation);
  return duplicate_of(copy.descriptor(), name);
}

}  // namespace

File open_plain_text(const std::filesystem::path& path, const PassContext& pass) {
  if (path == standard_stream) return open_standard_input(pass);
  File file = File::open_input(path);
  Decompressor stream(file);
  return in_utf8(stream.is_compressed() ? copy_of(stream, path, file.size(), pass) : std::move(file), path,
                 pass);
}

}  // namespace outcore
