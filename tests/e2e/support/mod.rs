//! A folder with a pipeline in it, and the ways to run it and to see what it sent.

pub mod broker;
pub mod embedded;
mod process;
pub mod store;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub use self::process::{Copy, Ended, twoport};

/// Far longer than anything takes, so that only a hang reaches it.
const PATIENCE: Duration = Duration::from_secs(120);

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

#[track_caller]
pub fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub fn pause(milliseconds: u64) {
    std::thread::sleep(Duration::from_millis(milliseconds));
}

/// A file with the one column `n`.
pub fn numbers(range: std::ops::Range<u64>) -> String {
    range.fold("n\n".to_owned(), |text, n| text + &n.to_string() + "\n")
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    packed.write_all(bytes).and_then(|()| packed.finish()).unwrap()
}

/// The value at the JSON pointer `at` in each message.
pub fn pick(messages: &[Value], at: &str) -> Value {
    messages.iter().map(|message| message.pointer(at).cloned().unwrap_or_default()).collect()
}

pub struct Site {
    dir: tempfile::TempDir,
    /// The pipeline, saved whenever it is used.
    pub config: Value,
}

impl Site {
    pub fn folder() -> Self {
        let config = json!({
            "name": format!("test-{:012x}", fastrand::u64(..1 << 48)),
            "chains": 2,
            "scan_interval": 0.05,
            "inputs": [{"path": "inbox", "settle": 0}],
            "parsers": [{"parser_type": "csv"}],
            "output": {},
        });
        let dir = tempfile::tempdir().unwrap();
        fs::create_dir(dir.path().join("inbox")).unwrap();
        Self { dir, config }
    }

    pub fn kafka() -> Self {
        Self::on(&broker::shared())
    }

    pub fn on(brokers: &str) -> Self {
        let mut site = Self::folder();
        let quick_takeover = json!({"session.timeout.ms": 2000, "heartbeat.interval.ms": 200});
        site.config["output"] =
            json!({"brokers": brokers, "partitions": 2, "kafka": quick_takeover});
        site
    }

    pub fn name(&self) -> &str {
        self.config["name"].as_str().unwrap()
    }

    pub fn brokers(&self) -> Option<&str> {
        self.config["output"]["brokers"].as_str()
    }

    pub fn topic(&self, suffix: &str) -> String {
        format!("{}.{suffix}", self.name())
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.dir.path().join(relative)
    }

    /// Writes a file in place.
    pub fn write(&self, relative: impl AsRef<Path>, text: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// Puts a whole new file into the inbox at once.
    pub fn deliver(&self, name: &str, text: impl AsRef<[u8]>) {
        self.write("upload", text);
        self.rename("upload", &format!("inbox/{name}"));
    }

    pub fn append(&self, name: &str, text: &str) {
        let mut file =
            fs::File::options().append(true).open(self.path("inbox").join(name)).unwrap();
        file.write_all(text.as_bytes()).unwrap();
    }

    pub fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    /// The names in a folder, sorted; none if it does not exist.
    pub fn list(&self, relative: impl AsRef<Path>) -> Vec<String> {
        let entries = fs::read_dir(self.path(relative)).into_iter().flatten();
        let mut names: Vec<_> = entries
            .map(|entry| entry.unwrap().file_name().to_string_lossy().into_owned())
            .collect();
        names.sort();
        names
    }

    pub fn pipeline(&self) -> PathBuf {
        self.write("pipeline.new", self.config.to_string());
        self.rename("pipeline.new", "pipeline.json");
        self.path("pipeline.json")
    }

    /// `twoport COMMAND pipeline.json ARGS…`, started from another folder.
    pub fn start(&self, command: &str, args: &[&str]) -> Copy {
        Copy::start(twoport().arg(command).arg(self.pipeline()).args(args))
    }

    pub fn watch(&self) -> Copy {
        self.start("run", &[])
    }

    /// `run --once`, which must end with `code`.
    #[track_caller]
    pub fn once(&self, code: i32) -> Ended {
        self.start("run", &["--once"]).end().with_code(code)
    }

    /// Hands over each committed message of a port, read without any of Twoport's code.
    pub fn each_message(&self, port: &str, mut take: impl FnMut(&[u8])) {
        match self.brokers() {
            Some(brokers) => {
                broker::each_message(brokers, &self.topic(port), |_, value| take(value))
            }
            None => {
                let folder = self.path("out").join(port);
                for name in self.list(&folder) {
                    fs::read_to_string(folder.join(name))
                        .unwrap()
                        .lines()
                        .for_each(|line| take(line.as_bytes()));
                }
            }
        }
    }

    pub fn messages(&self, port: &str) -> Vec<Value> {
        let mut messages = Vec::new();
        self.each_message(port, |message| messages.push(serde_json::from_slice(message).unwrap()));
        messages
    }

    /// The value at `at` in each message of `port`.
    pub fn picked(&self, port: &str, at: &str) -> Value {
        pick(&self.messages(port), at)
    }

    /// The column `n` of all records, sorted, since files are not in order among themselves.
    pub fn numbers(&self) -> Vec<u64> {
        let mut numbers: Vec<_> =
            self.messages("records").iter().map(|record| record["n"].as_u64().unwrap()).collect();
        numbers.sort_unstable();
        numbers
    }

    #[track_caller]
    pub fn wait_for(&self, port: &str, count: usize) {
        wait_until(&format!("{port} has {count} messages"), || self.messages(port).len() >= count);
    }
}
