//! The `twoport` program from outside. Tests that need Apache Kafka are ignored unless asked for:
//!
//! ```sh
//! tests/kafka start && cargo test --workspace -- --include-ignored
//! ```

/// Makes each named `fn(Site)` a test on the folder output and a test on Apache Kafka.
macro_rules! on_both_outputs {
    ($($test:ident),* $(,)?) => {
        mod folder {
            $(#[test] fn $test() { super::$test(crate::support::Site::folder()) })*
        }
        mod kafka {
            $(#[test] #[ignore = "needs `tests/kafka start`"] fn $test() { super::$test(crate::support::Site::kafka()) })*
        }
    };
}

mod archive;
mod binary;
mod branches;
mod chains;
mod faults;
mod folder;
mod formats;
mod in_code;
mod kafka;
mod limits;
mod operating;
mod read;
mod run;
mod seen_before;
mod setup;
mod stores;
mod support;
mod tables;
mod watch;
