# Counts the primes up to `limit`.
BEGIN {
    for (n = 2; n <= limit; n++) {
        if (n in crossed) continue
        count++
        for (multiple = n * n; multiple <= limit; multiple += n) crossed[multiple]
    }
    print count
}
