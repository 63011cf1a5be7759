title: Databases in confidential VMs
citation: "Qiu, Taft, Shraer, Kollios: The Price of Privacy: A Performance Study of Confidential Virtual Machines for Database Systems. DaMoN 2024, doi:10.1145/3662010.3663440"
hardware: Google Cloud n2d-standard-16 (AMD EPYC Milan)
kinds: [sev]
related: [sev-es, sev-snp, tdx]
order: 1
finding: AMD SEV costs CockroachDB up to 18 % on TPC-C, and up to 13 % on TPC-H.
rests_on: [tpcc-worst, tpch-worst]
setup:
  config: config/sev.yaml
  hardware: An SEV VM and its plain twin, and further pairs for the network (docs/sev-hosts.md).
  untried: No experiment has run in an SEV VM. CockroachDB has run only as a stand-in.
terms:
  gramine: Gramine's library OS without SGX. It is no TEE
  ssbd: a plain process with speculative store bypass disabled. It is no TEE, and says nothing about SEV
panels:
  rate: Rate
  throughput: Throughput
  latency: Latency
  time: Time
  size: Size
  efficiency: Efficiency
  p90: P90 of New-Order
  sweep: Sweep
  cache-misses: Cache misses
  last-level-rate: Last-level miss rate, simulated by Cachegrind
  last-level-misses: Last-level misses, simulated by Cachegrind
  first-level-rate: First-level miss rate, simulated by Cachegrind
  disks: "{}"
  engine: "{}"
  summary: Summary
  set-up: Set-up
  cpu: CPU
  memory: Memory
  disk: Disk
  network: Network
  one-vm: Cluster in one VM
  tpcc: TPC-C
  ycsb: YCSB
  tpch: TPC-H
  join: Join
items:
  table1:
    title: CPU speed
    caption: One thread of sysbench tests numbers for primality, up to four limits. Its data stay in the processor.
    section: "5.1"
    notebook: microbenchmarks
    experiment: cpu
    side_by_side: true
  fig01:
    title: Memory throughput
    caption: The throughput that sysbench loses under SEV, on a buffer that fits in the L3 cache and on one that does not.
    section: "5.2"
    notebook: microbenchmarks
    missing: The paper's text gives no exact overhead and no simulated miss rate.
    experiment: memory
    side_by_side: true
  table2:
    title: Persistent SSDs
    caption: fio on persistent disks of two sizes, beside the limits that the cloud sets for them.
    section: "5.3"
    notebook: microbenchmarks
    experiment: fio
    mechanisms: [bounce]
    needs: &disk "It needs fio's four jobs, which the smoke scale leaves out, on a disk that the config does not set beside one of the other table: see docs/experiments.md."
    side_by_side: true
  table3:
    title: Local SSDs
    caption: fio on the largest number of local NVMe disks that the machine type allows, beside their documented limits.
    section: "5.3"
    notebook: microbenchmarks
    experiment: fio
    mechanisms: [bounce]
    needs: *disk
    side_by_side: true
  fig02:
    title: Network latency
    caption: TCP round trips between two confidential VMs, against those between two regular VMs, within a zone and across regions.
    section: "5.4"
    notebook: microbenchmarks
    missing: The paper's text gives no latency, and no overhead across regions.
    experiment: netperf
    mechanisms: [bounce]
    side_by_side: true
  fig03:
    title: Network throughput
    caption: A TCP stream between two confidential VMs, against one between two regular VMs, within a zone and across regions.
    section: "5.4"
    notebook: microbenchmarks
    missing: The paper's text gives no throughput, and no overhead across regions.
    experiment: netperf
    mechanisms: [bounce]
    side_by_side: true
  fig04:
    title: TPC-C on a cluster
    caption: New-Order transactions per minute, and the most warehouses at which response times pass. The paper has three CockroachDB nodes, each in its own VM.
    section: "6.1"
    notebook: databases
    experiment: tpcc
    mechanisms: [bounce]
    missing: The paper's text gives only the peak throughputs, not the curves.
  fig05:
    title: YCSB on a cluster
    caption: Three CockroachDB nodes serve reads and updates (A) or reads alone (C). In one large VM they need no network device, in three VMs they do.
    section: "6.1"
    notebook: databases
    hardware: Google Cloud, three n2d-standard-16 or one n2d-standard-48 (AMD EPYC Milan)
    missing: The paper's text gives no throughput.
    experiment: ycsb
    mechanisms: [bounce]
  fig06:
    title: Overhead of each TPC-H query
    caption: The 22 queries run one after another on a single node. "All" stands for their total time. Measured overheads are also set against the memory of each query's largest operator.
    section: "6.2"
    notebook: databases
    experiment: tpch
    missing: The paper's text gives no time of a single query, and an exact overhead only for Q9.
  fig07:
    title: Hash join against merge join
    caption: One join of lineitem and orders, forced to each algorithm. In the paper, the faster plan on a regular VM is the slower one under SEV. Measured panels also vary the selectivity, and time the planner's own choice.
    section: "6.2"
    notebook: databases
    experiment: plans
    missing: The paper's text omits the query's select list.
extras:
  tpch:
    called: Not in the paper
    title: TPC-H on every kind of target
    section: "6.2"
    caption: Each query's time on a target, relative to the same engine on that target's baseline. "All" stands for the total time.
    notebook: beyond
    experiment: tpch
    side_by_side: true
  tpcc:
    called: Not in the paper
    title: TPC-C on every kind of target
    section: "6.1"
    caption: New-Orders a minute on a target, relative to the same engine on that target's baseline.
    notebook: beyond
    experiment: tpcc
    side_by_side: true
