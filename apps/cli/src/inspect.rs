//! `twoport inspect`.

use std::io::{self, BufWriter, Write};

use twoport::{ChainId, Origin, ReadError, Registry};

use crate::args::InspectArgs;
use crate::console::{Console, printable};
use crate::exit::Outcome;
use crate::read::{Opener, Parsers, file_info};

pub(crate) fn inspect(args: &InspectArgs, registry: &Registry, console: &Console) -> Outcome {
    let (registry, path) = (registry.to_inspect(), &args.file);
    let parser = Parsers::new(&args.parser, &registry)?.take(path)?;
    let mut out = Printed { out: BufWriter::new(io::stdout().lock()), trouble: None };
    let source = Opener::new(std::slice::from_ref(path), &args.parser, &registry)?
        .open(Origin::new(file_info(path), ChainId::default()));
    let shown = source.and_then(|source| parser.reader.inspect(&source, &mut out));
    out.trouble.map_or_else(|| out.out.flush(), Err)?;
    if let Err(error) = shown.map_err(ReadError::into_failure) {
        console.say(printable(&format!("{}: {error} [{}]", path.display(), error.code)));
        return Ok(false);
    }
    Ok(true)
}

/// Keeps a failure to print from being taken for the file's fault.
struct Printed<W> {
    out: W,
    trouble: Option<io::Error>,
}

impl<W: Write> Write for Printed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes).map_err(|error| self.trouble.insert(error).kind().into())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
