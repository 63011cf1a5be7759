// Ends the processes of one run, and no others.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <vector>

namespace teecost {

std::vector<pid_t> Descendants();

// For a subreaper: asks each descendant to end, and then makes it.
void EndDescendants();

// Kills each other process that has `marker` open. All of a run's processes inherit that file,
// so this finds them even after their supervisor was killed.
void KillHolders(const std::filesystem::path& marker);

}  // namespace teecost
