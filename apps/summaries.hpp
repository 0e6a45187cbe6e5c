#pragma once

#include <string>

#include "io/source.hpp"
#include "job/doctor.hpp"
#include "job/record.hpp"

// These functions give the texts that the commands print on stdout.

namespace outcore::cli {

std::string summarize_run(const RunRecord& record);
std::string summarize_plan(const RunRecord& record);
std::string summarize_source(const SourceInfo& info);
std::string summarize_finding(const Finding& finding);

}  // namespace outcore::cli
