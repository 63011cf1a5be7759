title: Databases in AWS Nitro Enclaves
citation: "Lutsch, Franck, El-Hindi, István, Binnig: An Analysis of AWS Nitro Enclaves for Database Workloads. DaMoN 2025, doi:10.1145/3736227.3736234"
hardware: AWS EC2
kinds: [nitro]
order: 4
finding: The way into an enclave, through proxies and VSOCK, makes Redis over 10 times as slow.
rests_on: [redis-throughput-tenfold, redis-latency-tenfold]
setup:
  config: config/nitro.yaml
  hardware: An EC2 instance with Nitro Enclaves, and a second one for the network (docs/nitro-host.md).
  untried: No experiment has run in an enclave. nitro-cli has run only as a stand-in.
terms:
  gramine: Gramine's library OS without SGX. It is no TEE
  ssbd: a plain process with speculative store bypass disabled. It is no TEE, and says nothing about Nitro
panels:
  throughput: Throughput
  latency: Latency
  failed: Failed runs
  in: Into the enclave
  out: Out of the enclave
  loopback: "For reference: TCP on loopback, {} the server"
  published: As published
  unfiltered: As published, nothing omitted
  described: As described
  no-enclave: Four streams into a server, without an enclave
  together: All enclaves together
  one-enclave: One enclave
  median: Median
  tail: 99.9th percentile
  makers: Makers
  generations: Intel generations
  other-types: Other instance types
  interface: Network interface
  vsock: VSOCK
  proxy-throughput: "Throughput: {}"
  proxy-failed: "Failed runs: {}"
  path: "{}"
items:
  fig01:
    title: A cloud database in a Nitro Enclave
    section: "1"
    caption: >-
      The enclave has neither network nor disk, so its host instance relays all traffic over
      VSOCK. The customer trusts AWS, and need not trust the service provider.
    notebook: architecture
    diagram: true
  fig02:
    title: What three kinds of TEE trust
    section: "2"
    caption: >-
      The trusted parts of a process-based TEE, a confidential VM and a Nitro Enclave. Only the
      last trusts the hypervisor and the cloud operator.
    notebook: architecture
    diagram: true
  fig03:
    title: Redis and its clients inside one enclave
    section: "4.1"
    caption: >-
      Throughput of four Redis operations over loopback, on the host and inside an enclave. The
      paper states that the two are equal.
    notebook: redis
    hardware: AWS c6in.16xlarge, according to the paper
    missing: The paper's text names neither the operations nor their throughput.
    experiment: colocated
  fig04:
    title: Where client, proxies and server run
    section: "4.1"
    caption: The five settings of Figures 5 and 9, three without an enclave and two with one.
    notebook: redis
    diagram: true
  fig05:
    title: Redis with its clients outside the enclave
    section: "4.1"
    caption: >-
      Throughput and median latency of SET in the five settings, with 10 clients and a pipeline
      depth of 3.
    notebook: redis
    hardware: AWS c6i.16xlarge (LL, LLP, LNE) and c6in.16xlarge (N, NNE)
    experiment: relayed
    mechanisms: [proxied]
  fig06:
    title: VSOCK throughput by instance type and streams
    section: "4.2"
    caption: >-
      iperf3 between a host instance and an enclave that has half of its vCPUs, in each direction.
    notebook: vsock
    hardware: AWS c6i.2xlarge, c6i.4xlarge, c6i.8xlarge and c6in.8xlarge
    boxes: true
    experiment: bandwidth
    side_by_side: true
  fig07:
    title: Throughput by message size
    section: "4.2"
    caption: >-
      iperf3 over VSOCK into an enclave, and over TCP/IP between two instances. The paper plots
      other runs than it describes, so both are shown.
    notebook: vsock
    hardware: >-
      AWS c6i.2xlarge (VSOCK as published), c6in.8xlarge (VSOCK as described) and a type that the
      files do not record (TCP/IP)
    experiment: bandwidth
  fig08:
    title: VSOCK throughput of several enclaves
    only_tee: true
    section: "4.2"
    caption: >-
      The summed throughput of one to four enclaves on one host instance, each with two vCPUs and
      a client with four streams.
    notebook: vsock
    hardware: AWS c6i.4xlarge by the paper, c6in.4xlarge by the authors' README
    experiment: bandwidth
  fig09:
    title: Round-trip latency by message size
    section: "4.2"
    caption: >-
      The median and the 99.9th percentile of a round trip in the five settings, with one request
      in flight.
    notebook: vsock
    hardware: AWS c6in.8xlarge
    experiment: roundtrip
    mechanisms: [proxied]
  fig10:
    title: VSOCK throughput by processor
    only_tee: true
    section: "4.2"
    caption: >-
      iperf3 with four streams into an enclave with four vCPUs, on processors of three makers and
      on three generations of Intel's.
    notebook: vsock
    hardware: AWS c5.2xlarge, c6i.2xlarge, c7i.2xlarge, c6a.2xlarge and c6g.2xlarge
    boxes: true
    experiment: bandwidth
    side_by_side: true
extras:
  proxies:
    called: Not in the paper
    title: Proxies compared
    section: "4.1"
    caption: >-
      Throughput and failure rate of Redis's SET behind each proxy, by the number of clients, with
      a pipeline depth of 3.
    notebook: beyond
    experiment: proxies
  wakeup:
    called: Not in the paper
    title: Round trips after a pause
    section: "4.2"
    caption: >-
      The median round trip of a 64-byte reply by the pause before it, when every program on the
      path sleeps while it waits, and when all poll.
    notebook: beyond
    experiment: wakeup
