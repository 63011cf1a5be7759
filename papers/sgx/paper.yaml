title: Analytical queries in Intel SGXv2
citation: "Lutsch, El-Hindi, Heinrich, Ritter, István, Binnig: Benchmarking Analytical Query Processing in Intel SGXv2. EDBT 2025, doi:10.48786/EDBT.2025.41"
hardware: 2 × Intel Xeon Gold 6326
kinds: [sgx]
order: 3
finding: Joins lose much of their speed in an enclave, and reordered loops win most of it back.
rests_on: [radix-join-loss, one-thread-before, one-thread-after, optimised-join-near-plain]
setup:
  config: config/sgx.yaml
  hardware: An Intel host with SGXv2 and Gramine, with two sockets for numa (docs/sgx-host.md).
  untried: No experiment has run in an enclave. Gramine has run without SGX, in its direct mode.
terms:
  gramine: Gramine's library OS without SGX. It is no TEE
  DiE: data in the enclave
  DoE: data outside it
  M: mitigation on
  O: optimised loops
  tuned: teecost's own fastest variant, which the paper does not have
# The paper's name for a measured series, by its kind of target and its suffix.
series:
  plain: Plain CPU
  plain O: Plain CPU O
  plain remote: Plain CPU, remote
  ssbd: Plain CPU M
  ssbd O: Plain CPU O+M
  sgx: SGX DiE
  sgx O: SGX DiE O
  sgx DoE: SGX DoE
  sgx remote: SGX DiE, remote
reads:
  overview: hosts
panels:
  relative: Relative throughput
  throughput: Throughput
  phases: Phases at {}
  misses: LLC misses
  reads: Reads
  writes: Writes
  chase: Pointer chase
  plain-loops: Plain loops
  unrolled-loops: Unrolled and reordered
  plain-loop: Plain loop
  unrolled-loop: Unrolled by 9 and reordered
  scalar: Scalar
  vectorised: Vectorised
  tables: "{}"
  as-published: As published
  as-described: As described
  published: SF {}, as published
  described: SF {}, as described
  median: Median
  largest: Largest
  printed: Printed
  radix-join: RHO
  repetitions: Repetitions
items:
  fig01:
    title: Three joins in an enclave
    caption: A join designed for SGXv1, a radix join and the same radix join with reordered loops, beside the last without an enclave. 16 threads join 100 MiB with 400 MiB.
    section: "1"
    notebook: overview
    experiment: join
    mechanisms: [ssbd]
  fig02:
    title: Enclaves on two sockets
    caption: Enclave pages are encrypted in a reserved part of memory and on the link between sockets, and are plain only inside the processor.
    section: "2"
    notebook: overview
    diagram: true
  table1:
    title: Hardware
    caption: The server of all the paper's experiments, beside the machines of your campaign.
    section: "3"
    notebook: overview
  fig03:
    title: Five join algorithms
    caption: Input rows joined per second by 16 threads, for tables of 100 and 400 MiB and before any optimisation for the enclave.
    section: "4"
    notebook: joins
    experiment: join
    mechanisms: [ssbd]
  fig04:
    title: A hash join by table size and phase
    caption: One thread probes with 1,000 MiB. The share of its throughput that the join keeps in the enclave, and the time of each phase for the largest build table.
    section: "4.1"
    notebook: joins
    experiment: join
    mechanisms: [ssbd, small-pages]
  fig05:
    title: Random reads and writes by array size
    caption: The share of their plain throughput that independent 8-byte accesses at random positions keep in the enclave, on one thread.
    section: "4.1"
    notebook: joins
    experiment: random
    mechanisms: [small-pages]
  fig06:
    title: Phases of the radix join
    caption: One thread joins 100 MiB with 400 MiB in two partitioning passes, with plain loops and with unrolled, reordered ones.
    section: "4.2"
    notebook: histogram
    experiment: join
    mechanisms: [ssbd]
  fig07:
    title: Histogram time by number of bins
    caption: One thread counts 8-byte tuples by radix, with the plain loop and with one that computes nine bins before it stores to any.
    section: "4.2"
    notebook: histogram
    experiment: histogram
    mechanisms: [ssbd]
  fig08:
    title: Histogram time by unroll factor
    caption: The same work with 32 bins, by the number of bins computed before the first store, in general registers and in vector registers.
    section: "4.2"
    notebook: histogram
    experiment: histogram
    mechanisms: [ssbd]
  fig09:
    title: Optimised joins at three sizes
    caption: The radix join and the hash join on 16 threads, with and without unrolled, reordered loops.
    section: "4.2"
    notebook: histogram
    experiment: join
    mechanisms: [ssbd]
  fig10:
    title: A join on one and two sockets
    caption: The optimised radix join on the 16 cores of one socket and the 32 of both. The published two-socket baseline is computed; the second panel has only what was run.
    section: "4.3"
    notebook: runtime
    experiment: numa
    missing: The authors' files hold no run on tables partitioned across both sockets, and the experiment numa, which measures the other bars, makes none.
    by_hand: run `teecost kernel join --variant unrolled --build-rows 6553600 --probe-rows 26214400 --threads 16 --memory-node N --cpus LIST` for both nodes at once, each with the list of its CPUs, and take the longer time.
  fig11:
    title: A mutex on the task queue
    caption: The optimised radix join with partitions so small that its 16 threads contend for tasks, with a lock-free queue and with a mutex.
    section: "4.4"
    notebook: runtime
    experiment: join
  fig12:
    title: Allocating the join's result
    caption: The optimised radix join writes out its result on 16 threads, into memory that is there already or that it must first obtain.
    section: "4.4"
    notebook: runtime
    experiment: join
  fig13:
    title: A one-thread scan by column size
    caption: An AVX-512 range filter reads one-byte values and writes a bit vector, with the column inside and outside the enclave.
    section: "5.1"
    notebook: scans
    experiment: scan
  fig14:
    title: Scans by number of threads
    caption: The same scan over 16 GiB, on the cores of one socket.
    section: "5.2"
    notebook: scans
    experiment: scan
  fig15:
    title: Scans by write rate
    caption: 16 threads scan 4 GiB and write an 8-byte row id for each match, so the selectivity sets how much they write.
    section: "5.3"
    notebook: scans
    experiment: scan
  fig16:
    title: Scans of the other socket's memory
    caption: A scan of 16 GiB in local memory, and over the link between the sockets with and without an enclave.
    section: "5.4"
    notebook: scans
    experiment: numa
  fig17:
    title: Four TPC-H queries
    caption: The scans and joins of four queries on 16 threads. The published bars add up selections and joins; a query's whole time also has the copies between its joins.
    section: "6"
    notebook: scans
    experiment: query
    mechanisms: [ssbd]
  table2:
    title: Slowdown by access pattern
    caption: The extra time in an enclave for three access patterns and two data sizes, computed from the figures' data, beside the paper's estimates.
    section: "7"
    notebook: scans
