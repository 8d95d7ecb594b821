#pragma once

#include "suite/run.hpp"

namespace workbench::suite {

// For ShardRun::sources: the kernels in order, with their sources, calls and references.
std::string hash_of_sources(const std::vector<workload::Manifest>& manifests,
                            const Settings& settings);

// The result of the one run that these, at least one, are the shards of. Throws an Error where one
// is missing, is there twice, or is of another run.
Result merge_shards(std::vector<artifact::ShardRun> shards);

}  // namespace workbench::suite
