#pragma once

#include "variants/probes.hpp"

// The ways to make a variant smaller, with the likeliest to gain much first.
namespace workbench::reduce {

using variants::Course;
using variants::Edit;
using variants::instructions_of;
using variants::Variant;

// Slices to the wrong store, and straightens the branches as its thread took them.
std::vector<Edit> slicing_edits(const Variant& variant, const Course& course);
// Store an earlier value, which cuts off all that follows it.
std::vector<Edit> cutting_edits(const Variant& variant, const Course& course);
// Remove runs of instructions and then single ones, with constants or copies for their results.
std::vector<Edit> code_edits(const Variant& variant, const Course& course);
// One thread, or else fewer.
std::vector<Edit> launch_edits(const Variant& variant, const Course& course);
// Shorter buffers, and zeros in the inputs.
std::vector<Edit> data_edits(const Variant& variant, const Course& course);

}  // namespace workbench::reduce
