//! `twoport run` and `twoport replay`.

use std::sync::Arc;
use std::time::{Duration, Instant};

use indicatif::HumanCount;
use tokio::signal::unix::{SignalKind, signal};
use twoport::Registry;
use twoport::chain::{
    Announcement, FolderOutput, Output, OutputError, Pipeline, Progress, Queue, Run, Until,
};
use twoport::kafka::KafkaOutput;

use crate::args::{ReplayArgs, RunArgs};
use crate::console::{Console, counted};
use crate::exit::{Outcome, before_start};

pub(crate) async fn run(args: RunArgs, registry: &Registry, console: &Console) -> Outcome {
    let pipeline = args.pipeline.load(registry)?;
    pipeline.check_inputs()?;
    let output = connect(&pipeline).map_err(before_start)?;
    work(pipeline, output, if args.once { Until::Done } else { Until::Stopped }, console).await
}

fn connect(pipeline: &Pipeline) -> Result<Arc<dyn Output>, OutputError> {
    Ok(match pipeline.output.brokers {
        Some(_) => Arc::new(KafkaOutput::connect(pipeline)?),
        None => Arc::new(FolderOutput::open(pipeline)?),
    })
}

pub(crate) async fn replay(args: ReplayArgs, registry: &Registry, console: &Console) -> Outcome {
    let pipeline = args.pipeline.load(registry)?;
    let announcements = args
        .files
        .iter()
        .map(|file| Announcement::replay(&pipeline, file))
        .collect::<Result<Vec<_>, _>>()?;
    match request(&pipeline, &announcements).map_err(before_start)? {
        Some(output) => work(pipeline, output, Until::Drained, console).await,
        None => {
            console.say(format_args!(
                "the running pipeline will send {} again",
                counted(announcements.len() as u64, "file")
            ));
            Ok(true)
        }
    }
}

/// Leaves the announcements in the input port. Returns the output if no running copy will take them.
fn request(
    pipeline: &Pipeline,
    announcements: &[Announcement],
) -> Result<Option<Arc<dyn Output>>, OutputError> {
    if pipeline.output.brokers.is_some() {
        let output = KafkaOutput::connect(pipeline)?;
        output.announce(announcements)?;
        return Ok(output.is_unattended().then(|| Arc::new(output) as _));
    }
    FolderOutput::request(pipeline, announcements)?;
    Ok(FolderOutput::open_if_free(pipeline)?.map(|output| Arc::new(output) as _))
}

async fn work(
    pipeline: Pipeline,
    output: Arc<dyn Output>,
    end: Until,
    console: &Console,
) -> Outcome {
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let stop = async {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    };
    let destination = match &pipeline.output.brokers {
        Some(brokers) => format!("the topics {}.* at {brokers}", pipeline.name),
        None => pipeline.output.dir.display().to_string(),
    };
    console.say(format_args!(
        "writing to {destination}{}",
        if end == Until::Stopped { "; Ctrl-C stops" } else { "" }
    ));

    let (run, started) = (Run::new(pipeline, output), Instant::now());
    let progress = run.progress();
    let result = tokio::select! {
        result = run.until(end, stop) => result,
        never = show(&progress, console) => never,
    };
    console.finish(&progress.summary(), started.elapsed());
    // A service that is told to stop has not failed because some file once did.
    Ok(result.map(|summary| end == Until::Stopped || summary.failed + summary.unmoved == 0)?)
}

async fn show<T>(progress: &Progress, console: &Console) -> T {
    console.show_bar("{spinner} {wide_bar} {pos}/{len} files, {msg}");
    loop {
        let summary = progress.summary();
        console.bar.set_length(summary.files() + summary.waiting);
        console.bar.set_position(summary.files());
        console.bar.set_message(format!(
            "{}, {} invalid",
            counted(summary.records, "record"),
            HumanCount(summary.invalid)
        ));
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}
