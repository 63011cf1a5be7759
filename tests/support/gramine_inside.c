// What a program meets inside Gramine. gramine.py writes /.enclave: the bytes of the heap, and
// whether /dev/shm is untrusted memory.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static long heap, untrusted;
static char* window = (char*)0x400000000000;

__attribute__((constructor)) static void Start(void) {
  FILE* file = fopen("/.enclave", "r");
  if (!file || fscanf(file, "%ld %ld", &heap, &untrusted) != 2) _exit(99);
  fclose(file);
  setrlimit(RLIMIT_AS, &(struct rlimit){heap, RLIM_INFINITY});
}

__attribute__((destructor)) static void End(void) {
  cpu_set_t set;
  sched_getaffinity(0, sizeof set, &set);
  fprintf(stderr, "CPUs at the end: %d\n", CPU_COUNT(&set));
}

void* mmap(void* address, size_t bytes, int protection, int flags, int file, off_t offset) {
  if (untrusted && file >= 0 && flags & MAP_SHARED) {
    struct rlimit limit;
    getrlimit(RLIMIT_AS, &limit);
    limit.rlim_cur += bytes;
    setrlimit(RLIMIT_AS, &limit);
    address = __atomic_fetch_add(&window, (bytes | 4095) + 1, __ATOMIC_RELAXED);
  }
  return REAL(mmap)(address, bytes, protection, flags, file, offset);
}

long sysconf(int name) { return name == _SC_PHYS_PAGES ? heap / 4096 : REAL(sysconf)(name); }

int prctl(void) { return errno = ENOSYS, -1; }

long Syscall(long number, long a, long b, long c, long d, long e, long f) __asm__("syscall");
long Syscall(long number, long a, long b, long c, long d, long e, long f) {
  if (number == SYS_set_mempolicy || number == SYS_perf_event_open) return errno = ENOSYS, -1;
  return REAL(syscall)(number, a, b, c, d, e, f);
}
