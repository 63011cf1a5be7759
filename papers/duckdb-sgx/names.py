"""Our reading of the names of the authors' files.

Their repository explains only the prefix: c or u for compressed or not, then e or u for encrypted
or not. We take gcm for the cipher, malloc for glibc's allocator in place of jemalloc, numa for
threads on both sockets, and 128gb for an enclave that is larger than the protected memory.
"""

PLAIN, JEMALLOC, MALLOC = "No enclave", "SGX, jemalloc", "SGX, glibc's malloc"
USUAL, UNCOMPRESSED = "encrypted", "encrypted, uncompressed"
LARGE, NUMA = "encrypted, 128 GB enclave", "encrypted, two sockets"
# By file, its series and what else sets it apart. Unless that says otherwise, data are compressed.
FILES = {
    "cu_baseline": (PLAIN, "clear"),
    "uu_baseline": (PLAIN, "clear, uncompressed"),
    "ce_baseline_gcm": (PLAIN, USUAL),
    "ue_baseline_gcm": (PLAIN, UNCOMPRESSED),
    "ce_baseline": (PLAIN, "other cipher"),
    "ue_baseline": (PLAIN, "other cipher, uncompressed"),
    "ce_sgx_gcm": (JEMALLOC, USUAL),
    "ue_sgx_gcm": (JEMALLOC, UNCOMPRESSED),
    "ce_sgx_gcm_128gb": (JEMALLOC, LARGE),
    "ce_sgx_gcm_malloc": (MALLOC, USUAL),
    "ce_sgx_gcm_malloc_numa": (MALLOC, NUMA),
}
