#pragma once

#include "suite/settings.hpp"
#include "sweep/axes.hpp"
#include "workload/overrides.hpp"

// What a varied name stands for.
namespace workbench::sweep {

// What the user has said, before the call's flags are applied to the manifests.
struct Request {
  std::vector<workload::Manifest> manifests;
  workload::Overrides call;
  suite::Settings settings;
};

// The sizes of the first manifest and of --size, for a condition.
std::vector<workload::SizeValues> named_sizes(const Request& request);

// "a macro and a size". Throws an Error for a name that stands for nothing.
std::string describe_role(const std::vector<Axis>& axes, std::size_t index, const Request& given);

// The request for one point.
Request bind(const Request& given, const std::vector<Axis>& axes, const Values& values);

// Whether a kernel's declaration uses one of the source's defines that is no number.
bool has_macro_in_a_head(const toolchain::Source& source);

// Gives a baseline's source those of the point's macros that it uses.
void bind_baseline(toolchain::Source& source, const toolchain::Source& candidate,
                   const std::vector<Axis>& axes);

}  // namespace workbench::sweep
