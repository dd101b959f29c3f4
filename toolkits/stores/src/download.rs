//! One version of one object, fetched by ranges as a reader asks for them. What has been fetched
//! is kept in a temporary file, since most readers pass over a file more than once.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex, PoisonError};

use futures::TryStreamExt;
use futures::future::try_join_all;
use object_store::GetOptions;
use object_store::path::Path;
use twoport_core::{Content, Object, ReadError};

use crate::bucket::{Client, blame, object, outage};
use crate::runtime::run;

/// The least that is fetched.
const CHUNK: u64 = 256 << 10;
/// In chunks: the most in one request, and the most that is fetched ahead of a reader that reads straight on.
const LONGEST_REQUEST: usize = 32;
const MOST_AHEAD: usize = 128;

pub(crate) struct Download {
    remote: Arc<Remote>,
    progress: Mutex<Progress>,
}

struct Remote {
    client: Client,
    path: Path,
    object: Object,
    spool: File,
}

struct Progress {
    /// For each chunk.
    is_fetched: Vec<bool>,
    /// The chunks of the last fetch and of those that led straight up to it.
    streak: Range<usize>,
}

impl Download {
    pub fn new(client: Client, path: Path, object: &Object) -> Result<Self, ReadError> {
        let spool = tempfile::tempfile().map_err(ReadError::Outage)?;
        let progress = Progress {
            is_fetched: vec![false; object.size.div_ceil(CHUNK) as usize],
            streak: 0..0,
        };
        Ok(Self {
            remote: Arc::new(Remote { client, path, object: object.clone(), spool }),
            progress: progress.into(),
        })
    }

    /// Fetches the first of `wanted` unless it is there, and gives how far they are there now.
    fn fetch(&self, wanted: Range<usize>) -> Result<usize, ReadError> {
        let Progress { is_fetched, streak } =
            &mut *self.progress.lock().unwrap_or_else(PoisonError::into_inner);
        if !is_fetched[wanted.start] {
            if streak.end != wanted.start {
                streak.start = wanted.start;
            }
            let count = wanted.len().max(wanted.start - streak.start).min(MOST_AHEAD);
            let end = wanted.start
                + is_fetched[wanted.start..]
                    .iter()
                    .take(count)
                    .take_while(|is_fetched| !**is_fetched)
                    .count();
            let requests = (wanted.start..end)
                .step_by(LONGEST_REQUEST)
                .map(|first| self.remote.clone().get(first..end.min(first + LONGEST_REQUEST)));
            run(try_join_all(requests))?;
            is_fetched[wanted.start..end].fill(true);
            streak.end = end;
        }
        Ok(wanted.start + is_fetched[wanted].iter().take_while(|is_fetched| **is_fetched).count())
    }
}

impl Remote {
    async fn get(self: Arc<Self>, chunks: Range<usize>) -> Result<(), ReadError> {
        let Self { client, path, object: pinned, spool } = &*self;
        let (mut at, end) =
            (chunks.start as u64 * CHUNK, pinned.size.min(chunks.end as u64 * CHUNK));
        let if_match = (!pinned.version.is_empty()).then(|| format!("\"{}\"", pinned.version));
        let answer = match client
            .get_opts(
                path,
                GetOptions { range: Some((at..end).into()), if_match, ..GetOptions::default() },
            )
            .await
        {
            Ok(answer) => answer,
            Err(object_store::Error::NotFound { .. }) => return Err(ReadError::Changed),
            Err(error) => return Err(blame(client, path, error).await),
        };
        // Not every store heeds the condition.
        let found = object(answer.meta.clone());
        if (found.size, &found.version) != (pinned.size, &pinned.version) {
            return Err(ReadError::Changed);
        }
        let mut body = answer.into_stream();
        while let Some(bytes) = body.try_next().await.map_err(outage)? {
            spool.write_all_at(&bytes, at).map_err(ReadError::Outage)?;
            at += bytes.len() as u64;
        }
        if at == end { Ok(()) } else { Err(ReadError::Outage(io::ErrorKind::UnexpectedEof.into())) }
    }
}

impl Content for Download {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let end = self.remote.object.size.min(offset + buffer.len() as u64);
        if offset >= end {
            return Ok(0);
        }
        let fetched = self
            .fetch((offset / CHUNK) as usize..end.div_ceil(CHUNK) as usize)
            .map_err(io::Error::other)?;
        self.remote
            .spool
            .read_at(&mut buffer[..(end.min(fetched as u64 * CHUNK) - offset) as usize], offset)
    }
}
