#include "driver/module.hpp"

#include <elf.h>

#include <cstdio>

#include "driver/context.hpp"
#include "driver/memory.hpp"

namespace workbench::driver {
namespace {

constexpr int invalid_symbol = 13, invalid_device_function = 98;  // the runtime's errors

// What nvcc has registered, by its address on the host.
struct Registry {
  struct Symbol {
    Module* module;
    const char* name;
  };
  std::vector<Module*> modules;
  std::map<const void*, Kernel*> kernels;
  std::map<const void*, Symbol> variables;
};

// There is no linker: the one input is given back as it is, and compiled when it is loaded.
struct Link : Object {
  using Handle = CUlinkState;
  Bytes image;
};

Registry& registry() { return lasting<Registry>(); }

template <typename T>
T read(const u8* place) {
  T value;
  std::memcpy(&value, place, sizeof value);
  return value;
}

u64 elf_size(const u8* start) {
  const auto header = read<Elf64_Ehdr>(start);
  u64 size = std::max(header.e_shoff + header.e_shnum * header.e_shentsize,
                      header.e_phoff + header.e_phnum * header.e_phentsize);
  for (u32 i = 0; i < header.e_shnum; ++i) {
    const auto section = read<Elf64_Shdr>(start + header.e_shoff + i * header.e_shentsize);
    // Some of NVIDIA's own types of section have a size but no content, like SHT_NOBITS.
    if (section.sh_type == SHT_PROGBITS) size = std::max(size, section.sh_offset + section.sh_size);
  }
  return size;
}

// CUDA takes an image by its address alone, so its size must come from its content.
ByteSpan image_at(const void* pointer) {
  require(pointer != nullptr);
  const auto* start = static_cast<const u8*>(pointer);
  const auto* text = static_cast<const char*>(pointer);
  const auto has_magic = [&](const char* magic) { return std::strncmp(text, magic, 4) == 0; };
  if (has_magic("\xb1\x43\x62\x46"))  // nvcc's wrapper of a fatbin
    return image_at(read<const void*>(start + 8));
  if (has_magic("\x50\xed\x55\xba")) return {start, read<u16>(start + 6) + read<u64>(start + 8)};
  return {start, has_magic(ELFMAG) ? elf_size(start) : std::strlen(text)};
}

Bytes copy_image(const void* pointer) {
  const ByteSpan image = image_at(pointer);
  return {image.begin(), image.end()};
}

Bytes read_file(const char* path) {
  require(path != nullptr);
  const auto close = [](FILE* file) { std::fclose(file); };
  const std::unique_ptr<FILE, decltype(close)> file(std::fopen(path, "rbe"));
  require(file != nullptr, CUDA_ERROR_FILE_NOT_FOUND);
  Bytes bytes;
  std::array<u8, 4096> piece;
  while (const size_t count = std::fread(piece.data(), 1, piece.size(), file.get()))
    bytes.insert(bytes.end(), piece.begin(), piece.begin() + count);
  return bytes;
}

// Logs stay empty. The options that pass unread tune the code without changing what it computes.
void apply_jit_options(unsigned count, const CUjit_option* options, void** values) {
  require(count == 0 || (options != nullptr && values != nullptr));
  const auto value_of = [&](CUjit_option option) -> void* {
    for (unsigned i = 0; i < count; ++i)
      if (options[i] == option) return values[i];
    return nullptr;
  };
  for (const auto& [log, size] :
       {std::pair(CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES),
        std::pair(CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)})
    if (value_of(size) != nullptr) set_if_wanted(static_cast<char*>(value_of(log)), '\0');
  if (value_of(CU_JIT_GLOBAL_SYMBOL_COUNT) != nullptr) lack("CU_JIT_GLOBAL_SYMBOL_NAMES");
  if (value_of(CU_JIT_LTO) != nullptr) lack("CU_JIT_LTO");
  if (value_of(CU_JIT_OVERRIDE_DIRECTIVE_VALUES) != nullptr)
    lack("CU_JIT_OVERRIDE_DIRECTIVE_VALUES");
  for (unsigned i = 0; i < count; ++i)
    if (options[i] == CU_JIT_WALL_TIME) values[i] = nullptr;
}

exec::Allocation find_variable(Module& module, const char* name);

u32 load(Module& module) {
  if (!module.loaded_id) {
    module.loaded_id = ask(Request::load, module.image).take<u32>();
    for (const auto& [pointer, name] : module.managed_pointers)
      *pointer = reinterpret_cast<void*>(find_variable(module, name).address);
    module.has_set_pointers = !module.managed_pointers.empty();
  }
  return *module.loaded_id;
}

exec::Allocation find_variable(Module& module, const char* name) {
  require(name != nullptr);
  const auto variable =
      ask(Request::variable, load(module), std::string(name)).take<exec::Allocation>();
  if (block_at(variable.address) == nullptr) adopt(variable);
  return variable;
}

Kernel::Loaded& load(Kernel& kernel) {
  if (!kernel.loaded) {
    kernel.loaded = {
        {ask(Request::function, load(*kernel.module), kernel.name).take<exec::Function>()}};
    const u32 limit = device_attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
    kernel.loaded->most_dynamic_shared_bytes = limit - std::min(limit, kernel.loaded->shared_bytes);
  }
  return *kernel.loaded;
}

Kernel& add_kernel(Module& module, const char* name) {
  require(name != nullptr);
  Kernel& kernel = module.kernels[name];
  kernel.module = &module;
  kernel.name = name;
  return kernel;
}

CUfunction get_function(const void* module, const char* name) {
  Kernel& kernel = add_kernel(find<Module>(module), name);
  load(kernel);
  return handle_of(kernel);
}

void get_global(CUdeviceptr* address, size_t* size, const void* module, const char* name) {
  const exec::Allocation variable = find_variable(find<Module>(module), name);
  set_if_wanted(address, variable.address);
  set_if_wanted(size, variable.size);
}

CUmodule add_module(Bytes image, CUcontext owner) {
  auto module = std::make_unique<Module>();
  module->owner = owner;
  module->copy = std::move(image);
  module->image = module->copy;
  load(*module);
  return handle_of(*module.release());
}

CUlibrary add_library(Bytes image, const CUlibraryOption* options, unsigned count) {
  require(count == 0 || options != nullptr);
  for (const CUlibraryOption option : std::span(options, count))
    if (option != CU_LIBRARY_BINARY_IS_PRESERVED) lack("a table of host functions and data");
  return reinterpret_cast<CUlibrary>(add_module(std::move(image), nullptr));
}

void add_input(CUlinkState state, CUjitInputType type, Bytes image) {
  Link& link = find<Link>(state);
  if (!link.image.empty()) lack("a second input");
  if (type > CU_JIT_INPUT_FATBINARY) lack("an object, a library or NVVM IR");
  require(!image.empty());
  if (type == CU_JIT_INPUT_PTX && image.back() != 0) image.push_back(0);
  link.image = std::move(image);
}

}  // namespace

Kernel& find_kernel(const void* function) {
  const auto registered = registry().kernels.find(function);
  if (registered != registry().kernels.end()) return *registered->second;
  return find<Kernel>(function,
                      error_for_caller(invalid_device_function, CUDA_ERROR_INVALID_HANDLE));
}

Kernel::Loaded& load_kernel(const void* function) { return load(find_kernel(function)); }

ByteSpan first_registered_fatbin() {
  return registry().modules.empty() ? ByteSpan() : registry().modules.front()->image;
}

void forget_loaded_modules() {
  for (Object* object : all_objects()) {
    if (auto* module = dynamic_cast<Module*>(object)) module->loaded_id.reset();
    if (auto* kernel = dynamic_cast<Kernel*>(object)) kernel->loaded.reset();
  }
}

void reload_managed_variables() {
  for (Module* module : registry().modules)
    if (module->has_set_pointers) load(*module);
}

}  // namespace workbench::driver

using namespace workbench;
using namespace workbench::driver;

CUmodule runtime::register_fatbin(const void* wrapper) {
  CUmodule handle = nullptr;
  at_any_time([&] {
    Module& module = *registry().modules.emplace_back(new Module);
    module.image = image_at(wrapper);
    handle = handle_of(module);
  });
  return handle;
}

void runtime::register_function(CUmodule module, const void* host_function, const char* name) {
  at_any_time([&] {
    Kernel& kernel = add_kernel(find<Module>(module), name);
    kernel.host_function = host_function;
    registry().kernels.emplace(host_function, &kernel);
  });
}

void runtime::register_variable(CUmodule module, const void* host_variable, const char* name) {
  at_any_time([&] { registry().variables.insert({host_variable, {&find<Module>(module), name}}); });
}

void runtime::register_managed_variable(CUmodule module, void** host_pointer, const char* name) {
  at_any_time([&] { find<Module>(module).managed_pointers.emplace_back(host_pointer, name); });
}

void runtime::unregister_fatbin(CUmodule handle) {
  at_any_time([&] {
    const Module* module = &find<Module>(handle);
    std::erase(registry().modules, module);
    std::erase_if(registry().kernels, [&](auto& entry) { return entry.second->module == module; });
    std::erase_if(registry().variables, [&](auto& entry) { return entry.second.module == module; });
    delete module;
  });
}

CUresult runtime::load_managed_variables(CUmodule module) {
  return with_context([&] { load(find<Module>(module)); });
}

CUresult runtime::find_function(CUfunction* function, const void* host_function) {
  return at_any_time([&] { at(function) = handle_of(find_kernel(host_function)); });
}

const void* runtime::host_function_of(CUfunction function) {
  const void* found = nullptr;
  at_any_time([&] { found = find_kernel(function).host_function; });
  return found != nullptr ? found : function;
}

CUresult runtime::report_overrun(size_t size, size_t offset, size_t count) {
  return with_context([&] {
    ask(Request::overrun, call_site(), exec::Piece{0, size, offset, count});
  });
}

CUresult runtime::find_symbol(CUdeviceptr* address, size_t* size, const void* symbol) {
  return with_context([&] {
    const auto entry = registry().variables.find(symbol);
    if (entry != registry().variables.end())
      return get_global(address, size, handle_of(*entry->second.module), entry->second.name);
    // A __managed__ variable is named by its own address.
    const Block* block = block_at(reinterpret_cast<u64>(symbol));
    require(block != nullptr && block->context == nullptr &&
                block->allocation.kind == MemoryKind::managed,
            static_cast<CUresult>(invalid_symbol));
    set_if_wanted(address, block->allocation.address);
    set_if_wanted(size, block->allocation.size);
  });
}

extern "C" {

CUresult cuModuleLoad(CUmodule* module, const char* path) {
  return with_context([&] { at(module) = add_module(read_file(path), current_context()); });
}

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned count,
                            CUjit_option* options, void** values) {
  return with_context([&] {
    apply_jit_options(count, options, values);
    at(module) = add_module(copy_image(image), current_context());
  });
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return cuModuleLoadDataEx(module, image, 0, nullptr, nullptr);
}

CUresult cuModuleLoadFatBinary(CUmodule* module, const void* image) {
  return cuModuleLoadData(module, image);
}

CUresult cuModuleUnload(CUmodule module) {
  return with_device([&] {
    require(find<Module>(module).owner != nullptr, CUDA_ERROR_NOT_PERMITTED);
    delete &find<Module>(module);
  });
}

CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode* mode) {
  return with_device([&] { at(mode) = CU_MODULE_LAZY_LOADING; });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return with_context([&] { at(function) = get_function(module, name); });
}

CUresult cuModuleGetGlobal(CUdeviceptr* address, size_t* size, CUmodule module, const char* name) {
  return with_context([&] { get_global(address, size, module, name); });
}

CUresult cuLibraryLoadData(CUlibrary* library, const void* image, CUjit_option* jit_options,
                           void** jit_values, unsigned jit_count, CUlibraryOption* options, void**,
                           unsigned count) {
  return with_device([&] {
    apply_jit_options(jit_count, jit_options, jit_values);
    at(library) = add_library(copy_image(image), options, count);
  });
}

CUresult cuLibraryLoadFromFile(CUlibrary* library, const char* path, CUjit_option* jit_options,
                               void** jit_values, unsigned jit_count, CUlibraryOption* options,
                               void**, unsigned count) {
  return with_device([&] {
    apply_jit_options(jit_count, jit_options, jit_values);
    at(library) = add_library(read_file(path), options, count);
  });
}

CUresult cuLibraryUnload(CUlibrary library) {
  return with_device([&] {
    require(!find<Module>(library).copy.empty());
    delete &find<Module>(library);
  });
}

CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* name) {
  return with_device([&] { at(kernel) = reinterpret_cast<CUkernel>(get_function(library, name)); });
}

CUresult cuLibraryGetModule(CUmodule* module, CUlibrary library) {
  return with_context([&] { at(module) = handle_of(find<Module>(library)); });
}

CUresult cuLibraryGetGlobal(CUdeviceptr* address, size_t* size, CUlibrary library,
                            const char* name) {
  return with_context([&] { get_global(address, size, library, name); });
}

CUresult cuLibraryGetManaged(CUdeviceptr* address, size_t* size, CUlibrary library,
                             const char* name) {
  return with_device([&] {
    require(find_variable(find<Module>(library), name).kind == MemoryKind::managed,
            CUDA_ERROR_NOT_FOUND);
    get_global(address, size, library, name);
  });
}

CUresult cuLinkCreate(unsigned count, CUjit_option* options, void** values, CUlinkState* state) {
  return with_context([&] {
    apply_jit_options(count, options, values);
    at(state) = handle_of(*new Link);
  });
}

CUresult cuLinkAddData(CUlinkState state, CUjitInputType type, void* data, size_t size, const char*,
                       unsigned count, CUjit_option* options, void** values) {
  return with_context([&] {
    apply_jit_options(count, options, values);
    const u8* start = &at(static_cast<const u8*>(data));
    add_input(state, type, {start, start + size});
  });
}

CUresult cuLinkAddFile(CUlinkState state, CUjitInputType type, const char* path, unsigned count,
                       CUjit_option* options, void** values) {
  return with_context([&] {
    apply_jit_options(count, options, values);
    add_input(state, type, read_file(path));
  });
}

CUresult cuLinkComplete(CUlinkState state, void** image, size_t* size) {
  return with_context([&] {
    Link& link = find<Link>(state);
    require(!link.image.empty());
    at(image) = link.image.data();
    set_if_wanted(size, link.image.size());
  });
}

CUresult cuLinkDestroy(CUlinkState state) {
  return with_device([&] { delete &find<Link>(state); });
}

}  // extern "C"
