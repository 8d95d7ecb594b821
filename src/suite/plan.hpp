#pragma once

#include "infer/plan.hpp"
#include "suite/job.hpp"
#include "verify/check.hpp"

namespace workbench::suite {

// The cases that the user gave, if any, with the baseline's launches as the settings have them.
// Throws an Error where an argument or a launch does not fit its kernel. Where it is the cubin that
// does not fit its source, the job gets its verdict and loses its candidate.
std::vector<workload::Case> checked_cases(Job& job, const Settings& settings);

// Throws an Error for an argument that was given singly, and that no kernel has.
void check_single_arguments(const std::vector<Job>& jobs);

// Takes the given cases as they are, or infers what they leave open. `multiprocessors` is that of
// the GPU that will time the job, or 0.
infer::Plan plan_job(Job& job, std::vector<workload::Case> given, const Settings& settings,
                     u32 multiprocessors);

// The job's kernels, with that case's launches.
verify::Sides sides_of(const Job& job, const workload::Case& which);

infer::Signature signature_of(const verify::Program& program, const Compilation& compilation);

}  // namespace workbench::suite
