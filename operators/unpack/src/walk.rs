//! From a file to the plain files within it, one at a time.

use std::fmt::Display;
use std::io::Read;
use std::path::Path;

use twoport_core::{ReadError, Source, Watch};
use zip::ZipArchive;

use crate::codec::unpacked_name;
use crate::{Compression, Limit};

/// As in a zip of gzip files, with room to spare. An archive can be made to hold itself.
const MOST_LAYERS: usize = 4;
const MOST_MEMBERS: usize = 100_000;
/// One of these marks a zip as a document of Office or LibreOffice.
const DOCUMENT_PARTS: [&str; 2] = ["[Content_Types].xml", "META-INF/manifest.xml"];

/// Takes a plain file and, if it is from an archive, its name there.
pub(crate) type Visit<'a> = dyn FnMut(&Source, Option<&str>) -> Result<(), ReadError> + 'a;

pub(crate) struct Walk<'a> {
    limit: Limit,
    visit: &'a mut Visit<'a>,
    /// Counts the bytes that were read of the outermost file, whose length is `packed`.
    outer: Watch,
    packed: u64,
    unpacked: u64,
    members: usize,
}

/// Not a folder, and not what macOS and Windows leave beside a file.
pub(crate) fn is_data(name: &str) -> bool {
    let base = name.rsplit(['/', '\\']).next().unwrap_or_default();
    !(matches!(base, "" | ".DS_Store" | "Thumbs.db" | "desktop.ini")
        || base.starts_with("._")
        || name.starts_with("__MACOSX/"))
}

impl<'a> Walk<'a> {
    /// Unpacks `source`, which is packed with `compression`.
    pub fn run(
        source: &Source,
        compression: Compression,
        limit: Limit,
        visit: &'a mut Visit<'a>,
    ) -> Result<(), ReadError> {
        let mut walk = Self {
            limit,
            visit,
            outer: Watch::default(),
            packed: source.len(),
            unpacked: 0,
            members: 0,
        };
        walk.unpack(source, compression, Path::new(&source.origin().file.name), None, 0)
    }

    fn unpack(
        &mut self,
        source: &Source,
        compression: Compression,
        name: &Path,
        member: Option<&str>,
        layer: usize,
    ) -> Result<(), ReadError> {
        let watch = if layer == 0 { self.outer.clone() } else { Watch::default() };
        match compression {
            Compression::None => {
                refuse_tar(source).map_err(|error| within(member, error))?;
                (self.visit)(source, member).map_err(|error| within(member, error))
            }
            _ if layer == MOST_LAYERS => {
                let message = format!("the file is packed more than {MOST_LAYERS} times over");
                Err(within(member, ReadError::file("expansion", message)))
            }
            Compression::Zip => self.archive(source, &watch, member, layer),
            _ => {
                let plain = self.spool(
                    source,
                    compression.decoder(watch.cursor(source)),
                    &watch,
                    compression,
                );
                self.look_into(
                    &plain.map_err(|error| within(member, error))?,
                    &unpacked_name(name),
                    member,
                    layer,
                )
            }
        }
    }

    fn look_into(
        &mut self,
        source: &Source,
        name: &Path,
        member: Option<&str>,
        layer: usize,
    ) -> Result<(), ReadError> {
        let compression =
            Compression::Infer.of(source, name).map_err(|error| within(member, error))?;
        self.unpack(source, compression, name, member, layer + 1)
    }

    fn archive(
        &mut self,
        source: &Source,
        watch: &Watch,
        outer: Option<&str>,
        layer: usize,
    ) -> Result<(), ReadError> {
        let refused = |code, message: &str| Err(within(outer, ReadError::file(code, message)));
        let broken = |error| damaged(watch, Compression::Zip, error);
        let mut archive =
            ZipArchive::new(watch.cursor(source)).map_err(|error| within(outer, broken(error)))?;
        self.members += archive.len();
        if self.members > MOST_MEMBERS {
            return refused(
                "expansion",
                &format!("the archive has more than {MOST_MEMBERS} members"),
            );
        } else if DOCUMENT_PARTS.iter().any(|part| archive.index_for_name(part).is_some()) {
            return refused(
                "compression",
                "this is a workbook or another office document; workbooks are for the `excel` reader",
            );
        } else if archive.has_duplicate_names() {
            return refused("compression", "the archive has several members of one name");
        }
        for index in 0..archive.len() {
            let entry = archive.by_index_data(index).map_err(broken)?;
            let (name, is_encrypted) =
                (entry.name().map_err(broken)?.into_owned(), entry.encrypted());
            if !is_data(&name) || entry.is_symlink() {
                continue;
            }
            let path = outer.map_or(name.clone(), |outer| format!("{outer}/{name}"));
            let plain = match is_encrypted {
                true => Err(ReadError::file("compression", "it is protected by a password")),
                false => archive
                    .by_index(index)
                    .map_err(broken)
                    .and_then(|member| self.spool(source, member, watch, Compression::Zip)),
            };
            let mut plain = plain.map_err(|error| within(Some(&path), error))?;
            plain.growing = false;
            self.look_into(&plain, Path::new(&name), Some(&path), layer)?;
        }
        Ok(())
    }

    /// The limit is checked against what has been read so far, so a bomb is refused at its start.
    fn spool(
        &mut self,
        source: &Source,
        mut decoder: impl Read,
        watch: &Watch,
        compression: Compression,
    ) -> Result<Source, ReadError> {
        let mut buffer = vec![0; 128 << 10];
        source.rewritten(|out| {
            loop {
                let count = decoder
                    .read(&mut buffer)
                    .map_err(|error| damaged(watch, compression, error))?;
                if count == 0 {
                    return watch.check();
                }
                self.unpacked += count as u64;
                self.limit.check(self.outer.bytes().min(self.packed), self.unpacked)?;
                out.write_all(&buffer[..count]).map_err(ReadError::Outage)?;
            }
        })
    }
}

/// Its headers would pass for records.
fn refuse_tar(source: &Source) -> Result<(), ReadError> {
    let mut magic = [0; 8];
    source.read_at(&mut magic, 257)?;
    match &magic {
        b"ustar\x0000" | b"ustar  \0" => Err(ReadError::file(
            "compression",
            "this is a tar archive, which is not read; unpack it, or use zip",
        )),
        _ => Ok(()),
    }
}

fn damaged(watch: &Watch, compression: Compression, error: impl Display) -> ReadError {
    watch.check().err().unwrap_or_else(|| {
        let name = compression.name();
        ReadError::file(
            "damaged",
            format!("the {name} data cannot be unpacked; it may be damaged or cut short: {error}"),
        )
    })
}

fn within(member: Option<&str>, error: ReadError) -> ReadError {
    member.into_iter().fold(error, |error, member| error.within(format_args!("member {member:?}")))
}
