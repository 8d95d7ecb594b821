#pragma once

namespace workbench {

// Thrown out of waits and long loops after Ctrl-C. It is no std::exception, so that code which
// turns failures into verdicts cannot take it for one. `main` exits with 130.
struct Interrupted {};

// While one of these lives, SIGINT, SIGTERM and SIGHUP only raise the flag below, so that children
// are ended and results saved. At any other time, or on a second signal, the program ends at once.
class DeferInterrupts {
 public:
  DeferInterrupts();
  DeferInterrupts(const DeferInterrupts&) = delete;
  DeferInterrupts& operator=(const DeferInterrupts&) = delete;
  ~DeferInterrupts();
};

bool interrupted();
void throw_if_interrupted();

// For a loop over a buffer's elements, where looking each time would be slow.
inline void throw_if_interrupted_at(unsigned long index) {
  if (index % 65536 == 0) throw_if_interrupted();
}

}  // namespace workbench
