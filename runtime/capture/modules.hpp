#pragma once

#include "capture/link.hpp"

// Which code a kernel's handle stands for. CUPTI hands over each cubin as the driver loads it, but
// does not say to which module it belongs, so that is told from the call in which it was loaded.
namespace workbench::tracer {

// Any thread may call these.
void note_cubin(ByteSpan cubin);
void begin_loading();
// At the end of a call that may have loaded it.
void end_loading(CUmodule module);
// `owner` is a CUmodule or a CUlibrary.
void note_image(const void* owner, const void* image);
void forget_code(const void* owner);

struct Kernel {
  CUfunction function = nullptr;
  CUmodule module = nullptr;
  capture::KnownKernel known;
};

// These talk to workbench. `handle` may be a CUkernel too.
bool is_wanted(CUfunction handle);
// Throws an Obstacle where its code is not known.
Kernel identify(CUfunction handle);

}  // namespace workbench::tracer
