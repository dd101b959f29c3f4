//! `twoport run` and `twoport replay`.

use std::sync::Arc;
use std::time::{Duration, Instant};

use indicatif::HumanCount;
use twoport::Registry;
use twoport::chain::{
    Announcement, FolderOutput, Output, OutputError, Pipeline, Progress, Queue, Run, Until,
};
use twoport::kafka::KafkaOutput;
use twoport_monitor::{Listener, Monitor};

use crate::args::{ReplayArgs, RunArgs};
use crate::console::{Console, counted};
use crate::exit::{Outcome, before_start, stop_signal};

pub(crate) async fn run(args: RunArgs, registry: &Registry, console: &Console) -> Outcome {
    let pipeline = args.pipeline.load_with(registry, |pipeline, mistakes, _| {
        mistakes.note(pipeline.check_inputs());
    })?;
    let token = std::env::var("TWOPORT_TOKEN").ok().filter(|token| !token.is_empty());
    let listener = args.listen.map(|address| Listener::bind(&address, token)).transpose()?;
    let output = twoport::connect(&pipeline).map_err(before_start)?;
    let end = if args.once { Until::Done } else { Until::Stopped };
    work(pipeline, output, end, listener, console).await
}

pub(crate) async fn replay(args: ReplayArgs, registry: &Registry, console: &Console) -> Outcome {
    let pipeline = args.pipeline.load(registry)?;
    let announcements = args
        .files
        .iter()
        .map(|file| Announcement::replay(&pipeline, file))
        .collect::<Result<Vec<_>, _>>()?;
    match request(&pipeline, &announcements).map_err(before_start)? {
        Some(output) => work(pipeline, output, Until::Drained, None, console).await,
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
    listener: Option<Listener>,
    console: &Console,
) -> Outcome {
    let stop = stop_signal()?;
    let destination = match &pipeline.output.brokers {
        Some(brokers) => format!("the topics {}.* at {brokers}", pipeline.name),
        None => pipeline.output.dir.display().to_string(),
    };
    console.say(format_args!(
        "writing to {destination}{}",
        if end == Until::Stopped { "; Ctrl-C stops" } else { "" }
    ));

    let monitor = listener.map(|listener| (listener, Monitor::new(&pipeline.name)));
    let (mut run, started) = (Run::new(pipeline, output.clone()), Instant::now());
    let progress = run.progress();
    if let Some((listener, monitor)) = monitor {
        console.say(format_args!("serving http://{}/", listener.address()?));
        run = run.observed_by(Arc::new(monitor.clone()));
        tokio::spawn(listener.serve(monitor, progress.clone(), output.clone()));
    }
    let result = tokio::select! {
        result = run.until(end, stop) => result,
        never = show(&progress, console) => never,
    };
    if end == Until::Done && progress.summary().files() == 0 && !output.ledger().all().is_empty() {
        console
            .say("nothing is new to this output; `twoport status` lists the files that it has had");
    }
    console.finish(&progress.summary(), started.elapsed());
    // A service that is told to stop has not failed because some file once did.
    Ok(result.map(|summary| {
        end == Until::Stopped || summary.failed + summary.unmoved + summary.forbidden == 0
    })?)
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
