title: Analytical queries in Intel SGXv2
citation: "Lutsch, El-Hindi, Heinrich, Ritter, István, Binnig: Benchmarking Analytical Query Processing in Intel SGXv2. EDBT 2025, doi:10.48786/EDBT.2025.41"
hardware: 2 × Intel Xeon Gold 6326
kinds: [sgx]
items:
  fig07:
    title: Histogram time by number of bins
    caption: One thread counts 8-byte tuples by radix, with the plain loop and with one that computes nine bins before it stores to any.
    section: "4.2"
    notebook: histogram
    experiment: histogram
  fig08:
    title: Histogram time by unroll factor
    caption: The same work with 32 bins, by the number of bins computed before the first store, in general registers and in vector registers.
    section: "4.2"
    notebook: histogram
    experiment: histogram
