//! Binary integers, whole or as some bits of their bytes.

use twoport_core::columns::Contents;
use twoport_core::framing::ByteOrder;

/// `width` bits, above the lowest `shift`, of a number of up to 8 bytes.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Binary {
    pub byte_order: ByteOrder,
    pub is_signed: bool,
    pub shift: u32,
    pub width: u32,
}

impl Binary {
    #[inline(always)]
    pub fn read(self, bytes: Contents) -> i128 {
        if self.is_signed { self.word(bytes).into() } else { (self.word(bytes) as u64).into() }
    }

    /// An unsigned number of 64 bits comes as the same bits.
    #[inline(always)]
    pub fn word(self, bytes: Contents) -> i64 {
        let whole = match (bytes.word(), self.byte_order) {
            (Some((word, len)), ByteOrder::Big) => u64::from_be_bytes(word) >> (64 - 8 * len),
            (Some((word, _)), ByteOrder::Little) => u64::from_le_bytes(word),
            (None, order) => order.unsigned(bytes.exact()),
        };
        let at_top = whole << (64 - self.width - self.shift);
        if self.is_signed {
            at_top as i64 >> (64 - self.width)
        } else {
            (at_top >> (64 - self.width)) as i64
        }
    }

    pub fn range(self) -> std::ops::Range<i128> {
        if self.is_signed {
            -(1 << (self.width - 1))..1 << (self.width - 1)
        } else {
            0..1 << self.width
        }
    }
}
