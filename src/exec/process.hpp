#pragma once

#include "exec/command.hpp"
#include "exec/session.hpp"

namespace workbench::exec {

// Is the GPU of one process, until that ends.
void serve_process(Connection& connection, Session& session);

}  // namespace workbench::exec
