#pragma once

#include "infer/signature.hpp"
#include "suite/job.hpp"

// Holds what the user has said of a call to the kernels that were built.
namespace workbench::suite {

// The cases that the user gave, if any, with the baseline's launches as the settings have them.
// Throws an Error where an argument or a launch does not fit its kernel. Where it is the cubin that
// does not fit its source, the job gets its verdict and loses its candidate.
std::vector<workload::Case> checked_cases(Job& job, const Settings& settings);

// Throws an Error for an argument that was given singly, and that no kernel has.
void check_single_arguments(const std::vector<Job>& jobs);

// The candidate's, but for what the settings or the baseline's own cubin say.
workload::GeometryChoice geometry_of_baseline(const Job& job, workload::GeometryChoice geometry,
                                              const Settings& settings,
                                              const std::vector<workload::Size>& sizes);

// The kernel that a launch names, which is `own` unless the workload has several.
verify::Program program_of(const workload::Launch& launch, const verify::Program& own,
                           const Compilation& compilation);

infer::Signature signature_of(const verify::Program& program, const Compilation& compilation);

}  // namespace workbench::suite
