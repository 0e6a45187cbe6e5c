#pragma once

#include "io/formats/text_layout.hpp"
#include "io/formats/text_sample.hpp"

// These functions warn where a text file's layout rests on a guess. None changes how the file is read.

namespace outcore {

/// The first lines of a file, as they are read.
struct SampleReading {
  const std::string& name;
  const FileOptions& options;
  const TextLayout& layout;
  const std::vector<SampleRow>& titles;  ///< These lines of words, a header among them, precede the numbers.
  const SampleRow* header;  ///< This is the last title or a header of numbers, even if it does not fit.
  const std::vector<SampleRow>& rows;
};

/// Warns of each other plausible reading that no option has ruled out.
void warn_of_guesses(const SampleReading& reading, const Notify& warn);

/// Returns the words of one such warning.
std::string describe_doubt(const std::string& name, Index line, std::string_view doubt,
                           std::string_view way_out);

/// The options that make `top` the header. A title that fits as one would otherwise be taken instead.
std::string options_for_header(const SampleRow& top, bool title_fits);

}  // namespace outcore
