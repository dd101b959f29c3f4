//! What is asked of the source, which may be a store, and how threads share a file.

use std::io;
use std::sync::{Arc, LazyLock, Mutex};

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array};
use parquet::file::properties::WriterProperties;
use serde_json::{Value, json};
use twoport_core::{Content, Failure, Source};

use crate::{batches, written};

const ROWS: i64 = 1_200_000;

struct Store {
    bytes: Vec<u8>,
    /// The length of each request.
    requests: Mutex<Vec<usize>>,
    /// It goes down after so many.
    lasts: usize,
}

impl Content for Store {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let mut requests = self.requests.lock().unwrap();
        requests.push(buffer.len());
        if requests.len() > self.lasts {
            return Err(io::ErrorKind::TimedOut.into());
        }
        self.bytes.read_at(buffer, offset)
    }
}

/// Three columns of 9.6 MB, which hold 1, 2 and 3 times the row's number.
fn file(group: usize) -> Vec<u8> {
    let column =
        |factor| Arc::new(Int64Array::from_iter_values((0..ROWS).map(|n| n * factor))) as ArrayRef;
    let properties = WriterProperties::builder()
        .set_dictionary_enabled(false)
        .set_max_row_group_row_count(Some(group));
    written(vec![("1", column(1)), ("2", column(2)), ("3", column(3))], properties)
}

static ONE_GROUP: LazyLock<Vec<u8>> = LazyLock::new(|| file(ROWS as usize));

/// Checks every value, and gives the requests.
fn fetch(
    bytes: &[u8],
    options: Value,
    threads: usize,
    lasts: usize,
) -> Result<Vec<usize>, Failure> {
    let store = Arc::new(Store { bytes: bytes.to_vec(), requests: Mutex::default(), lasts });
    let origin = twoport_core::Origin::clone(Source::from_bytes("test.parquet", bytes).origin());
    let mut source = Source::new(origin, store.clone());
    source.threads = threads.try_into().unwrap();
    let batches = batches(options, &source)?;
    for (at, field) in batches[0].batch.schema_ref().fields().iter().enumerate() {
        let factor: i64 = field.name().parse().unwrap();
        let values = batches
            .iter()
            .flat_map(|parsed| parsed.batch.column(at).as_primitive::<Int64Type>().values());
        assert!(values.copied().eq((0..ROWS).map(|n| n * factor)));
    }
    Ok(store.requests.lock().unwrap().clone())
}

#[test]
fn bytes_come_once_in_few_large_ranges() {
    for (bytes, most) in [(&*ONE_GROUP, 7), (&file(5000), 5)] {
        for threads in [1, 3] {
            let requests =
                fetch(bytes, json!({"column_names": ["3", "1", "2"]}), threads, usize::MAX)
                    .unwrap();
            assert!(
                requests.len() <= most && requests.iter().all(|&length| length <= 8 << 20),
                "{requests:?}"
            );
            assert!(requests.iter().sum::<usize>() < bytes.len() + (300 << 10));
        }
    }
}

#[test]
fn columns_that_are_not_wanted_are_not_fetched() {
    let requests = fetch(&ONE_GROUP, json!({"column_names": ["2"]}), 2, usize::MAX).unwrap();
    assert!(requests.iter().sum::<usize>() < 10_000_000, "{requests:?}");
}

#[test]
fn an_outage_is_not_held_against_the_file() {
    for (threads, lasts) in [(1, 0), (1, 1), (1, 4), (2, 2), (2, 5)] {
        assert_eq!(fetch(&ONE_GROUP, json!({}), threads, lasts).unwrap_err().code, "outage");
    }
}
