// teecost-launch --ssbd on|off --report FILE [--small-pages] -- COMMAND...
//
// Sets the mitigation, writes the state that the kernel reports to FILE, and becomes COMMAND.
// Whether that state will do is for the reader of FILE to say. With --small-pages, neither
// COMMAND nor any process that it starts gets transparent huge pages.
#include <sys/prctl.h>

#include <cstdio>
#include <fstream>

#include "common/options.h"
#include "common/ssbd.h"

int main(int argc, char** argv) try {
  const teecost::Options options({argv + 1, argv + argc}, {"--ssbd", "--report"},
                                 {"--small-pages"});
  const std::string wanted = options.Text("--ssbd", "");
  if ((wanted != "on" && wanted != "off") || !options.Has("--report") ||
      options.Command().empty()) {
    throw teecost::UsageError("usage: --ssbd on|off --report FILE -- COMMAND...");
  }
  teecost::SetSsbd(wanted == "on");
  if (options.Has("--small-pages") && prctl(PR_SET_THP_DISABLE, 1UL, 0UL, 0UL, 0UL) != 0) {
    throw std::runtime_error("this kernel cannot deny a process its huge pages");
  }
  std::ofstream report(options.Text("--report", ""));
  report << teecost::SsbdState() << '\n';
  report.close();
  if (!report) throw std::runtime_error("cannot write " + options.Text("--report", ""));
  teecost::Exec(options.Command());
} catch (const std::exception& error) {
  std::fprintf(stderr, "teecost-launch: %s\n", error.what());
  return 125;
}
