#pragma once

#include <vector>

#include "ptx/data_flow.hpp"

namespace workbench::infer {

using Nodes = std::vector<ptx::NodeId>;

// Some bytes of a parameter that the kernel treats as one value.
struct Field {
  u32 parameter = 0, offset = 0, size = 0;
  Nodes values;  // where they enter the data flow
};

bool is_aggregate(const ptx::Declaration& parameter);

// One for each plain parameter, and one for each member of a struct that is used; in order.
std::vector<Field> find_fields(const ptx::DataFlow& flow, const ptx::Function& kernel);

// The nodes that hold the field's value and can hold no other, though at another width.
ptx::NodeSet copies_of(const ptx::DataFlow& flow, const Field& field);

}  // namespace workbench::infer
