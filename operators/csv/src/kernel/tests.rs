//! Each kernel that this processor can run, against plain loops.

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
    fn text_is_what_the_standard_library_calls_text(text in "[a-z]{0,70}([é温😀]{1,3}[a-z]{0,3}){0,30}", at: usize, damage: Option<u8>) {
        let mut bytes = text.into_bytes();
        bytes.splice(at % (bytes.len() + 1)..at % (bytes.len() + 1), damage);
        prop_assert_eq!(as_text(&bytes), str::from_utf8(&bytes).ok().filter(|text| !text.contains('\0')));
    }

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
