#include "io/formats.hpp"

#include <algorithm>
#include <cctype>

#include "io/generated.hpp"
#include "io/npy.hpp"
#include "support/fail.hpp"

namespace outcore {
namespace {

std::string lower_case_extension(const std::filesystem::path& path) {
  std::string extension = path.extension();
  std::transform(extension.begin(), extension.end(), extension.begin(),
                 [](unsigned char c) { return std::tolower(c); });
  return extension;
}

}  // namespace

std::filesystem::path file_of(const std::string& name) { return name; }

std::shared_ptr<const Source> open_source(const std::string& name, const FileOptions& /*options*/,
                                          const Allowance& /*allowance*/) {
  if (name.starts_with("gen:")) return open_generated(name);
  if (std::error_code error;
      lower_case_extension(name) != ".npy" && std::filesystem::is_regular_file(name, error)) {
    fail(ErrorKind::input,
         "cannot read {}: its extension names no known format. Inputs are .npy files or gen:KIND:N", name);
  }
  return open_npy(name);
}

std::shared_ptr<Sink> prepare_sink(const std::filesystem::path& path, Shape shape, bool is_vector,
                                   DType dtype) {
  if (lower_case_extension(path) != ".npy") {
    fail(ErrorKind::usage, "cannot write {}: its extension names no known format. End the name with .npy",
         path.string());
  }
  return prepare_npy(path, shape, is_vector, dtype);
}

}  // namespace outcore
