#pragma once

#include "base/arch.hpp"
#include "base/bytes.hpp"

namespace workbench::sass {

// Whether the code has an instruction that takes a texture's or a surface's handle. Most code is
// cleared without nvdisasm; for the rest, the answer is yes where that program is missing.
bool uses_textures(ByteSpan code, Arch arch);

}  // namespace workbench::sass
