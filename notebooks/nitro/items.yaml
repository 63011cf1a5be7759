title: Databases in AWS Nitro Enclaves
citation: "Lutsch, Franck, El-Hindi, István, Binnig: An Analysis of AWS Nitro Enclaves for Database Workloads. DaMoN 2025, doi:10.1145/3736227.3736234"
hardware: AWS EC2
kinds: [nitro]
items: {}
