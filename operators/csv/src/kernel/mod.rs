//! The vector operations under the index, for each instruction set. [`run`] picks at run time.

#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod x86;

/// The index looks at this many bytes at once, a bit for each.
pub(crate) const WORD: usize = 64;

pub(crate) trait Kernel: Copy {
    /// A bit for each of `bytes` that is `byte`.
    fn equal(self, bytes: &[u8; WORD], byte: u8) -> u64;

    /// Bit `n` is set if an odd number of the bits up to and including `n` are.
    #[inline(always)]
    fn running_parity(self, bits: u64) -> u64 {
        [1, 2, 4, 8, 16, 32].into_iter().fold(bits, |bits, shift| bits ^ bits << shift)
    }

    /// `bytes` closed up over those whose bit is set in `drops`, and anything behind them.
    #[inline(always)]
    fn without(self, mut bytes: [u8; WORD], mut drops: u64) -> [u8; WORD] {
        while let Some(last) = drops.checked_ilog2() {
            bytes.copy_within(last as usize + 1.., last as usize);
            drops ^= 1 << last;
        }
        bytes
    }

    /// `bytes` if they are UTF-8 without a NUL, which in a table means damage or UTF-16.
    #[inline(always)]
    fn text(self, bytes: &[u8]) -> Option<&str> {
        simdutf8::basic::from_utf8(bytes).ok().filter(|_| memchr::memchr(0, bytes).is_none())
    }

    /// Writes `base` plus the number of each set bit to the front of `out`, and anything behind them.
    #[inline(always)]
    fn positions(self, mut bits: u64, base: u32, out: &mut [u32; WORD]) {
        // In fixed groups, since a loop that ends at the last bit is mispredicted on every word.
        for group in out.as_chunks_mut::<4>().0 {
            for slot in group {
                *slot = base + bits.trailing_zeros();
                bits &= bits.wrapping_sub(1);
            }
            if bits == 0 {
                break;
            }
        }
    }
}

/// Work to be compiled once for each kernel. Its `run` must be `#[inline(always)]`.
pub(crate) trait Job {
    type Output;

    fn run(self, kernel: impl Kernel) -> Self::Output;
}

/// Runs `job` with the widest instructions that this processor has.
pub(crate) fn run<J: Job>(job: J) -> J::Output {
    #[cfg(target_arch = "x86_64")]
    if let Some(kernel) = x86::Avx512::detect() {
        return kernel.run(job);
    } else if let Some(kernel) = x86::Avx2::detect() {
        return kernel.run(job);
    }
    job.run(Portable)
}

/// See [`Kernel::text`].
pub(crate) fn as_text(bytes: &[u8]) -> Option<&str> {
    run(AsText(bytes))
}

struct AsText<'a>(&'a [u8]);

impl<'a> Job for AsText<'a> {
    type Output = Option<&'a str>;

    #[inline(always)]
    fn run(self, kernel: impl Kernel) -> Self::Output {
        kernel.text(self.0)
    }
}

/// Eight bytes at a time in ordinary registers.
#[derive(Clone, Copy)]
struct Portable;

impl Kernel for Portable {
    #[inline(always)]
    fn equal(self, bytes: &[u8; WORD], byte: u8) -> u64 {
        const LOW: u64 = u64::from_ne_bytes([0x7f; 8]);
        bytes.as_chunks::<8>().0.iter().enumerate().fold(0, |bits, (index, eight)| {
            let differences = u64::from_le_bytes(*eight) ^ u64::from_ne_bytes([byte; 8]);
            let zeros = !(((differences & LOW) + LOW) | differences | LOW);
            bits | ((zeros >> 7).wrapping_mul(0x0102_0408_1020_4080) >> 56) << (8 * index)
        })
    }
}
