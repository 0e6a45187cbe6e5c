#include "api/file_option_rows.hpp"

namespace outcore {

std::vector<Option> file_options() { return {}; }

}  // namespace outcore
