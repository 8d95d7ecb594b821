#include "emu/module.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "cubin/variables.hpp"
#include "emu/allotment.hpp"
#include "emu/linker.hpp"
#include "sass/hazards.hpp"

namespace workbench::emu {
namespace {

using device::Fault;

constexpr u32 scratch_offset = 64;
// A cubin does not count what recursion and alloca take. The driver leaves at least 1 KB for them.
constexpr u32 spare_stack_bytes = 16 * 1024;
constexpr u32 max_stack_bytes = 512 * 1024;

template <typename T>
void put(Bytes& bytes, u64 at, const T& value) {
  std::memcpy(&bytes[at], &value, sizeof value);
}

void put_constant(Bytes& bank, u32 at, const auto& value) {
  if (at != DriverConstants::absent) put(bank, at, value);
}

// Unoptimised code puts the offset in a register first.
bool reads_constant_by_register(const sass::Listing& listing, u32 offset_in_bank_0) {
  const auto is_read = [&](const sass::Instruction& move, const sass::Instruction& load) {
    return move.opcode == "MOV" && move.operands.back().kind == sass::OperandKind::integer &&
           move.operands.back().value == offset_in_bank_0 && load.opcode == "LDC";
  };
  return std::ranges::adjacent_find(listing, is_read) != listing.end();
}

// ptxas counts the reserved bytes in a kernel's size, and builds its addresses after them, from
// SR_CgaCtaId. Other assemblers start at 0, which the hardware allows.
void lay_out_shared_memory(const cubin::Kernel& kernel, const sass::Listing& listing,
                           Module& module) {
  const bool uses_scratch =
      reads_constant(listing, module.architecture->at.scratch_offset) ||
      reads_constant_by_register(listing, module.architecture->at.scratch_offset);
  if (!module.architecture->reserves_first()) {
    module.static_shared_end = kernel.shared_bytes;
    module.scratch_bytes = uses_scratch ? reserved_shared_bytes : 0;
    return;
  }
  const auto reads_block_rank = [](const sass::Instruction& instruction) {
    return instruction.text.ends_with("SR_CgaCtaId");
  };
  const bool counted = std::ranges::any_of(listing, reads_block_rank) &&
                       (kernel.shared_bytes == 0 || kernel.shared_bytes >= reserved_shared_bytes);
  module.reserved_shared_bytes = counted && !uses_scratch ? reserved_shared_bytes : 0;
  module.static_shared_end = counted ? std::max<u64>(kernel.shared_bytes, reserved_shared_bytes)
                                     : kernel.shared_bytes + reserved_shared_bytes;
}

// The code divides a block's position by multiplying with this, and rounding down.
float reciprocal_of(u32 count) {
  const float nearest = 1.0F / static_cast<float>(count);
  return static_cast<double>(nearest) * count < 1 ? std::nextafter(nearest, 1.0F) : nearest;
}

void put_cluster_constants(Bytes& bank, const Module& module, const device::Launch& launch) {
  const DriverConstants& at = module.architecture->at;
  const std::optional<device::Dim3> given = cluster_shape_of(module, launch);
  const device::Dim3 shape = given.value_or(device::Dim3{}), grid = launch.grid;
  put_constant(bank, at.has_clusters, u32{given.has_value()});
  put_constant(bank, at.cluster_shape, shape);
  put_constant(bank, at.cluster_reciprocals,
               std::array{reciprocal_of(shape.x), reciprocal_of(shape.y), reciprocal_of(shape.z)});
  put_constant(bank, at.cluster_counts,
               device::Dim3{grid.x / shape.x, grid.y / shape.y, grid.z / shape.z});
  put_constant(bank, at.cluster_size, static_cast<u32>(shape.count()));
}

u32 stack_bytes_for(const cubin::Kernel& kernel) {
  const u64 needed = std::max(kernel.stack_bytes, kernel.frame_bytes) + kernel.local_bytes;
  if (needed > max_stack_bytes)
    throw Fault(
        Fault::Kind::refused,
        fmt::format("a thread needs {} bytes of stack; {} is the limit", needed, max_stack_bytes));
  return (needed + 15) / 16 * 16 + spare_stack_bytes;
}

}  // namespace

Module load_module(const cubin::Cubin& cubin, const cubin::Kernel& kernel, GlobalMemory& memory,
                   const Variables* shared) {
  Module module;
  module.architecture = find_architecture(cubin.arch.sm);
  module.stack_bytes = stack_bytes_for(kernel);
  module.fixed_local_bytes = kernel.local_bytes;
  module.is_of_program = shared != nullptr;
  if (shared != nullptr) module.variables = *shared;
  link(cubin, kernel, memory, module);

  module.parameter_base = std::max(kernel.parameter_base, module.architecture->at.parameters);
  const u64 bank_bytes = u64{module.parameter_base} + kernel.parameter_bytes;
  if (bank_bytes > max_bank_bytes)
    throw Fault(Fault::Kind::refused, "the parameters do not fit in constant bank 0");
  module.banks[0].resize(std::max<u64>(module.banks[0].size(), bank_bytes));
  put(module.banks[0], module.architecture->at.constant_window, module.variables.constants);
  if (const auto& shape = kernel.cluster) module.cluster = {(*shape)[0], (*shape)[1], (*shape)[2]};
  return module;
}

bool reads_constant(const sass::Listing& listing, u32 offset_in_bank_0) {
  for (const sass::Instruction& instruction : listing)
    for (const sass::Operand& operand : instruction.operands)
      if (operand.kind == sass::OperandKind::constant && operand.index == 0 &&
          operand.address.offset == offset_in_bank_0)
        return true;
  return false;
}

void fit_to_code(const cubin::Kernel& kernel, const sass::Listing& listing, Module& module,
                 GlobalMemory& memory) {
  const DriverConstants& at = module.architecture->at;
  Bytes& bank = module.banks[0];
  module.allotted_registers = allotted_registers(kernel.regs);
  module.registers =
      std::min(std::max(module.registers, sass::register_limit(listing, kernel)), 255U);
  lay_out_shared_memory(kernel, listing, module);
  module.parameter_copy = allocate_constant(memory, bank.size(), "the kernel's parameters");
  put(bank, at.parameter_window,
      module.parameter_copy + (at.window_starts_at_parameters ? at.parameters : 0));
  if (at.bank_window != DriverConstants::absent) put(bank, at.bank_window, module.parameter_copy);
  module.syncs_grid = reads_constant(listing, at.grid_barrier);
  if (!module.syncs_grid) return;
  const u64 barrier = memory.allocate(8, "the grid's barrier");
  put(bank, at.grid_barrier, std::rotl(barrier, 32));
}

bool is_known_constant(const Module& module, u32 bank, u64 offset, u32 size) {
  if (bank != 0 || offset >= module.parameter_base) return true;
  const DriverConstants& at = module.architecture->at;
  const std::pair<u64, u32> fields[] = {
      {at.block_shape, 12},         {at.grid_shape, 12},       {at.stack_pointer, 4},
      {at.dynamic_shared_size, 4},  {at.whole_shared_size, 4}, {at.reserved_shared_size, 4},
      {at.scratch_offset, 4},       {at.descriptor, 8},        {at.shared_window, 8},
      {at.local_window, 8},         {at.constant_window, 8},   {at.parameter_window, 8},
      {at.grid_barrier, 8},         {at.has_clusters, 4},      {at.cluster_shape, 12},
      {at.cluster_reciprocals, 12}, {at.cluster_counts, 12},   {at.cluster_size, 4},
      {at.bank_window, 8}};
  for (u64 byte = offset; byte < offset + size; byte += 4)
    if (std::ranges::none_of(fields, [&](auto field) { return byte - field.first < field.second; }))
      return false;
  return true;
}

std::optional<device::Dim3> cluster_shape_of(const Module& module, const device::Launch& launch) {
  return module.cluster ? module.cluster : launch.cluster;
}

u64 shared_bytes_needed(const Module& module, u32 dynamic_bytes) {
  return module.static_shared_end + dynamic_bytes +
         (module.architecture->reserves_first() ? 0 : reserved_shared_bytes);
}

u64 shared_end_of(const Module& module, const device::Launch& launch) {
  return module.static_shared_end + launch.shared_bytes + module.scratch_bytes;
}

ConstantBanks banks_for_launch(const Module& module, const device::Launch& launch,
                               GlobalMemory& memory) {
  ConstantBanks banks = module.banks;
  Bytes &bank = banks[0], &users = banks[cubin::user_constant_bank];
  std::copy_n(memory.find(module.variables.constants, users.size()), users.size(), users.begin());
  const DriverConstants& at = module.architecture->at;
  const auto shared_end = static_cast<u32>(shared_end_of(module, launch));
  const u32 scratch = module.scratch_bytes == 0 ? 0 : (shared_end - module.scratch_bytes) / 16 * 16;
  put(bank, at.block_shape, launch.block);
  put(bank, at.grid_shape, launch.grid);
  put(bank, at.stack_pointer, stack_top);
  put(bank, at.local_window, u64{local_window} << 32);
  put(bank, at.dynamic_shared_size, launch.shared_bytes);
  put(bank, at.reserved_shared_size, reserved_shared_bytes);
  put(bank, at.scratch_offset, scratch + scratch_offset);
  put_constant(bank, at.shared_window, u64{shared_window} << 32);
  put_constant(bank, at.whole_shared_size, shared_end);
  put_cluster_constants(bank, module, launch);
  // A program says which launches are cooperative, and grid.sync() traps in any other.
  if (module.is_of_program && !launch.is_cooperative) put(bank, at.grid_barrier, u64{0});
  bank.resize(std::max(bank.size(), module.parameter_base + launch.parameters.size()));
  std::ranges::copy(launch.parameters, bank.begin() + module.parameter_base);
  memory.with_high_word(module.parameter_copy >> 32)->bytes = bank;
  return banks;
}

}  // namespace workbench::emu
