#pragma once

#include "job/options.hpp"
#include "linalg/common/operation.hpp"

namespace outcore {

/// What a front end offers under one name.
struct Command {
  Declaration declared;
  Options options;  ///< These are the declared options, the main result's and the common ones.
};

/// Returns a command for each operation.
const std::vector<Command>& operations();

/// Throws for an unknown name, with a suggestion.
const Command& find_operation(std::string_view name);

/// Opens the job's inputs, and checks their shapes and its options. If `opened` is given, it keeps them for
/// the next call with that job, which then does not scan or parse them again.
std::unique_ptr<Operation> make_operation(const Job& job, const PassContext& pass,
                                          std::vector<SourcePtr>* opened = nullptr);

}  // namespace outcore
