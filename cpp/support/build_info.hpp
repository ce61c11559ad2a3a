// What this module was built with, and what the CPU under it can run.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace sgot {

std::map<std::string, std::string> build_info();

// Slowest first. Ask the baseline module: the others may use their instructions to answer.
std::vector<std::string> runnable_instruction_sets();

}  // namespace sgot
