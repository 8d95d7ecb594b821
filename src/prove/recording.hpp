#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sass/instruction.hpp"

namespace workbench::prove {

// One instruction word, written for the registers of the probe kernel.
struct RecordedForm {
  sass::Word word;
  std::optional<u64> digest;  // of a GPU's results on all operand sets; none if it is yet to be run
  std::string text;           // for people: only the word counts
  bool is_warpgroup = false;  // then it has no word, and the text counts
};

// The forms to prove, and what a GPU made of them.
struct Recording {
  std::string device;
  u64 seed = 1;
  std::vector<RecordedForm> forms;
};

// Throws an Error with the file and the line.
Recording parse_recording(std::string_view text, std::string_view file);
std::string recording_text(const Recording& recording);

Recording built_in_recording();

}  // namespace workbench::prove
