#pragma once

#include "cubin/cubin.hpp"

namespace workbench::cubin {

inline constexpr u32 user_constant_bank = 3;

// A __device__, __managed__ or __constant__ variable.
struct Variable {
  std::string_view name;
  u32 symbol = 0;
  u64 size = 0;
  std::optional<u64> constant_offset;  // in the users' constant bank
  bool is_managed = false;
  bool holds_address = false;  // that the loader fills in
  ByteSpan initial;            // empty for zeros
};

std::vector<Variable> list_variables(const Cubin& cubin);

}  // namespace workbench::cubin
