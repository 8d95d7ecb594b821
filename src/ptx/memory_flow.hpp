#pragma once

#include "ptx/data_flow.hpp"

namespace workbench::ptx {

// The last step of `find_data_flow`. Traces each address to its variable, and joins the stores to
// the loads in parameter, local and shared memory. A load can itself yield an address, so the two
// go on together until nothing changes. Before it, an access's `offset` is that in its operand.
void connect_memory(DataFlow& flow);

}  // namespace workbench::ptx
