#include "verify/observation.hpp"

namespace workbench::verify {
namespace {

using device::Fault;

Kind kind_of(const Fault& fault) {
  switch (fault.cause) {
    case Fault::Cause::out_of_bounds:
    case Fault::Cause::beyond_shared_memory: return Kind::out_of_bounds;
    case Fault::Cause::use_after_free: return Kind::use_after_free;
    case Fault::Cause::misaligned: return Kind::misaligned;
    case Fault::Cause::uninitialised:
    case Fault::Cause::uninitialised_shared_memory: return Kind::uninitialised;
    case Fault::Cause::race: return Kind::race;
    case Fault::Cause::bad_mask: return Kind::bad_mask;
    case Fault::Cause::scoreboard: return Kind::scoreboard;
    case Fault::Cause::stall: return Kind::stall;
    case Fault::Cause::assertion:
    case Fault::Cause::trap: return Kind::trap;
    case Fault::Cause::deadlock: return Kind::deadlock;
    case Fault::Cause::illegal_instruction:
      if (fault.kind == Fault::Kind::crash) return Kind::illegal_instruction;
      break;
    case Fault::Cause::unknown: break;
  }
  switch (fault.kind) {
    case Fault::Kind::crash: return Kind::crash;
    case Fault::Kind::timeout: return Kind::timeout;
    case Fault::Kind::hazard: return Kind::uninitialised;  // a register that is not the kernel's
    default: return Kind::unsupported;
  }
}

}  // namespace

artifact::Site to_site(const device::Site& site) {
  return {site.instruction, site.offset, site.thread, {}, site.kernel};
}

Failure failure_of(const Fault& fault) {
  Failure failure{kind_of(fault), fault.what()};
  failure.is_from_shared_memory = fault.cause == Fault::Cause::uninitialised_shared_memory;
  failure.is_near_buffer = fault.site && !fault.is_far_from_buffers;
  failure.is_of_stack = fault.is_of_stack;
  if (fault.site) failure.site = to_site(*fault.site);
  if (fault.other) failure.other = to_site(*fault.other);
  return failure;
}

}  // namespace workbench::verify
