//! Every value that becomes text.

use std::io::Write;

use arrow_array::StringArray;
use twoport_core::columns::digits::{self, Alphabet, Nibbles};
use twoport_core::columns::{Cells, Contents};

use super::{telecom, time};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Text {
    Ascii,
    Utf8,
    Latin1,
    Utf16,
    Utf32,
    Bits,
    Oid,
    RelativeOid,
    UtcTime,
    GeneralizedTime,
    TimeOfDay,
    Duration,
    Tbcd,
    Bcd,
    /// An IMSI or IMEI: decimal digits only, and at most 16.
    TbcdIdentity,
    BcdIdentity,
    TimeStamp,
    Plmn,
    Ip,
    GsnAddress,
}

impl Text {
    pub(super) fn convert(self, cells: &mut Cells) -> StringArray {
        match self {
            Self::Ascii => {
                cells.strings(|text, out| is_printable(text.exact()).then(|| text.append_to(out)))
            }
            Self::Utf8 => cells.strings(utf8),
            Self::Tbcd => cells.strings(|bytes, out| {
                digits::append(bytes, Nibbles::LowFirst, Alphabet::TELEPHONE, out)
            }),
            Self::Bcd => cells.strings(|bytes, out| {
                digits::append(bytes, Nibbles::HighFirst, telecom::TAP_BCD, out)
            }),
            Self::TbcdIdentity => {
                cells.strings(|bytes, out| telecom::identity(bytes, Nibbles::LowFirst, out))
            }
            Self::BcdIdentity => {
                cells.strings(|bytes, out| telecom::identity(bytes, Nibbles::HighFirst, out))
            }
            Self::TimeStamp => cells.strings(|bytes, out| telecom::time_stamp(bytes.exact(), out)),
            _ => cells.strings(|bytes, out| self.write_rare(bytes.exact(), out)),
        }
    }

    fn write_rare(self, bytes: &[u8], out: &mut Vec<u8>) -> Option<()> {
        match self {
            Self::Latin1 => out.write_all(encoding_rs::mem::decode_latin1(bytes).as_bytes()).ok(),
            Self::Utf16 => {
                let text = encoding_rs::UTF_16BE
                    .decode_without_bom_handling_and_without_replacement(bytes)?;
                out.write_all(text.as_bytes()).ok()
            }
            Self::Utf32 => {
                let (characters, []) = bytes.as_chunks() else { return None };
                characters.iter().try_for_each(|&each| {
                    write!(out, "{}", char::from_u32(u32::from_be_bytes(each))?).ok()
                })
            }
            Self::Bits => bits(bytes, out),
            Self::Oid | Self::RelativeOid => {
                object_identifier(bytes, self == Self::RelativeOid, out)
            }
            Self::UtcTime => time::utc_time(bytes, out),
            Self::GeneralizedTime => time::generalized_time(bytes, out),
            Self::TimeOfDay => time::time_of_day(bytes, out),
            Self::Duration => time::duration(bytes, out),
            Self::Plmn => telecom::plmn(bytes, out),
            Self::Ip => telecom::ip(bytes, out),
            Self::GsnAddress => telecom::gsn_address(bytes, out),
            _ => unreachable!("`convert` has a loop for each of the others"),
        }
    }

    pub(super) fn expectation(self) -> &'static str {
        match self {
            Self::Ascii => "ASCII text",
            Self::Utf8 => "UTF-8 text",
            Self::Latin1 => "Latin-1 text",
            Self::Utf16 => "UTF-16 text",
            Self::Utf32 => "UTF-32 text",
            Self::Bits => "a BIT STRING",
            Self::Oid | Self::RelativeOid => "an object identifier",
            Self::UtcTime | Self::GeneralizedTime => "a date and time",
            Self::TimeOfDay => "a time of day",
            Self::Duration => "a duration",
            Self::Tbcd => "TBCD digits",
            Self::Bcd => "BCD digits",
            Self::TbcdIdentity => "1 to 16 decimal digits in TBCD",
            Self::BcdIdentity => "1 to 16 decimal digits in BCD",
            Self::TimeStamp => "a 3GPP TimeStamp",
            Self::Plmn => "a PLMN id",
            Self::Ip | Self::GsnAddress => "an IP address",
        }
    }
}

#[inline(always)]
fn is_printable(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| matches!(byte, b' '..=b'~' | b'\t' | b'\r' | b'\n'))
}

#[inline(always)]
fn utf8(text: Contents, out: &mut Vec<u8>) -> Option<()> {
    (text.exact().is_ascii() || str::from_utf8(text.exact()).is_ok()).then(|| text.append_to(out))
}

/// The first byte says how many bits of the last are unused.
fn bits(bytes: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let (&unused, bytes) = bytes.split_first().filter(|(unused, _)| **unused < 8)?;
    let end = out.len() + (8 * bytes.len()).checked_sub(unused.into())?;
    for byte in bytes {
        out.extend_from_slice(&[7, 6, 5, 4, 3, 2, 1, 0].map(|place| b'0' + (byte >> place & 1)));
    }
    out.truncate(end);
    Some(())
}

/// Not asn1-rs's, which takes the first two arcs for one byte, and stops short of a UUID's 128 bits.
fn object_identifier(bytes: &[u8], is_relative: bool, out: &mut Vec<u8>) -> Option<()> {
    bytes.last().filter(|last| **last < 0x80)?;
    let arc = |bytes: &[u8]| {
        bytes
            .iter()
            .try_fold(0_u128, |arc, byte| Some(arc.checked_mul(128)? | u128::from(byte & 0x7f)))
    };
    let arcs = bytes.split_inclusive(|byte| *byte < 0x80).map(arc);
    let mut arcs = arcs.clone().all(|arc| arc.is_some()).then(|| arcs.flatten())?;
    let first = arcs.next()?;
    let root = (!is_relative).then_some((first / 40).min(2));
    dotted(root.into_iter().chain([first - root.unwrap_or(0) * 40]).chain(arcs), out)
}

/// Appends `numbers` with dots between them, if there are any.
pub(super) fn dotted(
    numbers: impl Iterator<Item = impl itoa::Integer>,
    out: &mut Vec<u8>,
) -> Option<()> {
    let written = numbers.map(|number| {
        out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
        out.push(b'.');
    });
    written.last()?;
    out.pop().map(drop)
}
