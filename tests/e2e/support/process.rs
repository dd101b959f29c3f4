//! The program as a child process.

use std::fs::File;
use std::io::{Read, Seek};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::wait_until;

pub fn twoport() -> Command {
    Command::new(env!("CARGO_BIN_EXE_twoport"))
}

/// Killed when it is dropped.
pub struct Copy {
    child: Child,
    stdout: File,
    stderr: tempfile::NamedTempFile,
}

#[derive(Debug)]
pub struct Ended {
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Copy {
    pub fn start(command: &mut Command) -> Self {
        let (stdout, stderr) =
            (tempfile::tempfile().unwrap(), tempfile::NamedTempFile::new().unwrap());
        command
            .stdin(Stdio::null())
            .stdout(stdout.try_clone().unwrap())
            .stderr(stderr.reopen().unwrap());
        Self { child: command.spawn().unwrap(), stdout, stderr }
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.stderr).unwrap()
    }

    /// Until it has reached its output, after which SIGTERM is handled.
    pub fn wait_until_running(&self) {
        wait_until("the copy is running", || self.log().contains("writing to"));
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// How many bytes it has read from files.
    pub fn bytes_read(&self) -> u64 {
        let io =
            std::fs::read_to_string(format!("/proc/{}/io", self.child.id())).unwrap_or_default();
        io.split_whitespace().nth(1).map_or(0, |count| count.parse().unwrap())
    }

    #[track_caller]
    pub fn end(mut self) -> Ended {
        wait_until("the program ends", || self.has_ended());
        let mut stdout = Vec::new();
        self.stdout.rewind().and_then(|()| self.stdout.read_to_end(&mut stdout)).unwrap();
        Ended { code: self.child.wait().unwrap().code(), stdout, stderr: self.log() }
    }

    #[track_caller]
    pub fn terminate(self) -> Ended {
        self.wait_until_running();
        self.signal(Signal::TERM);
        self.end().with_code(0)
    }
}

impl Drop for Copy {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
        if std::thread::panicking() {
            eprintln!("--- log of process {}:\n{}", self.child.id(), self.log());
        }
    }
}

impl Ended {
    #[track_caller]
    pub fn with_code(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn saying(self, words: &str) -> Self {
        assert!(self.stderr.contains(words), "no {words:?} in:\n{}", self.stderr);
        self
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.stdout).unwrap()
    }

    pub fn lines(&self) -> Vec<Value> {
        self.text().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}
