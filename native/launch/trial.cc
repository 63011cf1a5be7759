// teecost-trial [--huge-pages]
//
// Does nothing, so that a target can show what its launch leaves. With --huge-pages, it asks for
// some and holds them for long enough that the supervisor sees them.
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

int main(int argc, char** argv) {
  if (argc == 1) return 0;
  if (argc > 2 || std::strcmp(argv[1], "--huge-pages") != 0) return 2;
  constexpr size_t kBytes = 32 << 20;
  void* const pages =
      mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return 1;
  madvise(pages, kBytes, MADV_HUGEPAGE);
  std::memset(pages, 1, kBytes);
  usleep(200'000);
}
