#pragma once

#include <string>

// A small process that outlives ours, however that ends. It then kills the children and removes the
// temporary folders that are left.
namespace workbench::janitor {

// The hidden subcommand of the running program that calls `serve`.
inline constexpr const char* subcommand = "janitor";

// Until this is called, nothing is watched. The process starts with the first thing to watch.
void enable();

void watch_folder(const std::string& path);
void forget_folder(const std::string& path);
void watch_process_group(int id);
void forget_process_group(int id);

// The body of that process.
void serve();

}  // namespace workbench::janitor
