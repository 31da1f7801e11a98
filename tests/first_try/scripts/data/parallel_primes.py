# Count the primes below 40,000 in several processes.
import math
from multiprocessing import Pool


def count_primes(bounds):
    low, high = bounds
    return sum(all(n % d for d in range(2, math.isqrt(n) + 1)) for n in range(max(low, 2), high))


if __name__ == "__main__":
    chunks = [(start, start + 10_000) for start in range(0, 40_000, 10_000)]
    with Pool(2) as pool:
        counts = pool.map(count_primes, chunks)
    for (low, high), count in zip(chunks, counts):
        print(f"{low:>6}-{high}: {count}")
    print("Total:", sum(counts))
