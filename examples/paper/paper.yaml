title: What a system call costs
hardware: 2 vCPUs of an AMD EPYC, with Gramine 1.9 and no SGX
panels: {rate: Rate}  # a title for each key that a view uses; Overhead is always there
items:
  fig01:
    title: Copying by block size
    caption: dd reads and writes blocks, so small ones are mostly system calls.
    notebook: figures
    experiment: NAME
    work: Compute  # the row of the overview that gets this figure's overheads
