#include <fmt/core.h>

#include <set>

#include "ptx/control_flow.hpp"
#include "ptx/data_flow.hpp"
#include "ptx/parse.hpp"
#include "support/support.hpp"

namespace workbench::ptx {
namespace {

using Numbers = std::set<u64>;

Module kernel_with(const std::string& body, const std::string& functions = "") {
  return parse(functions + ".entry k() { .reg .b64 a, b, c; .reg .pred p; " + body + "}", "k.ptx");
}

// The constants that may be in `a` at the end of the body.
Numbers values_of_a(const std::string& body, const std::string& functions = "") {
  const Module module = kernel_with(body + "st.global.b64 [0], a;", functions);
  const DataFlow flow = find_data_flow(module, *module.find_function("k"));
  std::vector<NodeId> stored;
  for (const Node& node : flow.nodes)
    if (node.space == Space::global) stored.push_back(input_at(node, 1).value());
  const NodeSet sources = reach(flow, stored, Direction::backward,
                                [&](const Edge& edge) { return is_copy(flow, edge); });
  Numbers values;
  for (const NodeId id : sources.members())
    if (flow[id].kind == Node::Kind::constant) values.insert(flow[id].operand->value);
  return values;
}

TEST(ControlFlow, FollowsBranchesTablesAndGuards) {
  const Module module =
      kernel_with("top: @p bra top; t: .branchtargets x, top; brx.idx a, t; x: @p ret; exit;");
  std::vector<std::vector<u32>> successors;
  const auto blocks = find_blocks(*module.find_function("k"));
  for (const Block& block : blocks) successors.push_back(block.successors);
  EXPECT_EQ(successors, (std::vector<std::vector<u32>>{{1}, {2, 1}, {3, 1}, {4}, {}}));
  EXPECT_TRUE(blocks[3].returns && !blocks[4].returns);
}

TEST(DataFlow, ARegisterHoldsWhatCanReachIt) {
  EXPECT_EQ(values_of_a("mov.b64 a, 1; mov.b64 a, 2;"), Numbers{2});
  EXPECT_EQ(values_of_a("mov.b64 a, 1; @p mov.b64 a, 2;"), (Numbers{1, 2}));
  EXPECT_EQ(values_of_a("mov.b64 a, 1; bra x; mov.b64 a, 2; ret; x:"), Numbers{1});
  // It takes three turns of the loop for the 3 to arrive.
  EXPECT_EQ(values_of_a("mov.b64 b, 1; mov.b64 c, 2;"
                        "x: mov.b64 a, b; mov.b64 b, c; mov.b64 c, 3; @p bra x;"),
            (Numbers{1, 2, 3}));
}

TEST(DataFlow, StackSlotsAreKeptApartEvenBehindAPointer) {
  EXPECT_EQ(values_of_a(".local .b64 stack[3]; mov.u64 b, stack; cvta.local.u64 b, b;"
                        "st.v2.b64 [b], {1, 2}; add.u64 c, b, 8; st.b64 [b+16], c;"
                        "ld.b64 c, [b+16]; ld.b64 a, [c];"),
            Numbers{2});
}

TEST(DataFlow, EachCallHasItsOwnArguments) {
  const std::string same =
      ".func (.param .b64 r) same(.reg .b64 x) { st.param.b64 [r], x; ret; }"
      ".func (.reg .b64 r) also(.param .b64 x) { ld.param.b64 r, [x]; }";
  EXPECT_EQ(values_of_a("call (b), same, (1); call (c), same, (2); call (a), also, (b);", same),
            Numbers{1});
}

TEST(DataFlow, RecursionAndEndlessFanOutAreCutOff) {
  std::string doubling = ".func f0() {}";
  for (int i = 1; i <= 60; ++i)
    doubling += fmt::format(".func f{0}() {{ call f{1}; call f{1}; }}", i, i - 1);
  for (const std::string& functions : {std::string(".func f60() { call f60; }"), doubling}) {
    const Module module = kernel_with("call f60;", functions);
    EXPECT_TRUE(find_data_flow(module, *module.find_function("k")).has_hidden_code);
  }
}

}  // namespace
}  // namespace workbench::ptx
