//! Standard error: the progress bar, the log and the summary.

use std::fmt::Display;
use std::io::{self, Write};
use std::time::Duration;

use indicatif::{HumanCount, ProgressBar, ProgressDrawTarget, ProgressStyle};
use tracing::Level;
use twoport::chain::Summary;

/// Draws only on a terminal, and only once [`show_bar`](Self::show_bar) is called.
#[derive(Clone)]
pub(crate) struct Console {
    pub bar: ProgressBar,
}

impl Console {
    pub fn start(verbose: u8) -> Self {
        let console = Self { bar: ProgressBar::hidden() };
        let (writer, level) = (
            console.clone(),
            [Level::WARN, Level::INFO, Level::DEBUG][usize::from(verbose.min(2))],
        );
        // A program that embeds the command line may have a subscriber of its own.
        let _ = tracing_subscriber::fmt()
            .with_max_level(level)
            .with_target(false)
            .with_writer(move || writer.clone())
            .try_init();
        console
    }

    pub fn show_bar(&self, template: &str) {
        self.bar.set_style(
            ProgressStyle::with_template(template).expect("the templates are constants"),
        );
        self.bar.set_draw_target(ProgressDrawTarget::stderr());
        if !self.bar.is_hidden() {
            self.bar.enable_steady_tick(Duration::from_millis(100));
        }
    }

    /// Writes one line above the bar.
    pub fn say(&self, line: impl Display) {
        let _ = self.clone().write_all(format!("{line}\n").as_bytes());
    }

    /// Takes the bar away, and sums up.
    pub fn finish(&self, summary: &Summary, took: Duration) {
        self.bar.finish_and_clear();
        let others = [
            (summary.failed, "failed"),
            (summary.skipped, "skipped"),
            (summary.duplicate, "duplicate"),
            (summary.unmoved, "not moved"),
        ];
        let others: String = others
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!(", {} {what}", HumanCount(*count)))
            .collect();
        let (done, records) = (counted(summary.done, "file"), counted(summary.records, "record"));
        self.say(format_args!(
            "{done} done{others}; {records}, {} invalid; {:.2} s",
            HumanCount(summary.invalid),
            took.as_secs_f64()
        ));
    }
}

pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}

/// `text` with its control characters spelled out, so that a file cannot steer the terminal.
pub(crate) fn printable(text: &str) -> String {
    text.chars()
        .map(
            |each| {
                if each.is_control() { each.escape_default().to_string() } else { each.to_string() }
            },
        )
        .collect()
}

impl Write for Console {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bar.suspend(|| io::stderr().write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
