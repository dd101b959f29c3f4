//! The vector operations under the index, for each instruction set. [`run`] picks at run time.

#![cfg_attr(target_arch = "x86_64", expect(unsafe_code))]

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

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::is_x86_feature_detected as has;
    use std::arch::x86_64::*;

    use super::{Job, Kernel, WORD};

    /// A value of this type is proof that the processor has the features that `detect` asks for.
    #[derive(Clone, Copy)]
    pub struct Avx2(());

    impl Avx2 {
        pub fn detect() -> Option<Self> {
            (has!("avx2") && has!("bmi1") && has!("popcnt") && has!("pclmulqdq"))
                .then_some(Self(()))
        }

        pub fn run<J: Job>(self, job: J) -> J::Output {
            #[target_feature(enable = "avx2,bmi1,popcnt,pclmulqdq")]
            fn compiled<J: Job>(kernel: Avx2, job: J) -> J::Output {
                job.run(kernel)
            }
            // SAFETY: `self` proves the features.
            unsafe { compiled(self, job) }
        }
    }

    impl Kernel for Avx2 {
        #[inline(always)]
        fn running_parity(self, bits: u64) -> u64 {
            // SAFETY: `self` proves carry-less multiplication, and no memory is touched.
            unsafe {
                _mm_cvtsi128_si64(_mm_clmulepi64_si128::<0>(
                    _mm_cvtsi64_si128(bits as i64),
                    _mm_set1_epi8(-1),
                )) as u64
            }
        }

        #[inline(always)]
        fn equal(self, bytes: &[u8; WORD], byte: u8) -> u64 {
            // SAFETY: `self` proves AVX2, and the two unaligned loads of 32 bytes cover `bytes` exactly.
            unsafe {
                let wanted = _mm256_set1_epi8(byte as i8);
                let low = _mm256_cmpeq_epi8(_mm256_loadu_si256(bytes.as_ptr().cast()), wanted);
                let high =
                    _mm256_cmpeq_epi8(_mm256_loadu_si256(bytes[32..].as_ptr().cast()), wanted);
                u64::from(_mm256_movemask_epi8(low) as u32)
                    | u64::from(_mm256_movemask_epi8(high) as u32) << 32
            }
        }
    }

    /// A value of this type is proof that the processor has the features that `detect` asks for.
    #[derive(Clone, Copy)]
    pub struct Avx512(Avx2);

    impl Avx512 {
        pub fn detect() -> Option<Self> {
            Avx2::detect().filter(|_| has!("avx512bw") && has!("avx512vbmi2")).map(Self)
        }

        pub fn run<J: Job>(self, job: J) -> J::Output {
            #[target_feature(enable = "avx512bw,avx512vbmi2,bmi1,popcnt,pclmulqdq")]
            fn compiled<J: Job>(kernel: Avx512, job: J) -> J::Output {
                job.run(kernel)
            }
            // SAFETY: `self` proves the features.
            unsafe { compiled(self, job) }
        }
    }

    const COUNTING: [u8; WORD] = {
        let (mut numbers, mut number) = ([0; WORD], 0);
        while number < WORD {
            numbers[number] = number as u8;
            number += 1;
        }
        numbers
    };

    impl Kernel for Avx512 {
        #[inline(always)]
        fn without(self, mut bytes: [u8; WORD], drops: u64) -> [u8; WORD] {
            // SAFETY: `self` proves AVX-512 VBMI2, and the unaligned load and store cover `bytes` exactly.
            unsafe {
                let word = _mm512_loadu_si512(bytes.as_ptr().cast());
                _mm512_storeu_si512(
                    bytes.as_mut_ptr().cast(),
                    _mm512_mask_compress_epi8(word, !drops, word),
                );
            }
            bytes
        }

        #[inline(always)]
        fn running_parity(self, bits: u64) -> u64 {
            self.0.running_parity(bits)
        }

        #[inline(always)]
        fn equal(self, bytes: &[u8; WORD], byte: u8) -> u64 {
            // SAFETY: `self` proves AVX-512 BW, and the unaligned load of 64 bytes covers `bytes` exactly.
            unsafe {
                _mm512_cmpeq_epi8_mask(
                    _mm512_loadu_si512(bytes.as_ptr().cast()),
                    _mm512_set1_epi8(byte as i8),
                )
            }
        }

        #[inline(always)]
        fn positions(self, bits: u64, base: u32, out: &mut [u32; WORD]) {
            // SAFETY: `self` proves AVX-512 VBMI2. The load covers `COUNTING`, and each unaligned
            // store of 64 bytes covers one group of sixteen `u32`.
            unsafe {
                let counting = _mm512_loadu_si512(COUNTING.as_ptr().cast());
                let mut packed = _mm512_mask_compress_epi8(counting, bits, counting);
                for (index, group) in out.as_chunks_mut::<16>().0.iter_mut().enumerate() {
                    let wide = _mm512_cvtepu8_epi32(_mm512_castsi512_si128(packed));
                    _mm512_storeu_si512(
                        group.as_mut_ptr().cast(),
                        _mm512_add_epi32(wide, _mm512_set1_epi32(base as i32)),
                    );
                    if bits.count_ones() as usize <= 16 * (index + 1) {
                        break;
                    }
                    packed = _mm512_alignr_epi32::<4>(packed, packed);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    struct Find([u8; WORD], u8);

    impl Job for &Find {
        type Output = Vec<u32>;

        #[inline(always)]
        fn run(self, kernel: impl Kernel) -> Vec<u32> {
            let (bits, mut out) = (kernel.equal(&self.0, self.1), [0; WORD]);
            let odd = |bit: u32| u64::from((bits << (63 - bit)).count_ones() % 2) << bit;
            assert_eq!(kernel.running_parity(bits), (0..64).map(odd).sum::<u64>());
            let others: Vec<u8> = self.0.into_iter().filter(|&byte| byte != self.1).collect();
            assert_eq!(kernel.without(self.0, bits)[..others.len()], others);
            kernel.positions(bits, 1000, &mut out);
            out[..bits.count_ones() as usize].to_vec()
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn every_kernel_agrees_with_a_plain_loop(noise: [u8; WORD], byte: u8, spread in 0..8) {
            let find = Find(noise.map(|noise| byte ^ (noise >> spread)), byte);
            let plain: Vec<u32> = (1000..).zip(find.0).filter(|(_, each)| *each == byte).map(|(at, _)| at).collect();
            prop_assert_eq!(&(&find).run(Portable), &plain);
            #[cfg(target_arch = "x86_64")]
            for found in [x86::Avx2::detect().map(|k| k.run(&find)), x86::Avx512::detect().map(|k| k.run(&find))] {
                prop_assert!(found.is_none_or(|found| found == plain));
            }
        }
    }
}
