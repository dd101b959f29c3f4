//! Tags, in a grammar and in a file.

use std::fmt;

use asn1_rs::Tag as Universal;

/// The built-in types by name. Of two names for one tag, the first is shown.
pub(crate) const UNIVERSAL_TYPES: [(&str, Universal); 37] = [
    ("BOOLEAN", Universal::Boolean),
    ("INTEGER", Universal::Integer),
    ("BIT STRING", Universal::BitString),
    ("OCTET STRING", Universal::OctetString),
    ("NULL", Universal::Null),
    ("OBJECT IDENTIFIER", Universal::Oid),
    ("ObjectDescriptor", Universal::ObjectDescriptor),
    ("EXTERNAL", Universal::External),
    ("REAL", Universal::RealType),
    ("ENUMERATED", Universal::Enumerated),
    ("EMBEDDED PDV", Universal::EmbeddedPdv),
    ("UTF8String", Universal::Utf8String),
    ("RELATIVE-OID", Universal::RelativeOid),
    ("TIME", TIME),
    ("SEQUENCE", Universal::Sequence),
    ("SET", Universal::Set),
    ("NumericString", Universal::NumericString),
    ("PrintableString", Universal::PrintableString),
    ("TeletexString", Universal::TeletexString),
    ("T61String", Universal::TeletexString),
    ("VideotexString", Universal::VideotexString),
    ("IA5String", Universal::Ia5String),
    ("UTCTime", Universal::UtcTime),
    ("GeneralizedTime", Universal::GeneralizedTime),
    ("GraphicString", Universal::GraphicString),
    ("VisibleString", Universal::VisibleString),
    ("ISO646String", Universal::VisibleString),
    ("GeneralString", Universal::GeneralString),
    ("UniversalString", Universal::UniversalString),
    ("CHARACTER STRING", CHARACTER_STRING),
    ("BMPString", Universal::BmpString),
    ("DATE", DATE),
    ("TIME-OF-DAY", TIME_OF_DAY),
    ("DATE-TIME", DATE_TIME),
    ("DURATION", DURATION),
    ("OID-IRI", Universal(35)),
    ("RELATIVE-OID-IRI", Universal(36)),
];

pub(crate) const TIME: Universal = Universal(14);
pub(crate) const CHARACTER_STRING: Universal = Universal(29);
pub(crate) const DATE: Universal = Universal(31);
pub(crate) const TIME_OF_DAY: Universal = Universal(32);
pub(crate) const DATE_TIME: Universal = Universal(33);
pub(crate) const DURATION: Universal = Universal(34);

/// The name of a built-in type that ASN.1 did not always have.
pub(crate) fn late_name(tag: Universal) -> Option<&'static str> {
    UNIVERSAL_TYPES
        .iter()
        .find(|(_, each)| *each == tag && (tag == TIME || tag.0 >= DATE.0))
        .map(|(name, _)| *name)
}

/// Numbered as in an identifier's top two bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Class {
    Universal,
    Application,
    Context,
    Private,
}

/// A class in the top two bits, and a number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Tag(u32);

impl Tag {
    /// What four bytes of a long tag hold.
    pub const LARGEST_NUMBER: u32 = (1 << 28) - 1;
    /// Reserved for the mark that ends contents of indefinite length.
    pub const END: Self = Self(0);

    /// `number` is at most [`LARGEST_NUMBER`](Self::LARGEST_NUMBER).
    #[inline(always)]
    pub fn new(class: u8, number: u32) -> Self {
        Self(u32::from(class) << 30 | number)
    }

    pub fn universal(tag: Universal) -> Self {
        Self(tag.0)
    }

    pub fn is_universal(self) -> bool {
        self.0 >> 30 == Class::Universal as u32
    }

    /// Equal to the number where the class is the same, so that a table of neighbours has no collisions.
    #[inline(always)]
    pub fn spread(self) -> usize {
        (self.0 ^ self.0 >> 27) as usize
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let class = ["UNIVERSAL ", "APPLICATION ", "", "PRIVATE "][(self.0 >> 30) as usize];
        match UNIVERSAL_TYPES.iter().find(|(_, tag)| tag.0 == self.0) {
            Some((name, _)) => out.write_str(name),
            None => write!(out, "[{class}{}]", self.0 & Self::LARGEST_NUMBER),
        }
    }
}
