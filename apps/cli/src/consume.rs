//! `twoport consume`.

use std::fs::File;
use std::io::{self, Write};
use std::time::Duration;

use twoport::Registry;
use twoport::chain::{FolderOutput, OutputError, Pipeline, Port};
use twoport::kafka::PortReader;

use crate::args::ConsumeArgs;
use crate::exit::{Outcome, before_start};

pub(crate) fn consume(args: &ConsumeArgs, registry: &Registry) -> Outcome {
    let pipeline = args.pipeline.load(registry)?;
    let from = if pipeline.output.brokers.is_some() { from_kafka } else { from_folder };
    let branches: Vec<_> =
        pipeline.branches().map(|(name, _)| name).chain([Port::Records.name()]).collect();
    let stream = match args.branch.as_deref() {
        None => Port::from(args.port).name(),
        Some(branch) if branches.contains(&branch) => branch,
        Some(branch) => {
            let known = branches.join(", ");
            return Err(before_start(format!(
                "there is no branch `{branch}`; the pipeline has: {known}"
            ))
            .into());
        }
    };
    from(&pipeline, stream, args.until_end, &mut io::stdout().lock())
}

fn from_kafka(pipeline: &Pipeline, stream: &str, until_end: bool, out: &mut dyn Write) -> Outcome {
    let mut reader = PortReader::open_branch(pipeline, stream, until_end).map_err(before_start)?;
    let (mut lines, mut has_warned) = (Vec::new(), false);
    loop {
        let result = reader.read(&mut lines);
        out.write_all(&lines)?;
        has_warned &= lines.is_empty();
        lines.clear();
        match result {
            Ok(true) => {}
            Ok(false) => return Ok(true),
            Err(OutputError::Outage(why)) if !std::mem::replace(&mut has_warned, true) => {
                tracing::warn!("{why}; waiting")
            }
            Err(OutputError::Outage(_)) => {}
            Err(refused) => return Err(refused.into()),
        }
    }
}

fn from_folder(pipeline: &Pipeline, stream: &str, until_end: bool, out: &mut dyn Write) -> Outcome {
    let dir = pipeline.output.dir.display();
    let mut last = None;
    loop {
        let files = FolderOutput::published_in(pipeline, stream);
        let files = files.map_err(|error| {
            before_start(format_args!(
                "{dir} holds no output, and the pipeline names no `brokers`: {error}"
            ))
        })?;
        for file in files.iter().filter(|&file| Some(file) > last.as_ref()) {
            if file.extension().is_none_or(|extension| extension != "jsonl") {
                return Err(before_start(format_args!(
                    "{} is not JSON Lines; open it with a reader of its format",
                    file.display()
                ))
                .into());
            }
            io::copy(&mut File::open(file)?, out)?;
        }
        if until_end {
            return Ok(true);
        }
        last = last.max(files.into_iter().next_back());
        std::thread::sleep(Duration::from_millis(200));
    }
}
