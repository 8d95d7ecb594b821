#pragma once

#include "suite/compilation.hpp"

namespace workbench::exec {

struct CodeChoice {
  Arch arch;                                        // of the device
  const toolchain::Toolchain* toolchain = nullptr;  // for PTX; without it, PTX is only kept
  bool rebuilds = false;                            // PTX is preferred to a cubin
  double build_timeout_s = 0;
};

// One module of a program. It cannot move, as the second points at the first.
struct Code {
  // `image` is a fatbin, a cubin or PTX. Where it has nothing for the device, this throws an Error;
  // where its PTX does not build, the module holds the reason.
  Code(ByteSpan image, const std::string& name, const CodeChoice& choice);
  // Where a driver has said which cubin it loaded. `image` is then only for the PTX, or empty.
  Code(ByteSpan cubin, ByteSpan image, const std::string& name);
  Code(const Code&) = delete;
  Code& operator=(const Code&) = delete;

  toolchain::Source source;
  suite::Compilation compilation;

 private:
  void take_cubin(ByteSpan cubin, std::string ptx);
};

// The architecture to emulate for a program with this fatbin: sm_90 if it has code for that, else
// the newest that it has and we have.
Arch suitable_arch(ByteSpan image);

}  // namespace workbench::exec
