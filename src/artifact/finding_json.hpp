#pragma once

#include "artifact/record.hpp"

namespace workbench::artifact {

Json to_json(const Finding& finding);

// Sets `mismatch`, `finding`, `mended`, `cases` and `coverage`, where the record has them.
void write_findings(const Record& record, Json& json);

// The reverse. Whatever is missing or of another type reads as absent.
void read_findings(const Json& json, Record& record);

}  // namespace workbench::artifact
