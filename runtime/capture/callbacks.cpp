#include <cupti.h>
#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <map>
#include <mutex>

#include "capture/allocations.hpp"
#include "capture/graphs.hpp"
#include "capture/launches.hpp"

// What CUPTI tells of the process's calls to the driver.
namespace workbench::tracer {
namespace {

// It guards the line to workbench. A thread holds it from before a launch that is recorded until
// after, which keeps other threads' launches back.
struct Line : std::mutex {};

// CUPTI tells of our own calls too.
thread_local bool is_in_callback = false;
thread_local bool is_recording = false, is_counted = false;
// Waiting for the GPU would spoil them.
std::atomic<int> stream_captures = 0;

struct Api {
  const CUpti_CallbackData& data;

  bool is_entering() const { return data.callbackSite == CUPTI_API_ENTER; }
  CUresult result() const { return *static_cast<const CUresult*>(data.functionReturnValue); }
  bool has_succeeded() const { return !is_entering() && result() == CUDA_SUCCESS; }
  // A function's variants start with the same parameters.
  template <typename Parameters>
  const Parameters& as() const {
    return *static_cast<const Parameters*>(data.functionParams);
  }
  bool is_being_captured(CUstream stream) const {
    if (stream_captures == 0) return false;
    if (stream == nullptr && std::string_view(data.functionName).ends_with("_ptsz"))
      stream = CU_STREAM_PER_THREAD;
    auto status = CU_STREAM_CAPTURE_STATUS_NONE;
    return cuStreamIsCapturing(stream, &status) == CUDA_SUCCESS &&
           status != CU_STREAM_CAPTURE_STATUS_NONE;
  }
};

void on_launch(const Api& api, const Call& call, CUstream stream) {
  if (!api.is_entering()) {
    if (!std::exchange(is_recording, false)) return;
    const std::scoped_lock lock(std::adopt_lock, lasting<Line>());
    return finish_launch(api.result());
  }
  if (api.is_being_captured(stream)) return;
  std::unique_lock lock(lasting<Line>());
  if (stream_captures > 0)
    return leave_out(call.function, "they ran while a stream was being captured");
  is_recording = offer_launch(call);
  if (is_recording) lock.release();
}

template <typename Parameters>
Call call_from(const Parameters& p) {
  return {p.f,
          {p.gridDimX, p.gridDimY, p.gridDimZ},
          {p.blockDimX, p.blockDimY, p.blockDimZ},
          p.sharedMemBytes,
          p.kernelParams};
}

void on_plain_launch(const Api& api) {
  const auto& p = api.as<cuLaunchKernel_params>();
  Call call = call_from(p);
  call.extra = p.extra;
  on_launch(api, call, p.hStream);
}

void on_cooperative_launch(const Api& api) {
  const auto& p = api.as<cuLaunchCooperativeKernel_params>();
  Call call = call_from(p);
  call.is_cooperative = true;
  on_launch(api, call, p.hStream);
}

void on_launch_with_attributes(const Api& api) {
  const auto& p = api.as<cuLaunchKernelEx_params>();
  const CUlaunchConfig& c = *p.config;
  Call call{p.f,
            {c.gridDimX, c.gridDimY, c.gridDimZ},
            {c.blockDimX, c.blockDimY, c.blockDimZ},
            c.sharedMemBytes,
            p.kernelParams,
            p.extra};
  for (const CUlaunchAttribute& attribute : std::span(c.attrs, c.numAttrs))
    call.take_attribute(attribute.id, attribute.value);
  on_launch(api, call, c.hStream);
}

void on_graph_launch(const Api& api) {
  const auto& p = api.as<cuGraphLaunch_params>();
  if (!api.is_entering() || api.is_being_captured(p.hStream)) return;
  const std::scoped_lock lock(lasting<Line>());
  offer_graph(p.hGraph, stream_captures == 0);
}

// `place` is empty for a copy that is not one range.
void tell_of_copy(Range place, bool is_upload) {
  const std::scoped_lock lock(lasting<Line>());
  if (!tell(pack(Event::copy, stream_captures > 0 ? Range{} : place, is_upload)).take<bool>())
    stop_copies();
}

void on_copy(const Api& api) {
  if (!api.has_succeeded() || !wants_copies()) return;
  const auto& [target, source, size] = api.as<cuMemcpy_params>();
  const std::string_view name = api.data.functionName;
  const auto is_host = [](u64 address) {
    return residence_of(address).value_or(Residence::host) == Residence::host;
  };
  const bool is_upload =
      name.starts_with("cuMemcpyHtoD") || (!name.starts_with("cuMemcpyDtoH") && is_host(source));
  const bool is_download =
      name.starts_with("cuMemcpyDtoH") || (!name.starts_with("cuMemcpyHtoD") && is_host(target));
  if (is_upload != is_download && size > 0)
    tell_of_copy({is_upload ? target : source, size}, is_upload);
}

void on_pitched_copy(const Api& api) {
  if (api.has_succeeded() && wants_copies()) tell_of_copy({}, false);
}

void on_function(const Api& api, CUfunction* function) {
  CUmodule module = nullptr;
  if (api.is_entering()) begin_loading();
  if (api.has_succeeded() && cuFuncGetModule(&module, *function) == CUDA_SUCCESS)
    end_loading(module);
}

void on_module(const Api& api, CUmodule* module) {
  if (api.is_entering()) begin_loading();
  if (api.has_succeeded()) end_loading(*module);
}

using Handler = std::function<void(const Api&)>;

template <typename Parameters>
Handler after(void (*handle)(const Parameters&)) {
  return [handle](const Api& api) {
    if (api.has_succeeded()) handle(api.as<Parameters>());
  };
}

template <typename Parameters>
Handler after_on_graph(void (*handle)(const Parameters&)) {
  return [inner = after(handle)](const Api& api) {
    const std::scoped_lock lock(lasting<Line>());
    inner(api);
  };
}

// `name` has no suffix for a version or a stream.
Handler memory_handler(std::string_view name) {
  using enum Residence;
  if (name == "cuMemAllocManaged")
    return after<cuMemAlloc_v2_params>([](const auto& p) {
      add_allocation({*p.dptr, p.bytesize}, shared);
    });
  if (name == "cuIpcOpenMemHandle")
    return after<cuIpcOpenMemHandle_v2_params>([](const auto& p) {
      std::size_t size = 0;
      CUdeviceptr start = 0;
      if (cuMemGetAddressRange(&start, &size, *p.pdptr) == CUDA_SUCCESS)
        add_allocation({start, size}, shared);
    });
  if (name == "cuMemAlloc" || name == "cuMemAllocAsync" || name == "cuMemAllocFromPoolAsync")
    return after<cuMemAlloc_v2_params>([](const auto& p) {
      add_allocation({*p.dptr, p.bytesize}, device);
    });
  if (name == "cuMemAllocPitch")
    return after<cuMemAllocPitch_v2_params>([](const auto& p) {
      add_allocation({*p.dptr, *p.pPitch * p.Height}, device);
    });
  if (name == "cuMemHostAlloc" || name == "cuMemAllocHost")
    return after<cuMemAllocHost_v2_params>([](const auto& p) {
      add_allocation({reinterpret_cast<u64>(*p.pp), p.bytesize}, host);
    });
  if (name == "cuMemHostRegister")
    return after<cuMemHostRegister_v2_params>([](const auto& p) {
      add_allocation({reinterpret_cast<u64>(p.p), p.bytesize}, host);
    });
  if (name == "cuMemMap")
    return after<cuMemMap_params>([](const auto& p) { add_allocation({p.ptr, p.size}, mapped); });
  if (name == "cuMemUnmap")
    return after<cuMemUnmap_params>([](const auto& p) { remove_allocations({p.ptr, p.size}); });
  if (name == "cuMemFree" || name == "cuMemFreeAsync" || name == "cuMemFreeHost" ||
      name == "cuMemHostUnregister" || name == "cuIpcCloseMemHandle")
    return [](const Api& api) {
      if (api.is_entering()) remove_allocations({api.as<cuMemFree_v2_params>().dptr, 0});
    };
  for (const std::string_view copy : {"cuMemcpy", "cuMemcpyHtoD", "cuMemcpyDtoH"})
    if (name == copy || name == std::string(copy) + "Async") return on_copy;
  if (name.starts_with("cuMemcpy2D") || name.starts_with("cuMemcpy3D") ||
      name.starts_with("cuMemcpyBatch"))
    return on_pitched_copy;
  return nullptr;
}

Handler code_handler(std::string_view name) {
  if (name == "cuModuleLoad" || name == "cuLibraryGetModule")
    return [](const Api& api) { on_module(api, api.as<cuModuleLoad_params>().module); };
  if (name == "cuModuleLoadData" || name == "cuModuleLoadDataEx" || name == "cuModuleLoadFatBinary")
    return [](const Api& api) {
      const auto& p = api.as<cuModuleLoadData_params>();
      on_module(api, p.module);
      if (api.has_succeeded()) note_image(*p.module, p.image);
    };
  if (name == "cuModuleGetFunction" || name == "cuKernelGetFunction")
    return [](const Api& api) { on_function(api, api.as<cuKernelGetFunction_params>().pFunc); };
  if (name == "cuLibraryLoadData")
    return after<cuLibraryLoadData_params>([](const auto& p) { note_image(*p.library, p.code); });
  if (name == "cuModuleUnload" || name == "cuLibraryUnload")
    return after<cuModuleUnload_params>([](const auto& p) { forget_code(p.hmod); });
  return nullptr;
}

Handler graph_handler(std::string_view name) {
  if (name == "cuGraphLaunch") return on_graph_launch;
  if (name.starts_with("cuGraphInstantiate"))
    return after_on_graph<cuGraphInstantiateWithFlags_params>(
        [](const auto& p) { note_graph(*p.phGraphExec, p.hGraph); });
  if (name == "cuGraphExecUpdate")
    return after_on_graph<cuGraphExecUpdate_v2_params>(
        [](const auto& p) { note_graph(p.hGraphExec, p.hGraph); });
  if (name == "cuGraphExecKernelNodeSetParams")
    return after_on_graph<cuGraphExecKernelNodeSetParams_v2_params>(
        [](const auto& p) { note_kernel_change(p.hGraphExec, p.hNode, p.nodeParams); });
  if (name == "cuGraphExecDestroy")
    return after_on_graph<cuGraphExecDestroy_params>(
        [](const auto& p) { forget_graph(p.hGraphExec); });
  if (name == "cuGraphNodeSetEnabled" ||
      (name.starts_with("cuGraphExec") && name.find("Set") != name.npos))
    return after_on_graph<cuGraphExecDestroy_params>(
        [](const auto& p) { note_unknown_change(p.hGraphExec); });
  if (name.starts_with("cuStreamBeginCapture"))
    return [](const Api& api) {
      const std::scoped_lock lock(lasting<Line>());
      stream_captures += api.is_entering() ? 1 : api.has_succeeded() ? 0 : -1;
    };
  if (name == "cuStreamEndCapture")
    return [](const Api& api) {
      if (!api.is_entering() && stream_captures > 0) --stream_captures;
    };
  return nullptr;
}

Handler plain_handler(std::string_view name) {
  if (name == "cuLaunchKernel") return on_plain_launch;
  if (name == "cuLaunchKernelEx") return on_launch_with_attributes;
  if (name == "cuLaunchCooperativeKernel") return on_cooperative_launch;
  for (const auto find : {memory_handler, code_handler, graph_handler})
    if (Handler handler = find(name)) return handler;
  return nullptr;
}

// A call that changes the GPU's memory does not start while a launch is being recorded, and is
// counted while it is under way.
Handler handler_for(std::string_view name) {
  name = name.substr(0, name.find('_'));
  Handler plain = plain_handler(name);
  const std::array changers = {"cuLaunch", "cuGraphLaunch", "cuMemcpy",
                               "cuMemset", "cuMemFree",     "cuMemUnmap"};
  if (std::ranges::none_of(changers, [&](const char* start) { return name.starts_with(start); }))
    return plain;
  return [plain](const Api& api) {
    if (!api.is_entering() && std::exchange(is_counted, false)) --changes_under_way;
    if (plain) plain(api);
    if (!api.is_entering() || is_recording) return;
    const std::scoped_lock lock(lasting<Line>());
    if (!std::exchange(is_counted, true)) ++changes_under_way;
  };
}

using Handlers = std::map<CUpti_CallbackId, Handler>;

void on_resource(CUpti_CallbackId id, const CUpti_ResourceData& data) {
  if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
    remove_allocations_of(data.context);
    return forget_code(data.context);
  }
  const auto& module = *static_cast<const CUpti_ModuleResourceData*>(data.resourceDescriptor);
  note_cubin({reinterpret_cast<const u8*>(module.pCubin), module.cubinSize});
}

void on_callback(void*, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  if (!is_connected() && !is_recording) return;
  if (domain == CUPTI_CB_DOMAIN_RESOURCE)
    return on_resource(id, *static_cast<const CUpti_ResourceData*>(data));
  if (domain != CUPTI_CB_DOMAIN_DRIVER_API || std::exchange(is_in_callback, true)) return;
  try {
    lasting<Handlers>().at(id)({*static_cast<const CUpti_CallbackData*>(data)});
  } catch (const Obstacle& obstacle) {
    std::fprintf(stderr, "workbench: cannot capture: %s\n", obstacle.reason.c_str());
  }
  is_in_callback = false;
}

// The process's own is best, as two copies of CUPTI do not get along.
void* open_cupti() {
  const char* list = std::getenv(capture::cupti_variable);
  std::vector<std::string> folders = {""};
  for (std::string_view rest = list != nullptr ? list : ""; !rest.empty();) {
    const std::size_t end = std::min(rest.find(':'), rest.size());
    folders.push_back(std::string(rest.substr(0, end)) + "/");
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  for (const int flags : {RTLD_NOLOAD, 0})
    for (const std::string& folder : folders)
      for (const char* name : {"libcupti.so.13", "libcupti.so.12"})
        if (void* library = dlopen((folder + name).c_str(), RTLD_LAZY | flags)) return library;
  throw Obstacle{"libcupti was not found; pip install nvidia-cuda-cupti, or set CUDA_HOME"};
}

void subscribe() {
  void* const cupti = open_cupti();
  const auto subscribe_to =
      reinterpret_cast<decltype(&cuptiSubscribe)>(dlsym(cupti, "cuptiSubscribe"));
  const auto enable =
      reinterpret_cast<decltype(&cuptiEnableCallback)>(dlsym(cupti, "cuptiEnableCallback"));
  const auto callback_name =
      reinterpret_cast<decltype(&cuptiGetCallbackName)>(dlsym(cupti, "cuptiGetCallbackName"));
  CUpti_SubscriberHandle subscriber = nullptr;
  if (const CUptiResult result = subscribe_to(&subscriber, on_callback, nullptr);
      result != CUPTI_SUCCESS)
    throw Obstacle{"CUPTI gave error " + std::to_string(result) +
                   "; no profiler may run at the same time"};
  for (CUpti_CallbackId id = 1; id < CUPTI_DRIVER_TRACE_CBID_SIZE; ++id)
    if (const char* name = nullptr;
        callback_name(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) == CUPTI_SUCCESS && name != nullptr)
      if (Handler handler = handler_for(name)) lasting<Handlers>()[id] = std::move(handler);
  for (const auto& [id, handler] : lasting<Handlers>())
    enable(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
  for (const auto id :
       {CUPTI_CBID_RESOURCE_MODULE_LOADED, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING})
    enable(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, id);
}

}  // namespace
}  // namespace workbench::tracer

// The driver calls this in the library that CUDA_INJECTION64_PATH names, as it starts.
extern "C" int InitializeInjection() {
  using namespace workbench::tracer;
  try {
    if (!connect()) throw Obstacle{"the workbench that started this program cannot be reached"};
    subscribe();
  } catch (const Obstacle& obstacle) {
    std::fprintf(stderr, "workbench: cannot capture: %s\n", obstacle.reason.c_str());
  }
  return 1;
}
