#pragma once

#include "infer/plan.hpp"
#include "suite/given_calls.hpp"
#include "verify/check.hpp"

namespace workbench::suite {

// Takes the given cases as they are, or infers what they leave open. `multiprocessors` is that of
// the GPU that will time the job, or 0. `rival_sizes` is for a point of a sweep, as in Rivalry.
infer::Plan plan_job(Job& job, std::vector<workload::Case> given, const Settings& settings,
                     u32 multiprocessors, const std::vector<workload::Size>* rival_sizes = nullptr);

// The job's kernels, with that case's launches.
verify::Sides sides_of(const Job& job, const workload::Case& which);

}  // namespace workbench::suite
