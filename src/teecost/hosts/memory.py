"""Gives a VM all of its memory before it is measured.

A plain VM gets each page from its host on first use, and under SEV-SNP and TDX it has to accept
each one too. SEV and SEV-ES hold theirs from the start. The first runs would pay for that, and
some kinds more than others.
"""

from shlex import quote

from teecost.hosts import record
from teecost.hosts.site import Site

# It prints a word if it had to. The twentieth that it leaves is the last that Linux gives out.
TOUCH = r"""boot=$(cat /proc/sys/kernel/random/boot_id)
[ "$(cat {mark} 2>/dev/null)" != "$boot" ] || exit 0
free=$(sed -n 's/^MemFree: *\([0-9]*\).*/\1/p' /proc/meminfo)
echo 1000 >/proc/self/oom_score_adj
{programs}/teecost-trial --touch $((free / 20 * 19))
echo "$boot" >{mark}; echo touched"""


def touch_once(site: Site) -> None:
    """Write to its free memory, unless that has been done since it booted."""
    mark, programs = quote(f"{site.host.workdir}/memory-touched"), quote(site.programs)
    if site.host.run(TOUCH.format(mark=mark, programs=programs), 3600):
        now = record.collect(site.host)
        site.record = site.record | {key: now[key] for key in now.keys() & {"unaccepted_kib"}}
