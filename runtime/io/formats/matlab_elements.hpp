#pragma once

#include <vector>

#include "io/source.hpp"

// The matio library takes the missing end of a compressed variable for zeros, may stop reading before the
// checksum, and unpacks a variable from its start for each piece of it. These functions make up for that in
// files of versions 6 and 7.

namespace outcore {

/// The bytes of one variable.
struct MatElement {
  Range bytes;
  bool is_compressed = false;
};

/// Throws if the file ends within a variable.
std::vector<MatElement> list_mat_elements(const File& file);

/// Returns a MAT-file in scratch that has only this compressed variable, unpacked. Throws unless the variable
/// matches its checksum.
File unpack_mat_element(const File& file, MatElement element, const PassContext& pass);

}  // namespace outcore
