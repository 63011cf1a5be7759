"""A stand-in for NASA's tarball: its layout, make variables and report, and no benchmark."""

import io
import tarfile

ROOT = "NPB3.4.3/NPB3.4-OMP"
# As in the suite, this writes the class and today's date into the benchmark.
SETPARAMS = r"""#include <stdio.h>
#include <time.h>
int main(int argc, char **argv) {
  char date[20];
  time_t now;
  time(&now);
  strftime(date, sizeof date, "%d %b %Y", localtime(&now));
  FILE *file = fopen("npbparams.h", "w");
  fprintf(file, "character(*), parameter :: class = '%s', compiled = '%s'\n", argv[2], date);
  return argc != 3 || fclose(file);
}
"""
CG = """include 'npbparams.h'
integer :: threads = 0, start, finish, rate
call system_clock(start, rate)
!$omp parallel reduction(+:threads)
threads = threads + 1
!$omp end parallel
call system_clock(finish)
print *, 'CG Benchmark Completed.'
print *, 'Class           = ', class
print '(a, f12.2)', ' Time in seconds = ', real(finish - start) / rate
print *, 'Total threads   = ', threads
print '(a, f12.2)', ' Mop/s total     = ', real(threads)
print *, 'Verification    =               SUCCESSFUL'
print *, 'Compile date    = ', compiled
end
"""
BENCHMARK = """include ../config/make.def
$(BINDIR)/{0}.$(CLASS).x:
\tcd ../sys; $(MAKE)
\t../sys/setparams {0} $(CLASS)
\t$(FC) -c $(FFLAGS) {0}.f90
\t$(FLINK) $(FLINKFLAGS) -o $@ {0}.o
"""
# FT does not compile. As in the suite, bin/ may be missing.
FILES = {
    "Makefile": "".join(
        f"{name}:\n\tcd {name.upper()}; $(MAKE) CLASS=$(CLASS)\n" for name in ("cg", "ft")
    ),
    "config/make.def.template": "FC = f77\nFFLAGS = -O\nUCC = cc\nBINDIR = ../bin\n",
    "sys/Makefile": "include ../config/make.def\nsetparams:\n\t$(UCC) -o setparams setparams.c\n",
    "sys/setparams.c": SETPARAMS,
    "CG/Makefile": BENCHMARK.format("cg"),
    "CG/cg.f90": CG,
    "FT/Makefile": BENCHMARK.format("ft"),
    "FT/ft.f90": "no Fortran at all\n",
}


def write_tarball(path, root=ROOT, extra=()):
    with tarfile.open(path, "w:gz") as archive:
        for name, text in FILES.items():
            member = tarfile.TarInfo(f"{root}/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
        for member in extra:
            archive.addfile(member)
    return path
