#pragma once

#include "variants/trials.hpp"

// Edits that look at a wrong value on its way to memory.
namespace workbench::variants {

// The interpreter's run, with an eye on the thread that writes the first wrong element.
struct Course {
  interp::Trace trace;
  std::optional<Located> writer;  // where that is a plain store

  const interp::Activity& of(const Located& instruction) const;
  // What that thread got of it, unless that is a pointer, which would hold for this run alone.
  std::optional<u64> result_of(const Located& instruction) const;
};

Course follow(const Variant& variant, const Trial& trial, double timeout_s);

// It takes out the other stores to global memory.
Edit keep_only_writer(const Variant& variant, const Course& course);

// Each stores an earlier instruction's result in place of the wrong value.
struct Probe {
  Located of;
  Edit edit;
};
std::vector<Probe> make_probes(const Variant& variant, const Course& course);

// The first instruction on the way to a wrong element whose own result is wrong too. Nothing where
// the fault goes away as soon as it is looked at.
std::optional<artifact::SourceLine> find_first_wrong(const Rig& rig, const Variant& variant);

}  // namespace workbench::variants
