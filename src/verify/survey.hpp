#pragma once

#include "verify/program.hpp"

// A close look at a case on the emulator. It is a bonus, so it may not take long.
namespace workbench::verify {

bool is_small(const workload::Case& which);

// Nothing unless the case has one launch whose program has a surveyor.
std::optional<emu::Survey> survey(const workload::Case& which, const Subject& subject,
                                  const workload::Inputs& inputs, emu::SurveyOptions options = {});

}  // namespace workbench::verify
