#include "driver/context.hpp"

#include "driver/connection.hpp"
#include "driver/memory.hpp"
#include "driver/module.hpp"
#include "driver/stream.hpp"

namespace workbench::driver {
namespace {

// A program can set these and read them back, but the emulator has no use for them.
struct Settings {
  unsigned flags = 0;
  std::array<size_t, CU_LIMIT_PERSISTING_L2_CACHE_SIZE + 1> limits = {1024, 1 << 20, 8 << 20, 2,
                                                                      2048, 64,      0};
  CUfunc_cache cache = CU_FUNC_CACHE_PREFER_NONE;
};

struct Context : Object {
  using Handle = CUcontext;
  bool is_active = false;
  Settings settings;
};

// It has no destructor, so it outlives the thread's other variables.
struct ContextStack {
  std::array<CUcontext, 32> handles{};
  u32 depth = 0;

  CUcontext top() const { return depth == 0 ? nullptr : handles[depth - 1]; }
  void push(CUcontext context) {
    if (depth == handles.size()) lack("over 32 contexts on a thread's stack");
    handles[depth++] = context;
  }
  void pop() { depth -= depth > 0 ? 1 : 0; }
};

thread_local ContextStack contexts;
u32 primary_users = 0, active_contexts = 0;
bool runtime_uses_primary = false;

Context& primary() { return lasting<Context>(); }

void activate(Context& context) {
  if (std::exchange(context.is_active, true)) return;
  ++active_contexts;
  reload_managed_variables();
}

void deactivate(Context& context) {
  context.settings = {};
  if (!std::exchange(context.is_active, false)) return;
  std::vector<Object*> owned = all_objects();
  std::erase_if(owned, [&](const Object* object) { return object->owner != handle_of(context); });
  for (Object* object : owned) delete object;
  if (--active_contexts > 0) return release_memory_of(handle_of(context));
  ask(Request::reset, call_site());
  forget_memory();
  forget_loaded_modules();
}

Context& find_context(CUcontext handle) {
  return find<Context>(handle != nullptr ? handle : current_context(), CUDA_ERROR_INVALID_CONTEXT);
}

Settings& settings() { return find_context(nullptr).settings; }

size_t& limit_of(CUlimit limit) {
  require(static_cast<size_t>(limit) < settings().limits.size(), CUDA_ERROR_UNSUPPORTED_LIMIT);
  return settings().limits[limit];
}

unsigned checked_flags(unsigned flags) {
  require((flags & ~CU_CTX_FLAGS_MASK) == 0);
  return flags;
}

}  // namespace

CUcontext current_context() {
  if (caller().is_runtime) {
    if (contexts.top() == nullptr) contexts.push(handle_of(primary()));
    if (contexts.top() == handle_of(primary())) {
      runtime_uses_primary = true;
      activate(primary());
    }
  }
  require(contexts.top() != nullptr, CUDA_ERROR_INVALID_CONTEXT);
  const auto* context = try_find<Context>(contexts.top());
  require(context != nullptr && context->is_active, CUDA_ERROR_CONTEXT_IS_DESTROYED);
  return contexts.top();
}

}  // namespace workbench::driver

using namespace workbench::driver;

CUresult workbench::runtime::use_primary_context() {
  return with_device([] {
    contexts.pop();
    contexts.push(handle_of(primary()));
    current_context();
  });
}

extern "C" {

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return with_device([&] {
    check_device(device);
    at(context) = handle_of(primary());
    ++primary_users;
    activate(primary());
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return with_device([&] {
    check_device(device);
    require(primary_users > 0, CUDA_ERROR_INVALID_CONTEXT);
    if (--primary_users == 0 && !runtime_uses_primary) deactivate(primary());
  });
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
  return with_device([&] {
    check_device(device);
    runtime_uses_primary = false;
    deactivate(primary());
  });
}

CUresult cuDevicePrimaryCtxSetFlags(CUdevice device, unsigned flags) {
  return with_device([&] {
    check_device(device);
    primary().settings.flags = checked_flags(flags);
  });
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* is_active) {
  return with_device([&] {
    check_device(device);
    at(flags) = primary().settings.flags;
    at(is_active) = primary().is_active ? 1 : 0;
  });
}

CUresult cuCtxCreate(CUcontext* handle, CUctxCreateParams* options, unsigned flags,
                     CUdevice device) {
  return with_device([&] {
    check_device(device);
    checked_flags(flags);
    if (options != nullptr && (options->numExecAffinityParams > 0 || options->cigParams != nullptr))
      lack("execution affinity or graphics");
    auto& context = *new Context;
    context.settings.flags = flags;
    contexts.push(at(handle) = handle_of(context));
    activate(context);
  });
}

CUresult cuCtxDestroy(CUcontext handle) {
  return with_device([&] {
    require(handle != nullptr);
    Context& context = find_context(handle);
    require(&context != &primary(), CUDA_ERROR_INVALID_CONTEXT);
    if (contexts.top() == handle) contexts.pop();
    deactivate(context);
    delete &context;
  });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return with_device([&] {
    require(context != nullptr);
    contexts.push(handle_of(find_context(context)));
  });
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  return with_device([&] {
    require(contexts.top() != nullptr, CUDA_ERROR_INVALID_CONTEXT);
    set_if_wanted(context, contexts.top());
    contexts.pop();
  });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return with_device([&] {
    if (context != nullptr) find_context(context);
    contexts.pop();
    if (context != nullptr) contexts.push(context);
  });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return with_device([&] { at(context) = contexts.top(); });
}

CUresult cuCtxGetDevice_v2(CUdevice* device, CUcontext context) {
  return with_device([&] {
    find_context(context);
    at(device) = 0;
  });
}

CUresult cuCtxGetDevice(CUdevice* device) { return cuCtxGetDevice_v2(device, nullptr); }

CUresult cuCtxSynchronize_v2(CUcontext context) {
  return with_device([&] {
    find_context(context);
    require(workbench::runtime::sticky_error() == CUDA_SUCCESS, workbench::runtime::sticky_error());
    forbid_any_capture();
  });
}

CUresult cuCtxSynchronize() { return cuCtxSynchronize_v2(nullptr); }

CUresult cuCtxGetId(CUcontext context, unsigned long long* id) {
  return with_device([&] { at(id) = find_context(context).id; });
}

CUresult cuCtxGetApiVersion(CUcontext context, unsigned* version) {
  return with_device([&] {
    find_context(context);
    at(version) = 3020;
  });
}

CUresult cuCtxGetFlags(unsigned* flags) {
  return with_context([&] { at(flags) = settings().flags; });
}

CUresult cuCtxSetFlags(unsigned flags) {
  return with_context([&] { settings().flags = checked_flags(flags); });
}

CUresult cuCtxGetLimit(size_t* value, CUlimit limit) {
  return with_context([&] { at(value) = limit_of(limit); });
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
  return with_context([&] { limit_of(limit) = value; });
}

CUresult cuCtxGetCacheConfig(CUfunc_cache* config) {
  return with_context([&] { at(config) = settings().cache; });
}

CUresult cuCtxSetCacheConfig(CUfunc_cache config) {
  return with_context([&] { settings().cache = config; });
}

CUresult cuCtxGetSharedMemConfig(CUsharedconfig* config) {
  return with_context([&] { at(config) = CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE; });
}

CUresult cuCtxSetSharedMemConfig(CUsharedconfig) {
  return with_context([] {});
}

CUresult cuCtxResetPersistingL2Cache() {
  return with_context([] {});
}

CUresult cuCtxGetStreamPriorityRange(int* least, int* greatest) {
  return with_context([&] {
    set_if_wanted(least, least_priority);
    set_if_wanted(greatest, greatest_priority);
  });
}

CUresult cuCtxEnablePeerAccess(CUcontext, unsigned) {
  return with_context([] { fail(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED); });
}

CUresult cuCtxDisablePeerAccess(CUcontext) {
  return with_context([] { fail(CUDA_ERROR_PEER_ACCESS_NOT_ENABLED); });
}

}  // extern "C"
