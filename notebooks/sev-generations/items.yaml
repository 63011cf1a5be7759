title: Three generations of AMD SEV
citation: "Yan, Gopalan: Performance Overheads of Confidential Virtual Machines"
hardware: 2 × AMD EPYC 7763
kinds: [sev, sev-es, sev-snp]
items: {}
