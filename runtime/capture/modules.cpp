#include "capture/modules.hpp"

#include <link.h>

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>

namespace workbench::tracer {
namespace {

struct Cubin {
  Bytes bytes;
  CUmodule module = nullptr;  // where that is known
};

// A fatbin or PTX. One that lies in a library's file is not copied.
struct Image {
  ByteSpan in_file;
  Bytes copy;
};

struct Loaded {
  std::mutex mutex;
  std::vector<std::shared_ptr<Cubin>> cubins;
  std::map<const void*, Image> images;
  u64 unloads = 0;
};

// What workbench has been told. A handle may mean something else after any code is unloaded.
struct Told {
  u64 unloads = 0;
  std::map<CUfunction, bool> wanted;
  std::map<std::pair<CUfunction, CUcontext>, Kernel> kernels;
  std::map<CUmodule, u32> modules;
};

thread_local Cubin* latest_cubin = nullptr;

Told& told() {
  Loaded& loaded = lasting<Loaded>();
  const std::scoped_lock lock(loaded.mutex);
  if (lasting<Told>().unloads != loaded.unloads) lasting<Told>() = {loaded.unloads};
  return lasting<Told>();
}

ByteSpan extent_of(const void* image) {
  constexpr u32 wrapper_magic = 0x466243b1, fatbin_magic = 0xba55ed50, elf_magic = 0x464c457f;
  const auto* bytes = static_cast<const u8*>(image);
  const auto read = [&](auto value, u64 at) {
    std::memcpy(&value, bytes + at, sizeof value);
    return value;
  };
  const u32 magic = read(u32{}, 0);
  if (magic == wrapper_magic) return extent_of(read(image, 8));
  if (magic == fatbin_magic) return {bytes, read(u16{}, 6) + read(u64{}, 8)};
  return magic == elf_magic ? ByteSpan() : bytes_of(static_cast<const char*>(image));
}

// dladdr would also search the file's symbols, which in PyTorch takes a millisecond each time.
bool lies_in_loaded_file(const void* place) {
  const auto holds = [](dl_phdr_info* file, std::size_t, void* address) -> int {
    const u64 offset = *static_cast<u64*>(address) - file->dlpi_addr;
    return std::ranges::any_of(std::span(file->dlpi_phdr, file->dlpi_phnum), [&](const auto& part) {
      return part.p_type == PT_LOAD && offset - part.p_vaddr < part.p_memsz;
    });
  };
  auto address = reinterpret_cast<u64>(place);
  return dl_iterate_phdr(holds, &address) != 0;
}

bool is_library_kernel(CUfunction handle) {
  CUmodule module = nullptr;
  return cuFuncGetModule(&module, handle) != CUDA_SUCCESS;
}

std::string name_of(CUfunction handle) {
  const char* name = "";
  check(is_library_kernel(handle) ? cuKernelGetName(&name, reinterpret_cast<CUkernel>(handle))
                                  : cuFuncGetName(&name, handle));
  return name;
}

// Where no call has tied one to the module, it is the only other one that has such a kernel.
Bytes cubin_of(CUmodule module, const std::string& name) {
  const std::string section = ".text." + name + '\0';
  const auto has_kernel = [&](const Cubin& cubin) {
    return memmem(cubin.bytes.data(), cubin.bytes.size(), section.data(), section.size()) !=
           nullptr;
  };
  const Cubin* found = nullptr;
  auto& cubins = lasting<Loaded>().cubins;
  // The handle of a module that went with its library may have been used again.
  const auto latest = std::find_if(cubins.rbegin(), cubins.rend(), [&](const auto& cubin) {
    return cubin->module == module && has_kernel(*cubin);
  });
  if (latest != cubins.rend()) return (*latest)->bytes;
  for (const auto& cubin : cubins) {
    if (cubin->module != nullptr || !has_kernel(*cubin)) continue;
    if (found != nullptr && found->bytes != cubin->bytes) return {};
    found = cubin.get();
  }
  return found != nullptr ? found->bytes : Bytes();
}

u32 current_sm() {
  CUdevice device = 0;
  int major = 0, minor = 0;
  check(cuCtxGetDevice(&device));
  check(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
  check(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device));
  return 10 * major + minor;
}

u32 tell_of_module(CUmodule module, const void* owner, const std::string& name) {
  const u32 sm = current_sm();
  Bytes event;
  {
    Loaded& loaded = lasting<Loaded>();
    const std::scoped_lock lock(loaded.mutex);
    const Bytes cubin = cubin_of(module, name);
    const Image& image = loaded.images[owner];
    const ByteSpan bytes = image.copy.empty() ? image.in_file : image.copy;
    if (cubin.empty() && bytes.empty())
      throw Obstacle{"CUPTI did not say which cubin has their code"};
    event = pack(Event::module, cubin, bytes, sm);
  }
  return tell(event).take<u32>();
}

}  // namespace

void note_cubin(ByteSpan cubin) {
  auto copy = std::make_shared<Cubin>(Cubin{{cubin.begin(), cubin.end()}});
  Loaded& loaded = lasting<Loaded>();
  const std::scoped_lock lock(loaded.mutex);
  latest_cubin = loaded.cubins.emplace_back(std::move(copy)).get();
}

void begin_loading() { latest_cubin = nullptr; }

void end_loading(CUmodule module) {
  const std::scoped_lock lock(lasting<Loaded>().mutex);
  if (latest_cubin != nullptr) std::exchange(latest_cubin, nullptr)->module = module;
}

void note_image(const void* owner, const void* image) {
  const ByteSpan bytes = extent_of(image);
  Image kept =
      lies_in_loaded_file(bytes.data()) ? Image{bytes} : Image{{}, {bytes.begin(), bytes.end()}};
  Loaded& loaded = lasting<Loaded>();
  const std::scoped_lock lock(loaded.mutex);
  loaded.images[owner] = std::move(kept);
}

void forget_code(const void* owner) {
  Loaded& loaded = lasting<Loaded>();
  const std::scoped_lock lock(loaded.mutex);
  loaded.images.erase(owner);
  std::erase_if(loaded.cubins, [&](const auto& cubin) { return cubin->module == owner; });
  ++loaded.unloads;
}

bool is_wanted(CUfunction handle) {
  auto& wanted = told().wanted;
  if (const auto known = wanted.find(handle); known != wanted.end()) return known->second;
  return wanted[handle] = tell(pack(Event::name, name_of(handle))).take<bool>();
}

Kernel identify(CUfunction handle) {
  CUcontext context = nullptr;
  check(cuCtxGetCurrent(&context));
  Told& known = told();
  auto found = known.kernels.find({handle, context});
  if (found == known.kernels.end()) {
    Kernel kernel{handle};
    CUlibrary library = nullptr;
    begin_loading();
    if (is_library_kernel(handle)) {
      check(cuKernelGetLibrary(&library, reinterpret_cast<CUkernel>(handle)));
      check(cuKernelGetFunction(&kernel.function, reinterpret_cast<CUkernel>(handle)));
    }
    check(cuFuncGetModule(&kernel.module, kernel.function));
    end_loading(kernel.module);
    const std::string name = name_of(handle);
    const void* owner = library != nullptr ? static_cast<const void*>(library) : kernel.module;
    if (!known.modules.contains(kernel.module))
      known.modules.emplace(kernel.module, tell_of_module(kernel.module, owner, name));
    kernel.known =
        tell(pack(Event::kernel, known.modules[kernel.module], name)).take<capture::KnownKernel>();
    found = known.kernels.emplace(std::pair(handle, context), std::move(kernel)).first;
  }
  if (!found->second.known.error.empty()) throw Obstacle{found->second.known.error};
  return found->second;
}

}  // namespace workbench::tracer
