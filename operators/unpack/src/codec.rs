//! The kinds of compression, and how each is recognised.

use std::fs::File;
use std::io::{self, BufRead, Read};
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;
use twoport_core::{ReadError, Source, Watch};
use zip::ZipArchive;

use crate::walk::is_data;
use crate::zstd::Frames;

/// A file that gives this many bytes without a fault did not begin with magic bytes by chance.
const TRIAL_BYTES: u64 = 32 << 10;
/// What `xz -9` needs, four times over.
const XZ_MEMORY_KIB: u32 = 260 << 10;

/// A value of `compression`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Compression {
    /// Recognised by the file's bytes.
    #[default]
    #[serde(alias = "auto")]
    Infer,
    /// The file is read as it is.
    None,
    /// One or more gzip members, read as one file.
    #[serde(alias = "gz")]
    Gzip,
    /// Likewise, bzip2 streams.
    #[serde(alias = "bzip2")]
    Bz2,
    /// Likewise, xz streams.
    Xz,
    /// Likewise, Zstandard frames.
    #[serde(alias = "zst")]
    Zstd,
    /// An archive, of which every member is read.
    Zip,
}

impl Compression {
    pub(crate) fn name(self) -> &'static str {
        ["infer", "none", "gzip", "bz2", "xz", "zstd", "zip"][self as usize]
    }

    /// The one that the end of `name` stands for.
    pub fn by_extension(name: &Path) -> Option<Self> {
        Some(match name.extension()?.to_str()?.to_lowercase().as_str() {
            "gz" | "gzip" => Self::Gzip,
            "bz2" => Self::Bz2,
            "xz" => Self::Xz,
            "zst" | "zstd" => Self::Zstd,
            "zip" => Self::Zip,
            _ => return None,
        })
    }

    fn by_magic(bytes: &[u8]) -> Option<Self> {
        Some(match bytes {
            [0x1f, 0x8b, 8, ..] => Self::Gzip,
            [b'B', b'Z', b'h', b'1'..=b'9', rest @ ..]
                if rest.starts_with(b"1AY&SY") || rest.starts_with(b"\x17rE8P\x90") =>
            {
                Self::Bz2
            }
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Self::Xz,
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Self::Zstd,
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Self::Zip,
            _ => return None,
        })
    }

    /// What `source`, which is called `name`, is packed with, where the options say `self`.
    pub(crate) fn of(self, source: &Source, name: &Path) -> Result<Self, ReadError> {
        if self == Self::None || source.is_empty() {
            return Ok(Self::None);
        }
        let mut first = [0; 10];
        let count = source.read_at(&mut first, 0)?;
        let claimed = if self == Self::Infer { Self::by_extension(name) } else { Some(self) };
        match (Self::by_magic(&first[..count]), claimed) {
            (Some(found), Some(claimed)) if found == claimed => Ok(found),
            // Binary records can begin with any three or four bytes.
            (Some(found), _)
                if self == Self::Infer
                    && (matches!(found, Self::Bz2 | Self::Xz) || found.stands_trial(source)?) =>
            {
                Ok(found)
            }
            (_, None) => Ok(Self::None),
            // `a.parquet.gzip` names the compression within the file.
            _ if self == Self::Infer && first.starts_with(b"PAR1") => Ok(Self::None),
            (_, Some(claimed)) => {
                let who = if self == Self::Infer { "its name" } else { "`compression`" };
                Err(ReadError::file(
                    "compression",
                    format!(
                        "the file is not {}, as {who} says; if it is not compressed, set `compression` to \"none\"",
                        claimed.name()
                    ),
                ))
            }
        }
    }

    fn stands_trial(self, source: &Source) -> Result<bool, ReadError> {
        let watch = Watch::default();
        let input = watch.cursor(source);
        let is_sound = match self {
            Self::Zip => ZipArchive::new(input).is_ok(),
            _ => io::copy(&mut self.decoder(input).take(TRIAL_BYTES), &mut io::sink()).is_ok(),
        };
        watch.check().map(|()| is_sound)
    }

    /// For all but an archive.
    pub(crate) fn decoder<'a>(self, input: impl BufRead + 'a) -> Box<dyn Read + 'a> {
        match self {
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
            Self::Bz2 => Box::new(bzip2::bufread::MultiBzDecoder::new(input)),
            Self::Xz => Box::new(lzma_rust2::XzReader::new_mem_limit(input, true, XZ_MEMORY_KIB)),
            Self::Zstd => Box::new(Frames::new(input)),
            Self::Infer | Self::None | Self::Zip => Box::new(input),
        }
    }
}

/// `name` without one extension that stands for compression.
pub(crate) fn unpacked_name(name: &Path) -> PathBuf {
    Compression::by_extension(name).map_or(name.to_owned(), |_| name.with_extension(""))
}

/// Names that may tell what is in a compressed file: its own without `.gz` and the like, and then
/// those of its members, if it is an archive that can be opened.
pub fn inner_names(path: &Path) -> Vec<PathBuf> {
    let mut names = vec![path.to_owned()];
    if Compression::by_extension(path) == Some(Compression::Zip)
        && path.is_file()
        && let Some(archive) =
            File::open(path).ok().and_then(|file| ZipArchive::new(io::BufReader::new(file)).ok())
    {
        let members = archive.file_names().flatten().filter(|name| is_data(name));
        names.extend(members.map(|name| PathBuf::from(&*name)));
    }
    for name in &mut names {
        while Compression::by_extension(name).is_some() {
            name.set_extension("");
        }
    }
    names
}
