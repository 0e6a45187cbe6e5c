#pragma once

namespace outcore {

/// What a file cannot say about itself.
struct FileOptions {};

}  // namespace outcore
