#include "launch/resources.h"

#include <linux/perf_event.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <initializer_list>
#include <sstream>
#include <vector>

#include "launch/descendants.h"

namespace teecost {
namespace {

// Reading a process's huge pages walks its page tables. All looks together may take so many
// seconds, and this share of the run's time.
constexpr double kLookingSeconds = 0.005, kLookingShare = 0.005;

double Seconds(const timeval& time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

// Adds up the numbers that follow these words at the start of a line.
uint64_t SumOf(const std::string& path, std::initializer_list<const char*> words) {
  std::ifstream file(path);
  uint64_t sum = 0;
  for (std::string line; std::getline(file, line);) {
    const size_t end = line.find(' ');
    if (std::ranges::find(words, line.substr(0, end)) != words.end()) {
      sum += std::stoull(line.substr(end));
    }
  }
  return sum;
}

uint64_t HugePagesMade() {
  return SumOf("/proc/vmstat", {"thp_fault_alloc", "thp_collapse_alloc", "thp_file_alloc"});
}

// Every byte over the loopback is both received and sent, so it counts twice.
double NetworkBytes() {
  std::ifstream file("/proc/net/dev");
  double total = 0;
  for (std::string line; std::getline(file, line);) {
    if (line.find(':') == std::string::npos) continue;
    std::istringstream fields(line.substr(line.find(':') + 1));
    std::vector<double> columns(9);
    for (double& column : columns) fields >> column;
    total += columns[0] + columns[8];
  }
  return total;
}

// Counts that only grow. A run's share is their difference.
std::map<std::string, double> ReadTotals() {
  std::ifstream stat("/proc/stat");
  std::string word;
  double user = 0, nice = 0, system = 0, idle = 0, io = 0, irq = 0, soft_irq = 0, steal = 0;
  stat >> word >> user >> nice >> system >> idle >> io >> irq >> soft_irq >> steal;
  const auto ticks = static_cast<double>(sysconf(_SC_CLK_TCK));
  std::map<std::string, double> totals = {{"host_busy_seconds", (user + nice + system) / ticks},
                                          {"io_wait_seconds", io / ticks},
                                          {"steal_seconds", steal / ticks},
                                          {"network_bytes", NetworkBytes()}};
  // Unlike I/O wait, this also grows while other tasks keep the CPUs busy. Some kernels lack it.
  if (std::ifstream pressure("/proc/pressure/io"); std::getline(pressure, word)) {
    totals["io_stall_seconds"] = std::stod(word.substr(word.rfind('=') + 1)) / 1e6;
  }
  // A process's own counts include those of the children that it has reaped.
  if (const uint64_t calls = SumOf("/proc/self/io", {"syscr:", "syscw:"})) {
    totals["io_calls"] = static_cast<double>(calls);
  }
  return totals;
}

// Counts in user mode, in this process and in all that it starts afterwards.
int OpenCounter(uint64_t what) {
  perf_event_attr event{};
  event.size = sizeof event;
  event.type = PERF_TYPE_HARDWARE;
  event.config = what;
  event.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  event.inherit = event.exclude_kernel = event.exclude_hv = 1;
  return static_cast<int>(syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC));
}

// Zero unless it counted all the time. A counter that had to take turns gives only a part.
uint64_t ReadCounter(int file) {
  struct {
    uint64_t count, enabled, running;
  } values{};
  const bool whole = read(file, &values, sizeof values) == sizeof values;
  return whole && values.running == values.enabled ? values.count : 0;
}

}  // namespace

bool HasHardwareCounters() { return ReadCounter(OpenCounter(PERF_COUNT_HW_INSTRUCTIONS)) > 0; }

Resources::Resources(bool hardware_counters)
    : before_(ReadTotals()), huge_pages_made_(HugePagesMade()) {
  if (!hardware_counters) return;
  // Each further counter makes a context switch slower, above all in a virtual machine.
  counters_ = {{"cycles", OpenCounter(PERF_COUNT_HW_CPU_CYCLES)},
               {"instructions", OpenCounter(PERF_COUNT_HW_INSTRUCTIONS)},
               {"cache_misses", OpenCounter(PERF_COUNT_HW_CACHE_MISSES)}};
}

void Resources::LookForHugePages() {
  if (seconds_looking_ > kLookingSeconds + kLookingShare * SecondsSince(start_)) return;
  // No process can hold more than at the last look unless the machine has made a new one.
  const uint64_t made = HugePagesMade();
  if (made == huge_pages_made_) return;
  const auto start = Clock::now();
  uint64_t kib = 0;
  for (const pid_t pid : Descendants()) {
    kib += SumOf("/proc/" + std::to_string(pid) + "/smaps_rollup",
                 {"AnonHugePages:", "ShmemPmdMapped:"});
  }
  huge_pages_made_ = made;
  huge_page_bytes_ = std::max(huge_page_bytes_, kib << 10);
  seconds_looking_ += SecondsSince(start);
}

void Resources::AddTo(JsonLine& line) const {
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  const double user = Seconds(usage.ru_utime), system = Seconds(usage.ru_stime);
  line.Add("cpu_seconds", user + system).Add("user_seconds", user).Add("system_seconds", system);
  line.Add("minor_faults", usage.ru_minflt).Add("major_faults", usage.ru_majflt);
  line.Add("voluntary_switches", usage.ru_nvcsw).Add("involuntary_switches", usage.ru_nivcsw);
  line.Add("disk_read_bytes", 512 * usage.ru_inblock);
  line.Add("disk_written_bytes", 512 * usage.ru_oublock);
  line.Add("huge_page_bytes", huge_page_bytes_);
  for (const auto& [name, total] : ReadTotals()) {
    // I/O wait can run backwards, and an interface can go away.
    if (before_.contains(name)) line.Add(name, std::max(0.0, total - before_.at(name)));
  }
  for (const auto& [name, file] : counters_) {
    if (const uint64_t count = ReadCounter(file)) line.Add(name, count);
  }
}

}  // namespace teecost
