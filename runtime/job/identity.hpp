#pragma once

#include "checkpoint/snapshot.hpp"
#include "job/registry.hpp"

namespace outcore {

/// Lists all that shapes a job's result, but for the entries of its inputs. An option at its default is left
/// out, so a new option does not outdate a stored identity.
JobIdentity identity_of(const Job& job, const Operation& operation);

/// Throws unless all ranks have the same job, as far as its tasks depend on it. All must call it together.
void check_same_job(const Ranks& ranks, const Job& job, const Operation& operation);

/// Throws unless the ranks' copies of each prepared input have the same entries. All must call it together.
void check_same_inputs(const Operation& operation, const PassContext& pass);

/// "jitter was 1e-06, and is now unset"; empty if they are the same.
std::string first_difference(const JobIdentity& then, const JobIdentity& now);

}  // namespace outcore
