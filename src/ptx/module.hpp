#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "ptx/opcode.hpp"
#include "ptx/types.hpp"

// A PTX file as data. It owns all its text, and keeps everything but comments and layout.
namespace workbench::ptx {

struct Operand {
  enum class Kind : u8 {
    variable,    // a register, or the address of what is declared in another space
    label,       // of this function
    special,     // %tid, %laneid
    symbol,      // any other name: a function, or one that nothing declares
    sink,        // _
    integer,     // `value`
    f32,         // `value` holds the bits
    f64,         // likewise; a decimal fraction is one too
    address,     // [parts]
    vector,      // {parts}
    list,        // (parts), in a call
    pair,        // part|part
    expression,  // anything else, as written in `text`; `parts` are the names in it
  };

  Kind kind = Kind::expression;
  bool is_negated = false;  // !p
  // Of a variable, its place in Function::variables. Of a label, its place in Function::body.
  u32 index = 0;
  u64 value = 0;     // after a name, the constant that is added to it
  std::string text;  // a name, with its selector if it has one: "%tid.x"
  std::vector<Operand> parts;

  bool is_name() const { return kind <= Kind::symbol; }
  std::string_view name() const { return std::string_view(text).substr(0, text.find('.')); }
  std::string_view selector() const { return std::string_view(text).substr(name().size()); }
};

struct Instruction {
  const Opcode* opcode = nullptr;
  std::string mnemonic;           // in full: "ld.global.v2.f32"
  std::array<Type, 4> types{};    // the first of its suffixes that are types
  std::array<Space, 2> spaces{};  // and state spaces
  std::optional<Operand> guard;   // @p
  std::vector<Operand> operands;

  Action action() const { return opcode->action; }
  bool has(std::string_view suffix) const;  // ".wide"
  bool has_result() const;                  // in operand 0
  Type type_of(std::size_t operand) const;
};

// Of one name. `.reg .b32 a, b;` makes two.
struct Declaration {
  struct Pointee {
    Space space = Space::generic;
    u32 alignment = 0;
  };

  std::string linkage;  // ".extern", ".visible", or empty
  Space space = Space::reg;
  u32 alignment = 0;
  u32 lanes = 1;  // .v2, .v4
  Type type = Type::none;
  std::optional<Pointee> pointee;  // .ptr
  std::string name;
  std::optional<u32> count;                    // %r<8>
  std::vector<std::optional<u64>> dimensions;  // [4][]
  std::string initializer;                     // as written after the =

  u64 size() const;  // in bytes; 0 where a dimension is left open
};

struct Label {
  std::string name;
};

// A brace. Scopes are kept flat, so that nothing recurses however deep they are.
enum class Scope : u8 { open, close };

// .loc
struct Location {
  u32 file = 0, line = 0, column = 0;
  std::string inlining;  // as written: ", function_name f, inlined_at 1 7 3"
};

// A statement that is not understood here. The assembler gets it as it was written.
struct Verbatim {
  std::string text;
  std::vector<Operand> names;  // those in it, within a function
};

struct Statement {
  u32 line = 0;
  std::variant<Instruction, Declaration, Label, Scope, Location, Verbatim> content;
};

// What a name stands for, once scopes have been taken into account.
struct Variable {
  std::string name;
  Space space = Space::reg;
  u64 size = 0;
  bool is_module_level = false;
  bool is_extern = false;
  u32 lanes = 1;  // .v2, .v4
  Type type = Type::none;
};

struct Function {
  std::string linkage;
  bool is_entry = false;
  std::string name;
  std::vector<Declaration> results, parameters;
  std::string directives;  // as written before the body: ".maxntid 256"
  bool is_defined = false;
  std::vector<Statement> body;  // without the outer braces
  // Its parameters, then its results, then each register and variable that the body names.
  std::vector<Variable> variables;
};

// .version, .target or .address_size
struct Directive {
  std::string name;
  std::vector<std::string> operands;
};

// .file
struct SourceFile {
  u32 number = 0;
  std::string path;     // as between the quotes
  std::string details;  // as written: ", timestamp, size"
};

struct Item {
  u32 line = 0;
  std::variant<Function, Declaration, Directive, SourceFile, Verbatim> content;
};

struct Module {
  std::string file;
  std::vector<Item> items;

  std::vector<const Function*> functions() const;              // those with a body
  const Function* find_function(std::string_view name) const;  // likewise; else null
};

}  // namespace workbench::ptx
