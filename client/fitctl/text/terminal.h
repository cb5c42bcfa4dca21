// All that fitctl writes: results to standard output, and the rest to standard error.
#pragma once

#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/fitctl/text/text_table.h"

namespace fitd::fitctl {

bool OutputIsTerminal();
bool HasWrittenOutput();

// Bytes for standard output, as they are. A failed write ends the program.
void Write(std::string_view bytes);
// A line for standard output, made printable.
void Say(std::string_view line = "");
void Print(const TextTable& table);
// A line for standard error, made printable.
void Note(std::string_view line);
// A warning for standard error, unless it was already given.
void Warn(const std::string& message);

// Draws a line on standard error if that is a terminal, until anything else is written.
void ShowProgress(std::string_view activity, std::optional<double> fraction);
// From now on, Ctrl-C prints these lines before it ends the program.
void NoteOnInterrupt(const std::vector<std::string>& lines);

// These end the program at once, which spares it the wait for gRPC's threads.
[[noreturn]] void Exit(int status);
[[noreturn]] void Fail(std::string_view message, const std::vector<std::string>& advice = {},
                       int status = EXIT_FAILURE);
[[noreturn]] void FailUsage(std::string_view message, const std::vector<std::string>& advice = {});

}  // namespace fitd::fitctl
