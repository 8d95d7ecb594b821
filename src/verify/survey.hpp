#pragma once

#include "verify/observation.hpp"
#include "verify/program.hpp"

// A close look at a case on the emulator. It is a bonus, so it may not take long.
namespace workbench::verify {

bool is_small(const workload::Case& which);

// Nothing unless the case has one launch whose program has a surveyor.
std::optional<emu::Survey> survey(const workload::Case& which, const Subject& subject,
                                  const workload::Inputs& inputs, emu::SurveyOptions options = {});

// Adds what a survey finds to what was seen. It also tries whether the values of racing loads
// matter.
void look_closely(const workload::Case& which, Subject subject, const workload::Inputs& inputs,
                  Observation& seen);

}  // namespace workbench::verify
