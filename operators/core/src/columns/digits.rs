//! Digits that are packed two to a byte, as switches and mainframes write them.

use super::Contents;

/// Which half of a byte holds the earlier digit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Nibbles {
    /// BCD.
    HighFirst,
    /// TBCD, the telephone network's.
    LowFirst,
}

/// The characters that a byte's halves stand for, the high one's first; 0 where there is none.
pub struct Alphabet([[u8; 2]; 256]);

impl Alphabet {
    /// `0` to `9`.
    pub const DECIMAL: &Self = &Self::new(b"0123456789");
    /// Those of 3GPP TS 29.002, which has `*`, `#` and three letters as well.
    pub const TELEPHONE: &Self = &Self::new(b"0123456789*#abc");

    /// Of the ASCII `characters` for 0, 1 and so on, which begin with the ten digits. 15 is always the filler.
    pub const fn new(characters: &[u8]) -> Self {
        assert!(characters[9] == b'9' && characters.is_ascii() && characters.len() < 16);
        let (mut pairs, mut byte) = ([[0; 2]; 256], 0);
        while byte < 256 {
            if byte >> 4 < characters.len() {
                pairs[byte][0] = characters[byte >> 4];
            }
            if byte & 0xf < characters.len() {
                pairs[byte][1] = characters[byte & 0xf];
            }
            byte += 1;
        }
        Self(pairs)
    }
}

/// Appends the digits in `bytes`, without the fillers at their end. `None` if one is not in the
/// `alphabet`, or a filler stands before a digit; `out` may then have grown.
#[inline(always)]
pub fn append(
    packed: Contents,
    order: Nibbles,
    alphabet: &Alphabet,
    out: &mut Vec<u8>,
) -> Option<()> {
    const LOW_HALVES: u64 = 0x0f0f_0f0f_0f0f_0f0f;
    // Up to 16 decimal digits, which nearly all values are, are taken at once.
    if let Some((word, len)) = packed.word() {
        let word = u64::from_le_bytes(word);
        let word = if order == Nibbles::LowFirst {
            word
        } else {
            (word & LOW_HALVES) << 4 | word >> 4 & LOW_HALVES
        };
        let filled = word | u64::MAX << 1 << (8 * len - 1);
        let count = 16 - filled.leading_ones() as usize / 4;
        let above_nine = filled >> 3 & (filled >> 2 | filled >> 1) & 0x1111_1111_1111_1111;
        if above_nine.trailing_zeros() as usize >= 4 * count {
            let spread = |half: u32| {
                let pairs = (u64::from(half) | u64::from(half) << 16) & 0x0000_ffff_0000_ffff;
                let bytes = (pairs | pairs << 8) & 0x00ff_00ff_00ff_00ff;
                ((bytes | bytes << 4) & LOW_HALVES | 0x3030_3030_3030_3030).to_le_bytes()
            };
            let end = out.len() + count;
            out.extend_from_slice(
                [spread(filled as u32), spread((filled >> 32) as u32)].as_flattened(),
            );
            out.truncate(end);
            return Some(());
        }
    }
    append_each(packed.exact(), order, alphabet, out)
}

fn append_each(bytes: &[u8], order: Nibbles, alphabet: &Alphabet, out: &mut Vec<u8>) -> Option<()> {
    let high_first = |byte: u8| if order == Nibbles::LowFirst { byte.rotate_left(4) } else { byte };
    let Some(last) = bytes.iter().rposition(|&byte| byte != 0xff) else { return Some(()) };
    let start = out.len();
    out.extend(bytes[..=last].iter().flat_map(|&byte| alphabet.0[usize::from(high_first(byte))]));
    out.truncate(out.len() - usize::from(high_first(bytes[last]) & 0xf == 0xf));
    out[start..].iter().fold(true, |all, &digit| all & (digit != 0)).then_some(())
}

/// The number from 0 to 99 in one byte of BCD.
#[inline(always)]
pub fn pair(byte: u8) -> Option<u8> {
    (byte >> 4 < 10 && byte & 0xf < 10).then_some((byte >> 4) * 10 + (byte & 0xf))
}

/// As POSIX has it, from 1969 to 2068.
#[inline(always)]
pub fn year_of_two_digits(year: u8) -> i32 {
    i32::from(year) + if year < 69 { 2000 } else { 1900 }
}
