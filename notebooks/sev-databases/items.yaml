title: Databases in confidential VMs
citation: "Qiu, Taft, Shraer, Kollios: The Price of Privacy: A Performance Study of Confidential Virtual Machines for Database Systems. DaMoN 2024, doi:10.1145/3662010.3663440"
hardware: Google Cloud n2d-standard-16 (AMD EPYC Milan)
kinds: [sev]
items:
  fig06:
    title: Overhead of each TPC-H query
    caption: The 22 queries run one after another on a single node. "All" is the overhead of their total time.
    section: "6.2"
    notebook: olap
    experiment: tpch
