//! The fault test: files keep arriving while copies are killed, frozen, stopped and started and the
//! broker goes down. Afterwards every tuple must be there exactly once.
//!
//! `FAULT_KILLS` (12) says how long it goes on, and `FAULT_SEED` (1) picks the files and the faults.

mod branched;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use fastrand::Rng;
use rustix::process::Signal;
use serde::Deserialize;

use crate::support::broker::Private;
use crate::support::{Copy, Site, pause, wait_until};

/// Each row whose number this divides is bad.
const BAD_EVERY: u64 = 997;

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "watches processes through /proc")]
fn on_a_folder() {
    Trial::new(Site::folder(), None, filler).run().check();
}

#[test]
#[ignore = "needs Java and Maven, for a broker of its own"]
fn on_kafka() {
    let broker = Private::start(2);
    Trial::new(kafka_site(&broker), Some(&broker), filler).run().check();
}

fn filler(n: u64) -> String {
    format!("filler, to make blocks\n{n}")
}

fn kafka_site(broker: &Private) -> Site {
    let mut site = Site::on(&broker.address());
    site.config["output"]["partitions"] = 4.into();
    site.config["output"]["kafka"]["session.timeout.ms"] = 1500.into();
    site
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    KillAtWork,
    KillAtStart,
    Leave,
    Join,
    Freeze,
    BrokerCrash,
    BrokerRestart,
}

struct Trial<'a> {
    site: Site,
    broker: Option<&'a Private>,
    /// The column `x` of the row `n`.
    text: fn(u64) -> String,
    random: Rng,
    copies: Vec<Copy>,
    /// How many rows each file has.
    files: BTreeMap<String, u64>,
    faults: BTreeMap<Fault, u64>,
}

impl<'a> Trial<'a> {
    fn new(mut site: Site, broker: Option<&'a Private>, text: fn(u64) -> String) -> Self {
        site.config["inputs"][0]["archive"] = "archive".into();
        site.config["output"]["commit_interval"] = 0.01.into();
        let copies = (0..if broker.is_some() { 2 } else { 1 }).map(|_| site.watch()).collect();
        let random = Rng::with_seed(setting("FAULT_SEED", 1));
        Self { site, broker, text, random, copies, files: BTreeMap::new(), faults: BTreeMap::new() }
    }

    fn run(mut self) -> Self {
        use Fault::*;
        let mut deck = Vec::new();
        while self.count(KillAtWork) + self.count(KillAtStart) < setting("FAULT_KILLS", 12)
            || !deck.is_empty()
        {
            // Dealt from a deck, so that even a short run has every kind.
            if deck.is_empty() {
                deck = [
                    [KillAtWork; 10].as_slice(),
                    &[KillAtStart, KillAtStart, Leave, Freeze, Freeze],
                ]
                .concat();
                let outage = if self.count(BrokerCrash) > self.count(BrokerRestart) {
                    BrokerRestart
                } else {
                    BrokerCrash
                };
                deck.extend(self.broker.iter().flat_map(|_| [Join, outage]));
                self.random.shuffle(&mut deck);
            }
            let fault = deck.pop().unwrap();
            *self.faults.entry(fault).or_default() += 1;
            let started = Instant::now();
            self.inflict(fault);
            println!("{fault:?}: {:.1?}", started.elapsed());
        }
        self.wait_until_archived();
        self.copies.drain(..).for_each(|copy| drop(copy.terminate()));
        self
    }

    fn count(&self, fault: Fault) -> u64 {
        self.faults.get(&fault).copied().unwrap_or(0)
    }

    fn inflict(&mut self, fault: Fault) {
        let busy = self.deliver_and_find_the_reader();
        pause(self.random.u64(..if self.broker.is_some() { 60 } else { 15 }));
        match fault {
            Fault::KillAtWork => drop(self.copies.remove(busy)),
            Fault::KillAtStart => {
                self.copies.remove(busy).terminate();
                let starting = self.site.watch();
                pause(self.random.u64(..if self.broker.is_some() { 1000 } else { 30 }));
                drop(starting);
            }
            Fault::Leave => drop(self.copies.remove(busy).terminate()),
            Fault::Join => self.copies.push(self.site.watch()),
            Fault::Freeze => {
                self.copies[busy].signal(Signal::STOP);
                match self.broker {
                    Some(_) => self.wait_until_archived(),
                    None => drop(self.site.once(2).saying("another copy")),
                }
                self.copies[busy].signal(Signal::CONT);
                pause(200);
            }
            Fault::BrokerCrash | Fault::BrokerRestart => {
                // A copy that finds no broker when it starts gives up.
                self.copies.iter().for_each(Copy::wait_until_running);
                let broker = self.broker.unwrap();
                broker.run(if fault == Fault::BrokerCrash { "crash" } else { "stop" });
                broker.run("start");
            }
        }
        while self.copies.len() < if self.broker.is_some() { 2 } else { 1 } {
            self.copies.push(self.site.watch());
        }
    }

    /// Delivers one long file and some short ones, and returns a copy that is in the middle of it.
    fn deliver_and_find_the_reader(&mut self) -> usize {
        self.copies.iter().for_each(Copy::wait_until_running);
        let before: Vec<_> = self.copies.iter().map(Copy::bytes_read).collect();
        let mut sizes: Vec<_> =
            (0..self.random.usize(..6)).map(|_| self.random.u64(1..40)).collect();
        sizes.push(self.random.u64(40_000..90_000));
        let mut size = 0;
        for rows in sizes {
            let row = |n| {
                if n % BAD_EVERY == 0 {
                    format!("bad {n}\n")
                } else {
                    format!("{n},\"{}\"\n", (self.text)(n))
                }
            };
            let name = format!("{:05}.csv", self.files.len());
            let text = "n,x\n".to_owned() + &(0..rows).map(row).collect::<String>();
            size = text.len() as u64;
            self.site.deliver(&name, text);
            self.files.insert(name, rows);
        }
        // A file is read twice: for its types, and for its rows.
        let (started, enough) = (Instant::now(), self.random.u64(size..size * 19 / 10));
        loop {
            let busy = self
                .copies
                .iter()
                .zip(&before)
                .position(|(copy, before)| copy.bytes_read() > before + enough);
            if busy.is_some() || self.site.list("inbox").is_empty() {
                return busy.unwrap_or(0);
            }
            assert!(!self.copies.iter_mut().any(Copy::has_ended), "a copy ended by itself");
            assert!(started.elapsed() < Duration::from_secs(120), "no copy reads");
            pause(1);
        }
    }

    fn wait_until_archived(&self) {
        wait_until("every file is archived", || self.site.list("inbox").is_empty());
    }

    fn check(&self) {
        #[derive(Deserialize)]
        struct Message {
            n: Option<u64>,
            raw: Option<String>,
            _source: Source,
        }
        #[derive(Deserialize)]
        struct Source {
            file: String,
            record: u64,
        }

        let mut total = 0;
        for (port, is_bad) in [("records", false), ("invalid", true)] {
            let rows = |&rows: &u64| (0..rows).filter(move |n| (n % BAD_EVERY == 0) == is_bad);
            let mut expected: BTreeMap<_, _> =
                self.files.iter().map(|(name, count)| (name, rows(count))).collect();
            self.site.each_message(port, |message| {
                let Message { n, raw, _source: Source { file, record } } =
                    serde_json::from_slice(message).expect("not exactly once: a message is torn");
                let row = n.or_else(|| raw?.strip_prefix("bad ")?.parse().ok());
                let next = expected.get_mut(&file).unwrap().next();
                assert_eq!((row, Some(record)), (next, next), "not exactly once: {port} of {file}");
                total += 1;
            });
            for (file, rest) in &mut expected {
                assert_eq!(rest.next(), None, "not exactly once: {port} of {file} are missing");
            }
        }

        let mut metrics = self.site.messages("metrics");
        metrics.sort_by_key(|each| each["file"]["name"].to_string());
        let closing = |each: &serde_json::Value| {
            format!(
                "{} {} {} {}",
                each["file"]["name"], each["status"], each["emitted"], each["invalid"]
            )
        };
        let bad = |rows: u64| rows.div_ceil(BAD_EVERY);
        let expected = self
            .files
            .iter()
            .map(|(name, &rows)| format!("{name:?} \"done\" {} {}", rows - bad(rows), bad(rows)));
        assert_eq!(
            metrics.iter().map(closing).collect::<Vec<_>>(),
            expected.collect::<Vec<_>>(),
            "not exactly once: metrics"
        );
        assert!(
            self.site.list("archive").iter().eq(self.files.keys()),
            "each file is archived once"
        );

        let resumed = metrics.iter().filter(|each| each["sentBefore"].is_u64()).count();
        println!(
            "{:?}: {total} tuples of {} files exactly once; {resumed} files resumed half-way",
            self.faults,
            self.files.len()
        );
    }
}
