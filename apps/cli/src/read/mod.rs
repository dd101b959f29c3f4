//! `twoport read`.

mod encoders;
mod opener;
mod parsers;
mod progress;
mod report;

use std::io::IsTerminal;
use std::sync::Arc;
use std::time::Instant;

use futures::{StreamExt, stream};
use twoport::chain::Parser;
use twoport::transforms::Flow;
use twoport::{FileInfo, ReaderOperator, Registry, cores};

use self::encoders::{Rest, encoded};
pub(crate) use self::opener::{Opener, file_info};
pub(crate) use self::parsers::Parsers;
use self::report::Report;
use crate::args::{ReadArgs, ReadFormat};
use crate::console::Console;
use crate::exit::{Outcome, is_closed_pipe};
use crate::print::{Printer, Style};

pub(crate) async fn read(args: ReadArgs, registry: &Registry, console: &Console) -> Outcome {
    let on_terminal = std::io::stdout().is_terminal();
    let format =
        args.format.unwrap_or(if on_terminal { ReadFormat::Table } else { ReadFormat::Jsonl });
    let threads = args.threads.unwrap_or_else(cores);
    let mut printer = Printer::new(format, threads)?;
    let mut parsers = Parsers::new(&args.parser, registry)?;
    let files = args
        .files
        .iter()
        .map(|path| Ok((file_info(path), parsers.take(path)?)))
        .collect::<anyhow::Result<Vec<_>>>()?;
    let opener = Arc::new(Opener::new(&args.files, &args.parser, registry)?);
    let (style, started) = (Style { format, source: args.source }, Instant::now());
    let mut report = Report::new(&args, console)?;
    // Records that scroll past are progress enough, and would be drawn over.
    if !on_terminal || format == ReadFormat::None {
        console.show_bar(progress::TEMPLATE);
    }

    let same_parser =
        |a: &(FileInfo, Parser), b: &(FileInfo, Parser)| Arc::ptr_eq(&a.1.reader, &b.1.reader);
    let print_all = async {
        for run in files.chunk_by(same_parser) {
            let parser = &run[0].1;
            let operator = ReaderOperator::new(parser.reader.clone())
                .threads(threads)
                .parser(parsers.label(parser));
            let (files, bar): (Vec<_>, _) =
                (run.iter().map(|(file, _)| file.clone()).collect(), console.bar.clone());
            let opener = opener.clone();
            let (data, metrics) = operator.start_with(stream::iter(files), move |origin| {
                opener.open(origin).map(|source| progress::watched(source, &bar))
            });
            let (data, mut metrics) =
                Flow::clone(&parser.flow).threads(threads).attach(data, metrics);
            let mut tuples = encoded(data, style, threads);
            while let Some(encoded) = tuples.next().await {
                let (origin, encoded, rest) = encoded?;
                printer.print(encoded?).map_err(|error| {
                    error.context(format!(
                        "cannot print the records of {}",
                        origin.file.path.display()
                    ))
                })?;
                match rest {
                    Rest::Parsed(rows) => report.parsed(rows),
                    Rest::Invalid(rejected) => report.invalid(&origin, &rejected)?,
                    Rest::End => {
                        printer.end_file()?;
                        report.end(
                            &metrics.next().await.expect("a metrics tuple follows each end mark"),
                        )?;
                    }
                }
            }
        }
        printer.finish()?;
        anyhow::Ok(())
    };
    match print_all.await {
        // A closed pipe is no failure, but does not hide an earlier one.
        Err(error) if is_closed_pipe(&error) => Ok(report.is_clean()),
        printed => printed.and_then(|()| report.finish(started.elapsed())),
    }
}
