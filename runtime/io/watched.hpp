#pragma once

#include <functional>
#include <memory>

#include "io/source.hpp"

namespace outcore {

using Opener = std::function<std::shared_ptr<const Source>(const PassContext&)>;

/// The source that `open` makes of a file, refused from the moment that the file is written to: tiles are
/// read again and again, and a mix of old and new ones would be no matrix at all. A file that is only
/// renamed, replaced or removed is still read whole. Each prepare() repeats the warnings of `open`, so that
/// every run that uses the source reports them.
std::shared_ptr<const Source> watch(const std::filesystem::path& file, const PassContext& pass,
                                    const Opener& open);

}  // namespace outcore
