#pragma once

#include "emu/instructions/access.hpp"

namespace workbench::emu {

// A copy that reports to the mbarrier at this address in the cluster.
class Transaction {
 public:
  Transaction(const Accessor& issuer, u32 barrier_address);

  // Who does its accesses.
  Accessor accessor(bool is_engine) const;
  void complete(u32 bytes) const;

 private:
  const Accessor& issuer_;
  Place place_;
};

// Before sm_90, code tests and changes an mbarrier with ordinary instructions. Whether this is such
// an access, which cannot race.
bool observe_barrier_object(const Accessor& who, const Place& place, Access::Kind kind);

}  // namespace workbench::emu
