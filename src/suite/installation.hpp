#pragma once

#include "toolchain/survey.hpp"

namespace workbench::suite {

// The toolchains, the parts of the stack, nvdisasm and the devices: found or not, and where.
std::vector<toolchain::Finding> survey_installation();

}  // namespace workbench::suite
