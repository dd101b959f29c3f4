//! One run of the program, under its limits.

use std::fs::File;
use std::io::{self, BufRead, Seek, Write};
use std::os::unix::fs::FileExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};
use twoport_core::{ConfigError, ReadError, Source};

use crate::CommandOptions;

/// An argument that stands for the path of the file's copy.
const FILE: &str = "{file}";
/// Of standard error, this many of the last bytes are reported.
const REMARK_BYTES: u64 = 1000;
const LONGEST_PAUSE: Duration = Duration::from_millis(20);

pub(crate) struct Program {
    path: PathBuf,
    folder: PathBuf,
    timeout: Duration,
    options: CommandOptions,
}

/// Takes with it whatever the program has started.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        let _ = self.0.wait();
    }
}

impl Program {
    pub fn new(options: CommandOptions, folder: &Path) -> Result<Self, ConfigError> {
        let mistake = |key: &str, message: String| ConfigError::new(message).within(key);
        let name = options
            .command
            .first()
            .ok_or_else(|| mistake("command", "must name a program".into()))?;
        let folder = std::path::absolute(folder.join("."))
            .map_err(|error| mistake("command", error.to_string()))?;
        let places = match name.contains('/') {
            true => vec![folder.clone()],
            false => std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect(),
        };
        let path = places.into_iter().map(|place| place.join(name)).find(|path| path.is_file());
        let path = path.ok_or_else(|| {
            mistake(
                "command",
                format!("there is no program `{name}`; each argument is an item of its own, and a script needs its interpreter or `./`"),
            )
        })?;
        let timeout = Duration::try_from_secs_f64(options.timeout.unwrap_or(60.0))
            .ok()
            .filter(|timeout| !timeout.is_zero());
        let timeout = timeout
            .ok_or_else(|| mistake("timeout", "must be a number of seconds above 0".into()))?;
        Ok(Self { path, folder, timeout, options })
    }

    /// Gives all that it printed, from the start, and the end of its standard error.
    pub fn run(&self, source: &Source) -> Result<(File, Option<String>), ReadError> {
        // A copy cannot change or grow meanwhile, and is there for a member or an object too.
        let extension = Path::new(&source.origin().file.name)
            .extension()
            .map(|own| format!(".{:.20}", own.to_string_lossy()));
        let mut copy = tempfile::Builder::new()
            .suffix(&extension.unwrap_or_default())
            .tempfile()
            .map_err(ReadError::Outage)?;
        let mut input = source.cursor();
        while let bytes @ [_, ..] = input.fill_buf()? {
            let count = copy.write(bytes).map_err(ReadError::Outage)?;
            input.consume(count);
        }
        let files = || {
            let (output, errors) = (tempfile::tempfile()?, tempfile::tempfile()?);
            let mut command = Command::new(&self.path);
            command.stdin(copy.reopen()?).stdout(output.try_clone()?).stderr(errors.try_clone()?);
            io::Result::Ok((command, output, errors))
        };
        let (mut command, mut output, errors) = files().map_err(ReadError::Outage)?;
        let arguments = self.options.command[1..]
            .iter()
            .map(|each| if each == FILE { copy.path() } else { Path::new(each) });
        command
            .args(arguments)
            .current_dir(&self.folder)
            .env("TWOPORT_FILE", json!(**source.origin()).to_string())
            .env("TWOPORT_OPTIONS", Value::from(self.options.options.clone()).to_string())
            // Ctrl-C is for Twoport, and must not look like the program's failure.
            .process_group(0);
        let child = command.spawn().map_err(|error| {
            ReadError::file(
                "command",
                format!("{} cannot be started: {error}", self.path.display()),
            )
        })?;
        let status = self.wait(Running(child), source, [&output, &errors])?;

        let remarks = last_of(&errors).map_err(ReadError::Outage)?;
        if status.signal() == Some(Signal::TERM.as_raw()) {
            // As when a service manager stops everything, which says nothing against the file.
            return Err(ReadError::Outage(io::Error::other("the program was told to stop")));
        } else if !status.success() {
            let remarks = remarks.map(|remarks| format!(": {remarks}")).unwrap_or_default();
            return Err(ReadError::file(
                "command",
                format!("the program ended with {status}{remarks}"),
            ));
        }
        output.rewind().map_err(ReadError::Outage)?;
        Ok((output, remarks))
    }

    fn wait(
        &self,
        mut running: Running,
        source: &Source,
        outputs: [&File; 2],
    ) -> Result<ExitStatus, ReadError> {
        let limit =
            self.options.max_output_size.unwrap_or(source.len().saturating_mul(200).max(1 << 30));
        let (mut printed, mut since, mut pause) = (0, Instant::now(), LONGEST_PAUSE / 100);
        loop {
            let status = running.0.try_wait().map_err(ReadError::Outage)?;
            let [records, remarks] =
                outputs.map(|file| file.metadata().map_or(0, |metadata| metadata.len()));
            if records + remarks > limit {
                return Err(ReadError::file(
                    "too_large",
                    format!("the program printed more than {limit} bytes; see `max_output_size`"),
                ));
            } else if let Some(status) = status {
                return Ok(status);
            } else if records > printed {
                (printed, since) = (records, Instant::now());
            } else if since.elapsed() > self.timeout {
                return Err(ReadError::file(
                    "timeout",
                    format!("the program printed nothing for {:?}; see `timeout`", self.timeout),
                ));
            }
            // A source refuses to be read once its chain is stopping.
            source.read_at(&mut [0], 0)?;
            std::thread::sleep(pause);
            pause = LONGEST_PAUSE.min(pause * 5 / 4);
        }
    }
}

fn last_of(file: &File) -> io::Result<Option<String>> {
    let length = file.metadata()?.len();
    let mut bytes = vec![0; length.min(REMARK_BYTES) as usize];
    file.read_exact_at(&mut bytes, length.saturating_sub(REMARK_BYTES))?;
    Ok(Some(String::from_utf8_lossy(&bytes).trim().to_owned()).filter(|text| !text.is_empty()))
}
