// The kernels as commands. Each prints a JSON line per repetition.
#pragma once

#include <string>
#include <vector>

namespace teecost {

void HistogramCommand(const std::vector<std::string>& words);
void JoinCommand(const std::vector<std::string>& words);
void QueryCommand(const std::vector<std::string>& words);
void RandomCommand(const std::vector<std::string>& words);
void ScanCommand(const std::vector<std::string>& words);
void StreamCommand(const std::vector<std::string>& words);

}  // namespace teecost
