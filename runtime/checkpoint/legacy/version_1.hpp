#pragma once

#include "checkpoint/snapshot.hpp"

namespace outcore {

/// Version 1 stores no decisions, so this has them derived as release f512585 did. It also brings the job's
/// identity into today's form. From `revision` 1 on, a GPU has its own kernel for the chase's reflectors.
void migrate_version_1(Snapshot& snapshot, int revision);

}  // namespace outcore
