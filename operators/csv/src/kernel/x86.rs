//! The kernels for AVX2 and AVX-512.

#![expect(unsafe_code)]

use std::arch::is_x86_feature_detected as has;
use std::arch::x86_64::*;

use super::{Job, Kernel, WORD};

/// A value of this type is proof that the processor has the features that `detect` asks for.
#[derive(Clone, Copy)]
pub struct Avx2(());

impl Avx2 {
    pub fn detect() -> Option<Self> {
        (has!("avx2") && has!("bmi1") && has!("popcnt") && has!("pclmulqdq")).then_some(Self(()))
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
            let high = _mm256_cmpeq_epi8(_mm256_loadu_si256(bytes[32..].as_ptr().cast()), wanted);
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
    /// Shows the validator only what is not ASCII. Given all of a text with an accent here and
    /// there, it mispredicts every other word.
    #[inline(always)]
    fn text(self, bytes: &[u8]) -> Option<&str> {
        let (words, rest) = bytes.as_chunks::<WORD>();
        let mut sifted = Vec::with_capacity(bytes.len() + WORD);
        let (mut len, mut after_high, mut nuls) = (0, 0, 0);
        for word in words {
            // SAFETY: `self` proves AVX-512 VBMI2, and the unaligned load covers `word` exactly.
            // `len` is at most the bytes before `word`, so the store lies within `sifted`'s capacity.
            unsafe {
                let word = _mm512_loadu_si512(word.as_ptr().cast());
                let high = _mm512_movepi8_mask(word);
                let kept = high | high << 1 | after_high;
                let to: *mut u8 = sifted.as_mut_ptr();
                _mm512_storeu_si512(
                    to.add(len).cast(),
                    _mm512_mask_compress_epi8(word, kept, word),
                );
                nuls |= _mm512_testn_epi8_mask(word, word);
                (len, after_high) = (len + kept.count_ones() as usize, high >> 63);
            }
        }
        // SAFETY: the stores above wrote the first `len` bytes.
        unsafe { sifted.set_len(len) };
        sifted.extend_from_slice(rest);
        // SAFETY: `sifted` is `bytes` without some ASCII bytes that start it or follow an ASCII
        // byte. Those are whole characters between whole characters, so `bytes` is UTF-8 if it is.
        (nuls == 0 && super::Portable.text(&sifted).is_some())
            .then(|| unsafe { str::from_utf8_unchecked(bytes) })
    }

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
