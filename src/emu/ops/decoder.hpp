#pragma once

#include <initializer_list>
#include <string_view>

#include "emu/ops/handler.hpp"

namespace workbench::sass {
struct Operand;
}

namespace workbench::emu {

// A modifier or an operand's suffix, and what it means.
template <class Meaning>
struct Choice {
  std::string_view name;
  Meaning meaning;
};

// Turns an instruction into a `Form`, by taking its modifiers by name and its operands in order.
// Whatever is not taken makes `finish` throw `Unsupported`, so nothing is ignored by accident.
class Decoder {
 public:
  explicit Decoder(const sass::Instruction& instruction);

  bool take(std::string_view modifier);
  void require(std::string_view modifier);

  // Takes the leftmost modifier that is among the choices.
  template <class Meaning>
  std::optional<Meaning> take(std::initializer_list<Choice<Meaning>> choices) {
    for (const std::string_view modifier : modifiers_)
      for (const Choice<Meaning>& choice : choices)
        if (choice.name == modifier && take(modifier)) return choice.meaning;
    return std::nullopt;
  }

  template <class Meaning>
  Meaning require(std::initializer_list<Choice<Meaning>> choices) {
    const std::optional<Meaning> meaning = take(choices);
    if (!meaning) refuse_modifiers();
    return *meaning;
  }

  // Takes the suffix of the next operand, if it has this one.
  bool take_suffix(std::string_view suffix);
  void require_suffix(std::string_view suffix);
  // Takes .B0 to .B3 or .H0 and .H1, as fits `width`, and gives the part's number.
  u8 take_part(unsigned width);

  [[nodiscard]] bool at_end() const;
  [[nodiscard]] bool next_is_predicate() const;
  [[nodiscard]] bool next_is_zero() const;

  void result(unsigned words = 1);
  void source(unsigned words = 1);
  // Of two words, an immediate gives the upper one, as it does for a double.
  void source_with_high_immediate(unsigned words);
  // The result, then that many sources.
  void operands(unsigned sources, unsigned words = 1);
  // A source that may be written -x, or ~x where `inverts`. Says whether it is.
  bool negatable_source(bool inverts, unsigned words = 1);
  Sign float_source(unsigned words = 1);
  // Two 16-bit floats. As an immediate they are printed as two operands.
  Sign float_pair_source();

  void predicate_result();
  void predicate_source();
  // A predicate result that nvdisasm leaves out when it is PT. Says whether it is a real one.
  bool optional_predicate_result();
  // Takes PR or UPR, and says whether it is UPR.
  bool predicate_file();

  // A number that is part of the operation, such as a truth table.
  u32 literal(u32 highest);
  // An operand that we know only with this one spelling, or with that of its uniform twin.
  void fixed_operand(std::string_view text);

  // For the little that the text does not say.
  [[nodiscard]] u64 bits(unsigned first, unsigned count) const;

  Form& form() { return form_; }

  Form finish(Handler handler);
  template <class Mode>
  Form finish(Handler handler, const Mode& mode) {
    form_.mode = pack_mode(mode);
    return finish(handler);
  }

  [[noreturn]] void refuse_modifiers() const;
  [[noreturn]] void refuse_operand() const;

 private:
  [[nodiscard]] const sass::Operand& peek() const;
  void advance();
  Value take_value(unsigned words);
  Predicate take_predicate();

  const sass::Instruction& instruction_;
  std::vector<std::string_view> modifiers_;  // those not yet taken
  std::size_t next_ = 0;
  bool suffix_taken_ = false;
  Form form_;
};

}  // namespace workbench::emu
