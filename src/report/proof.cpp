#include "report/proof.hpp"

#include <fmt/core.h>

#include <map>

#include "base/terminal.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "report/table.hpp"

namespace workbench::report {

using prove::FormResult;
using prove::operand_sets;
using prove::Proof;
using prove::Verdict;

namespace {

Table opcode_table(const Proof& proof) {
  std::map<std::string, std::map<Verdict, std::size_t>> counts;
  for (const FormResult& result : proof.results) ++counts[result.opcode][result.verdict];

  Table table{{{"opcode"},
               {"same", Align::right},
               {"different", Align::right},
               {"unrecorded", Align::right}}};
  const auto cell = [](std::size_t count, Colour colour) {
    return count == 0 ? Cell() : Cell(std::to_string(count), colour);
  };
  for (auto& [opcode, forms] : counts)
    table.rows.push_back({opcode, cell(forms[Verdict::same], Colour::green),
                          cell(forms[Verdict::different], Colour::red),
                          cell(forms[Verdict::unrecorded], Colour::yellow)});
  drop_empty_columns(table);
  return table;
}

}  // namespace

void print_proof(const Proof& proof) {
  print_table(opcode_table(proof));
  for (const FormResult& result : proof.results)
    if (result.verdict == Verdict::different)
      say("\n{}\n  {}\n", paint(Colour::red, result.form.text), result.reason);
  say("\n{} of {} gave the same bits as {}{}, on {} operand sets each (seed {}).\n",
      proof.count(Verdict::same), count_of(proof.results.size(), "form"),
      proof.live ? "" : "the recording of ", printable(proof.device), operand_sets, proof.seed);
}

Json proof_json(const Proof& proof) {
  Json forms = Json::array();
  for (const FormResult& result : proof.results) {
    Json form = Json::object({{"form", result.form.text},
                              {"opcode", result.opcode},
                              {"verdict", verdict_name(result.verdict)}});
    if (!result.reason.empty()) form.set("reason", result.reason);
    forms.push(std::move(form));
  }
  return Json::object({{"against", proof.live ? "gpu" : "recording"},
                       {"device_name", proof.device},
                       {"seed", proof.seed},
                       {"operand_sets", operand_sets},
                       {"same", proof.count(Verdict::same)},
                       {"different", proof.count(Verdict::different)},
                       {"unrecorded", proof.count(Verdict::unrecorded)},
                       {"forms", std::move(forms)}});
}

}  // namespace workbench::report
