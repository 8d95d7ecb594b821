#include "ptx/print.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace workbench::ptx {
namespace {

std::string integer_text(u64 value) {
  // Small negative numbers read better with a sign, and the most negative cannot have one.
  const auto with_sign = static_cast<s64>(value);
  return with_sign >= INT32_MIN ? std::to_string(with_sign) : fmt::format("{:#x}", value);
}

class Printer {
 public:
  std::string text;

  void operator()(const Function& function) {
    word(function.linkage);
    word(function.is_entry ? ".entry" : ".func");
    if (!function.results.empty()) {
      parameters(function.results);
      text += ' ';
    }
    text += function.name;
    parameters(function.parameters);
    text += '\n';
    if (!function.directives.empty()) text += function.directives + '\n';
    if (!function.is_defined) {
      text += ';';
      return;
    }
    text += "{\n";
    for (const Statement& statement : function.body) {
      if (!std::holds_alternative<Label>(statement.content)) text += '\t';
      std::visit(*this, statement.content);
      text += '\n';
    }
    text += '}';
  }

  void operator()(const Instruction& instruction) {
    if (instruction.guard) {
      text += '@';
      operand(*instruction.guard);
      text += ' ';
    }
    text += instruction.mnemonic;
    if (!instruction.operands.empty()) operands(" ", instruction.operands, ", ", "");
    text += ';';
  }

  void operator()(const Declaration& declaration) {
    declarator(declaration);
    if (!declaration.initializer.empty()) text += " = " + declaration.initializer;
    text += ';';
  }

  void operator()(const Directive& directive) {
    text += directive.name + ' ' + join(directive.operands, ", ");
  }
  void operator()(const SourceFile& file) {
    text += fmt::format(".file {} \"{}\"{}", file.number, file.path, file.details);
  }
  void operator()(const Location& at) {
    text += fmt::format(".loc {} {} {}{}", at.file, at.line, at.column, at.inlining);
  }
  void operator()(const Label& label) { text += label.name + ':'; }
  void operator()(Scope scope) { text += scope == Scope::open ? '{' : '}'; }
  void operator()(const Verbatim& verbatim) { text += verbatim.text; }

 private:
  void word(std::string_view name) {
    if (!name.empty()) text.append(name) += ' ';
  }

  void alignment(u32 bytes) {
    if (bytes != 0) text += fmt::format(".align {} ", bytes);
  }

  void declarator(const Declaration& declaration) {
    word(declaration.linkage);
    word(name_of(declaration.space));
    alignment(declaration.alignment);
    if (declaration.lanes > 1) text += fmt::format(".v{} ", declaration.lanes);
    word(name_of(declaration.type));
    if (declaration.pointee) {
      word(".ptr");
      word(name_of(declaration.pointee->space));
      alignment(declaration.pointee->alignment);
    }
    text += declaration.name;
    if (declaration.count) text += fmt::format("<{}>", *declaration.count);
    for (const auto& size : declaration.dimensions)
      text += size ? fmt::format("[{}]", *size) : "[]";
  }

  void parameters(const std::vector<Declaration>& list) {
    text += '(';
    for (const Declaration& parameter : list) {
      if (&parameter != list.data()) text += ", ";
      declarator(parameter);
    }
    text += ')';
  }

  void operands(std::string_view open, const std::vector<Operand>& list, std::string_view separator,
                std::string_view close) {
    text += open;
    for (const Operand& each : list) {
      if (&each != list.data()) text += separator;
      operand(each);
    }
    text += close;
  }

  void operand(const Operand& it) {
    using enum Operand::Kind;
    switch (it.kind) {
      case address: return operands("[", it.parts, ", ", "]");
      case vector: return operands("{", it.parts, ", ", "}");
      case list: return operands("(", it.parts, ", ", ")");
      case pair: return operands("", it.parts, "|", "");
      case integer: text += integer_text(it.value); return;
      case f32: text += fmt::format("0f{:08X}", it.value); return;
      case f64: text += fmt::format("0d{:016X}", it.value); return;
      default:
        if (it.is_negated) text += '!';
        text += it.text;
        if (it.value != 0) text += '+' + integer_text(it.value);
    }
  }
};

}  // namespace

std::string print(const Module& module) {
  Printer printer;
  for (const Item& item : module.items) {
    if (!printer.text.empty()) printer.text += '\n';
    std::visit(printer, item.content);
  }
  if (!printer.text.ends_with('\n')) printer.text += '\n';
  return std::move(printer.text);
}

std::string print(const Instruction& instruction) {
  Printer printer;
  printer(instruction);
  return printer.text;
}

}  // namespace workbench::ptx
