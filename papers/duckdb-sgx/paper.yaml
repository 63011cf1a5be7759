title: DuckDB in Intel SGXv2
citation: "Battiston, Felius, Ansmink, Kuiper, Boncz: DuckDB-SGX2: The Good, The Bad and The Ugly within Confidential Analytical Query Processing. DaMoN 2024, doi:10.1145/3662010.3663447"
hardware: An Intel server with SGXv2, under Gramine
kinds: [sgx]
order: 5
finding: Tuned, TPC-H takes under twice its time in an enclave.
rests_on: [under-twice]
setup:
  config: config/sgx.yaml
  hardware: An Intel host with SGXv2 and Gramine (docs/sgx-host.md).
  untried: No experiment has run in an enclave. DuckDB has run under Gramine without SGX.
settings:
  tpch: {engines: [duckdb]}
terms:
  gramine: Gramine's library OS without SGX. It is no TEE
  ssbd: a plain process with speculative store bypass disabled. It is no TEE
panels:
  slowdown: All 22 queries, against the baseline
  time: All 22 queries
items:
  queries:
    called: Figure A
    title: Overhead of each TPC-H query on DuckDB
    section: Abstract
    caption: The time that an enclave with encrypted Parquet files adds, at scale factor 30, with each of two allocators. We draw it from the authors' result files, and it is not one of their figures.
    notebook: tpch
    experiment: tpch
    mechanisms: [gramine]
  configurations:
    called: Figure B
    title: What the configuration of the enclave costs
    section: Abstract
    caption: The total time of the 22 queries in each configuration that the authors' result files hold. We draw it from those files, and it is not one of their figures.
    notebook: tpch
    experiment: tpch
    mechanisms: [gramine]
