#include "ptx/opcode.hpp"

#include <algorithm>
#include <unordered_map>
#include <vector>

namespace workbench::ptx {
namespace {

using enum Action;

// clang-format off
constexpr Opcode opcodes[] = {
    // Moves and conversions.
    {"mov", move},
    {"selp", select}, {"slct", select},
    {"cvt", convert, Results::first, Typing::result_source},
    {"cvta", convert_address},
    {"prmt", permute},
    {"isspacep"}, {"mapa"}, {"getctarank"}, {"createpolicy"}, {"istypep"},

    // Arithmetic.
    {"add", add}, {"addc", add},
    {"sub", subtract}, {"subc", subtract},
    {"mul", multiply}, {"mul24", multiply},
    {"mad", multiply_add}, {"madc", multiply_add}, {"mad24", multiply_add}, {"fma", multiply_add},
    {"div", divide},
    {"rem", remainder},
    {"min", extreme}, {"max", extreme},
    {"neg", negate}, {"not", negate}, {"abs", negate},
    {"rcp"}, {"sqrt"}, {"rsqrt"}, {"sin"}, {"cos"}, {"lg2"}, {"ex2"}, {"tanh"}, {"copysign"},
    {"testp"}, {"sad"}, {"dp2a"}, {"dp4a"},
    {"vadd"}, {"vsub"}, {"vabsdiff"}, {"vmin"}, {"vmax"}, {"vshl"}, {"vshr"}, {"vmad"}, {"vset"},
    {"vadd2"}, {"vsub2"}, {"vavrg2"}, {"vabsdiff2"}, {"vmin2"}, {"vmax2"}, {"vset2"}, {"vadd4"},
    {"vsub4"}, {"vavrg4"}, {"vabsdiff4"}, {"vmin4"}, {"vmax4"}, {"vset4"},

    // Bits and comparisons.
    {"shl", shift_left},
    {"shr", shift_right},
    {"and", mask},
    {"or", combine}, {"xor", combine},
    {"setp", compare},
    {"set", compare, Results::first, Typing::result_source},
    {"cnot"}, {"lop3"}, {"shf"}, {"popc"}, {"clz"}, {"bfind"}, {"fns"}, {"brev"}, {"bfe"}, {"bfi"},
    {"bmsk"}, {"szext"},

    // Across a warp.
    {"shfl", shuffle, Results::first, Typing::same, true},
    {"vote", compute, Results::first, Typing::same, true},
    {"match", compute, Results::first, Typing::same, true},
    {"redux", compute, Results::first, Typing::same, true},
    {"elect", compute, Results::first, Typing::same, true},
    {"activemask"},
    {"movmatrix", shuffle, Results::first, Typing::same, true},
    {"mma", matrix, Results::first, Typing::in_order, true},
    {"wmma.mma", matrix, Results::first, Typing::in_order, true},
    {"wgmma.mma_async", matrix, Results::first, Typing::in_order, true},
    {"wgmma", effect, Results::none, Typing::same, true},

    // Tensor memory.
    {"tcgen05", effect, Results::none, Typing::same, true},
    {"tcgen05.ld", effect, Results::first, Typing::same, true},

    // Memory.
    {"ld", load}, {"ldu", load}, {"multimem.ld_reduce", load},
    {"ldmatrix", load, Results::first, Typing::same, true},
    {"wmma.load", load, Results::first, Typing::same, true},
    {"st", store, Results::none}, {"multimem.st", store, Results::none},
    {"stmatrix", store, Results::none, Typing::same, true},
    {"wmma.store", store, Results::none, Typing::same, true},
    {"atom", atomic},
    {"red", atomic, Results::none}, {"multimem.red", atomic, Results::none},
    {"cp.async", copy, Results::none}, {"cp.reduce.async", copy, Results::none},
    {"prefetch", hint, Results::none}, {"prefetchu", hint, Results::none},
    {"applypriority", hint, Results::none}, {"discard", hint, Results::none},
    {"cp.async.bulk.prefetch", hint, Results::none},
    {"cp.async.commit_group", effect, Results::none},
    {"cp.async.wait_group", effect, Results::none}, {"cp.async.wait_all", effect, Results::none},
    {"cp.async.bulk.commit_group", effect, Results::none},
    {"cp.async.bulk.wait_group", effect, Results::none},
    {"cp.async.mbarrier", effect, Results::none}, {"st.bulk", effect, Results::none},
    {"tensormap", effect, Results::none}, {"sust", effect, Results::none},
    {"sured", effect, Results::none}, {"stackrestore", effect, Results::none},
    {"tex", effect}, {"tld4", effect}, {"txq", effect}, {"suld", effect}, {"suq", effect},
    {"alloca", effect}, {"stacksave", effect},

    // Control.
    {"bra", branch, Results::none},
    {"brx", branch_indexed, Results::none},
    {"call", call},
    {"ret", leave, Results::none},
    {"exit", stop, Results::none}, {"trap", stop, Results::none},
    {"nanosleep", hint, Results::none}, {"pmevent", hint, Results::none},
    {"setmaxnreg", hint, Results::none},

    // Synchronisation.
    {"bar", effect, Results::none}, {"barrier", effect, Results::none},
    {"membar", effect, Results::none}, {"fence", effect, Results::none},
    {"griddepcontrol", effect, Results::none}, {"brkpt", effect, Results::none},
    {"bar.red", effect}, {"bar.cta.red", effect}, {"barrier.red", effect},
    {"barrier.cta.red", effect}, {"mbarrier", effect}, {"clusterlaunchcontrol", effect},
};
// clang-format on

std::string_view first_word(std::string_view name) { return name.substr(0, name.find('.')); }

}  // namespace

const Opcode* find_opcode(std::string_view mnemonic) {
  static const auto families = [] {
    std::unordered_map<std::string_view, std::vector<const Opcode*>> rows;
    for (const Opcode& opcode : opcodes) rows[first_word(opcode.name)].push_back(&opcode);
    for (auto& [word, family] : rows)
      std::ranges::sort(family, std::greater{}, [](const Opcode* row) { return row->name.size(); });
    return rows;
  }();
  const auto family = families.find(first_word(mnemonic));
  if (family == families.end()) return nullptr;
  for (const Opcode* opcode : family->second) {
    const std::size_t size = opcode->name.size();
    if (mnemonic.starts_with(opcode->name) && (mnemonic.size() == size || mnemonic[size] == '.'))
      return opcode;
  }
  return nullptr;
}

}  // namespace workbench::ptx
