//! Digits that are packed two to a byte, as switches and mainframes write them.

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

    /// Of the ASCII `characters` for 0, 1 and so on. 15 is always the filler.
    pub const fn new(characters: &[u8]) -> Self {
        assert!(characters.len() < 16 && characters.is_ascii());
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
pub fn append(bytes: &[u8], order: Nibbles, alphabet: &Alphabet, out: &mut Vec<u8>) -> Option<()> {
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
