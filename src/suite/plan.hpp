#pragma once

#include "infer/usage.hpp"
#include "suite/job.hpp"

namespace workbench::suite {

// Whether the baseline is another kernel, and not only another build of the candidate.
bool is_edit(const Settings& settings);

workload::Usage usage_of(const Program& program);

// The calls that a built job will be tried with. Throws an Error where the arguments or the launch
// do not fit the kernel. Gives none, and the verdict, where it is the cubin that does not fit.
std::vector<workload::Call> plan_job(Job& job, const Settings& settings, bool for_timing);

// The candidate's geometry, but for what the settings or the baseline's own cubin say. With another
// block, a grid that was inferred covers the same threads.
workload::Geometry baseline_geometry(const Job& job, const workload::Geometry& candidate,
                                    const Settings& settings);

}  // namespace workbench::suite
