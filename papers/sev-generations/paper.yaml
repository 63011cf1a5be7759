title: Three generations of AMD SEV
citation: "Yan, Gopalan: Performance Overheads of Confidential Virtual Machines"
hardware: 2 × AMD EPYC 7763
kinds: [sev, sev-es, sev-snp]
related: [tdx]
order: 2
finding: SEV hardly slows computing, but costs disks up to 56 % and the network 36 %.
rests_on: [sysbench, disk, tcp]
setup:
  config: config/sev-guests.yaml
  hardware: A bare-metal AMD EPYC with SEV-SNP, and a second machine for the load (docs/sev-hosts.md).
  untried: Guests have run only plain and emulated.
terms:
  gramine: Gramine's library OS without SGX. It is no TEE
  ssbd: a plain process with speculative store bypass disabled. It is no TEE, and says nothing about SEV
reads:
  testbed: hosts
panels:
  testbed: Testbed
  vm-size: VM size
  boot-time: Boot time
  host-memory: Host memory
  sysbench: Sysbench
  7-zip: 7-Zip
  bandwidth: Bandwidth
  redis: Redis
  disk: Disk
  network: Network, as received
  udp-loss: UDP datagrams lost
  throughput: Throughput
  time: Time
  unpinned: Without pinning
  summary: Summary
  platform: Platform
  topology: Topology
  boot-time-added: Boot time added to the generation before
  set-up: Set-up
  stream: STREAM bandwidth
  link: Physical link
  bridge: Host bridge
  npb-duration: NPB duration
items:
  fig01:
    title: Address translation under SEV
    caption: One bit in the guest's page table decides whether a page is encrypted. The VM's address space identifier selects the key.
    section: "II-A"
    notebook: testbed
    diagram: true
  fig02:
    title: A CPUID exit with and without SEV-ES
    caption: The hypervisor cannot read encrypted registers, so a handler in the guest first copies what it needs to shared memory.
    section: "II-B"
    notebook: testbed
    diagram: true
  fig03:
    title: The reverse map table of SEV-SNP
    caption: After the page walk, the hardware looks up who owns the host page. One access passes that check and one fails it.
    section: "II-C"
    notebook: testbed
    diagram: true
  table1:
    called: Table I
    title: The testbed
    caption: The hardware and software of the paper's host, beside the machines of your campaign.
    section: "III"
    notebook: testbed
  fig04:
    title: CPU topology of the host
    caption: Each socket holds several dies of cores around one I/O die. Memory is slower to reach from another die, and slower still from the other socket. The machines of your campaign follow, with the places of their guests.
    section: "III-A"
    notebook: testbed
    diagram: true
  table2:
    called: Table II
    title: VM sizes
    caption: The paper's three VMs and the dies that they are pinned to, beside the guests or the machines of your campaign.
    section: "III-A"
    notebook: testbed
  fig05:
    title: How an SEV VM boots
    caption: The secure processor encrypts and hashes the guest's memory, and the VM starts only once its owner accepts the hash.
    section: "III-B"
    notebook: testbed
    diagram: true
  table3:
    called: Table III
    title: Boot time
    caption: Seconds from the QEMU command until the guest has started all its services, and the memory that QEMU then holds on the host, by VM size and generation.
    section: "III-B"
    notebook: testbed
    experiment: boot
    by_hand: fill in config/sev-guests.yaml for an SEV host, and run scripts/run snakemake --cores 4 all --configfile config/sev-guests.yaml --config only=boot
  fig06:
    title: Overhead of CPU-bound work
    caption: The share of a General VM's rate that Sysbench's prime test and 7-Zip's LZMA benchmark lose under each generation.
    section: "III-D"
    notebook: benchmarks
    missing: The text gives only upper bounds.
    experiment: cpu,sevenzip
  fig07:
    title: Overhead of STREAM
    caption: The share of a General VM's memory bandwidth that each kernel loses, in the Medium and the Large VM.
    section: "III-E"
    notebook: benchmarks
    missing: The text gives one bound, and none for Copy or the Large VM.
    experiment: stream
  fig08:
    title: Overhead of Redis
    caption: The share of a General VM's requests per second that a Redis server in the Small VM loses. Its clients run on a second machine.
    section: "III-E"
    notebook: benchmarks
    missing: The text bounds SEV-ES and SEV-SNP together, and gives no value for either.
    experiment: redis
    mechanisms: [bounce]
  fig09:
    title: Overhead of disk and network I/O
    caption: The share of a General VM's disk operations and network throughput that the Medium VM loses. The traffic crosses a bridge on the host, and no physical link.
    section: "III-F"
    notebook: benchmarks
    missing: The text gives no disk value for SEV or SEV-SNP, and no network value by generation.
    experiment: fio,iperf3
    mechanisms: [bounce]
  fig10:
    title: Overhead of the NAS Parallel Benchmarks
    caption: Six OpenMP benchmarks of class D in the Large VM. The text puts no number on them.
    section: "III-G"
    notebook: benchmarks
    missing: The text gives no value for any bar, and names only one of the benchmarks.
    experiment: npb
