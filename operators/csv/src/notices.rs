//! What the metrics tuple tells people about a file that was read.

use twoport_charset::Charset;
use twoport_core::{ReadError, Source};

use crate::encoding::Text;
use crate::head::Head;

pub(crate) fn guessed_encoding(text: &Text) -> Option<String> {
    (text.is_guessed && text.charset != Charset::UTF_8).then(|| {
        let name = text.charset.name();
        format!(
            "the file is not UTF-8, and was read as {name}; if that is wrong, set `file_encoding`"
        )
    })
}

pub(crate) fn totals(source: &Source, head: &Head) -> Result<Option<String>, ReadError> {
    let from = source.len().saturating_sub(4 << 10).max(head.data.offset);
    let mut end = vec![0; (source.len() - from) as usize];
    source.read_at(&mut end, from)?;
    let end = String::from_utf8_lossy(&end);
    let label = end.rsplit(['\r', '\n']).find_map(|line| {
        let mut cells =
            line.split(&head.dialect.separator).map(|cell| cell.trim_matches([' ', '"']));
        cells.find(|cell| !cell.is_empty())
    });
    Ok(label.and_then(twoport_table::totals_message))
}

pub(crate) fn rows_within_quotes(line: u64) -> String {
    format!(
        "the record on line {line} has a quoted field whose lines all look like rows; if a quote was left \
         open there, close it, or set `quote` to \"\" for a file that does not use quoting"
    )
}
