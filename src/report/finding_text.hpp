#pragma once

#include "artifact/causes.hpp"
#include "report/table.hpp"

// Findings in words, for `run`, `show`, `status` and the page. It is users' text, not yet escaped.
namespace workbench::report {

struct Labelled {
  std::string label, text;  // the text can take several lines
};

// The record's finding with its places, then what the edit mends.
std::vector<Labelled> finding_lines(const artifact::Record& record);

// ", on 31 inferred cases that executed 94% of its instructions", or nothing.
std::string evidence_text(const artifact::Record& record);

// Whether there are too many failures to show each in full.
bool are_many(const std::vector<artifact::Cause>& causes);

// "out_of_bounds at LDG", "build: KeyError: …".
std::string cause_text(const artifact::Cause& cause);

// A row for each of the largest: its count, its text and an example's name.
Table causes_table(const std::vector<artifact::Cause>& causes);

}  // namespace workbench::report
