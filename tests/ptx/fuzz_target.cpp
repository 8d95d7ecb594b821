#include "fuzz_target.hpp"

#include <stdexcept>

#include "ptx/data_flow.hpp"
#include "ptx/parse.hpp"
#include "ptx/print.hpp"
#include "ptx/text.hpp"

namespace workbench::ptx {
namespace {

void require(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(promise);
}

void exercise(std::string_view text) {
  const Module module = parse(text, "input");
  const std::string printed = print(module);
  require(print(parse(printed, "printed")) == printed, "printing twice changes nothing");
  require(entries_of(printed) == entries_of(text), "printing keeps the kernels");
  for (const Function* function : module.functions()) find_data_flow(module, *function);

  const std::string ascii = with_ascii_comments(text);
  require(ascii.size() == text.size() && entries_of(ascii) == entries_of(text),
          "only comments are made ASCII");
  require(!target_of(text) || target_of(with_target(text, {90})) == Arch{90},
          "a new target is the only one");
}

}  // namespace
}  // namespace workbench::ptx

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  workbench::ptx::exercise(workbench::text_of({data, size}));
  return 0;
}
