#pragma once

#include <string>

#include "api/doctor.hpp"
#include "api/record.hpp"
#include "io/source.hpp"

// What the commands print on stdout.

namespace outcore::cli {

std::string summarize_run(const Record& report);
std::string summarize_plan(const Record& report);
std::string summarize_source(const SourceInfo& info);
std::string summarize_finding(const Finding& finding);

}  // namespace outcore::cli
