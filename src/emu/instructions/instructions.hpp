#pragma once

#include "emu/step_decoder.hpp"

// The decoders of the instructions that are not arithmetic. Each lies beside its action.
namespace workbench::emu {

// branches.cpp
void decode_branch(StepDecoder& decoder);
void decode_indirect_branch(StepDecoder& decoder);
void decode_call(StepDecoder& decoder);
void decode_return(StepDecoder& decoder);
void decode_code_address(StepDecoder& decoder);
void decode_exit(StepDecoder& decoder);
void decode_trap(StepDecoder& decoder);
void decode_yield(StepDecoder& decoder);

// system_calls.cpp
// Completes a call whose source 0 may be the address of one of the driver's functions.
void expect_system_call(StepDecoder& decoder);
void call_system(const Step& step, Warp& warp);

// synchronisation.cpp
void decode_convergence_start(StepDecoder& decoder);
void decode_convergence_wait(StepDecoder& decoder);
void decode_convergence_break(StepDecoder& decoder);
void decode_convergence_move(StepDecoder& decoder);
void decode_warp_sync(StepDecoder& decoder);
void decode_end_collective(StepDecoder& decoder);
void decode_barrier(StepDecoder& decoder);
void decode_barrier_result(StepDecoder& decoder);
void decode_fence(StepDecoder& decoder);
void decode_proxy_fence(StepDecoder& decoder);
void decode_cache_control(StepDecoder& decoder);
void decode_prefetch(StepDecoder& decoder);
void decode_cluster_arrival(StepDecoder& decoder);
void decode_cluster_wait(StepDecoder& decoder);
void decode_register_request(StepDecoder& decoder);
void decode_no_operation(StepDecoder& decoder);
void decode_nothing(StepDecoder& decoder);

// barrier_objects.cpp
void decode_barrier_object(StepDecoder& decoder);
void decode_plain_arrival(StepDecoder& decoder);
void decode_copy_arrival(StepDecoder& decoder);

// collectives.cpp
void decode_shuffle(StepDecoder& decoder);
void decode_vote(StepDecoder& decoder);
void decode_match(StepDecoder& decoder);
void decode_reduce(StepDecoder& decoder);
void decode_elect(StepDecoder& decoder);
void decode_to_uniform(StepDecoder& decoder);

// special_registers.cpp
void decode_special_register(StepDecoder& decoder);
void decode_spare_move(StepDecoder& decoder);

// loads_and_stores.cpp
void decode_load(StepDecoder& decoder);
void decode_store(StepDecoder& decoder);
void decode_space_query(StepDecoder& decoder);
void decode_matrix_load(StepDecoder& decoder);
void decode_matrix_store(StepDecoder& decoder);

// constants.cpp
void decode_constant_load(StepDecoder& decoder);
// Completes a step that only copies source 0, once that and its result are bound.
void decode_as_copy(StepDecoder& decoder, u8 words);

// atomics.cpp
void decode_atomic(StepDecoder& decoder);

// async_copies.cpp
void decode_async_copy(StepDecoder& decoder);
void decode_async_commit(StepDecoder& decoder);
void decode_bulk_commit(StepDecoder& decoder);
void decode_dependency_wait(StepDecoder& decoder);

// bulk_copies.cpp
void decode_bulk_copy(StepDecoder& decoder);
void decode_remote_store(StepDecoder& decoder);

// tensor_copies.cpp
void decode_tensor_copy(StepDecoder& decoder);

// warpgroup_products.cpp
void decode_warpgroup_product(StepDecoder& decoder);
void decode_warpgroup_wait(StepDecoder& decoder);

}  // namespace workbench::emu
