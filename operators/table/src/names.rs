//! From a header's cells to column names.

use std::collections::{HashMap, HashSet};

use twoport_core::Failure;

/// The most columns that a table may have: Excel's own limit.
pub const MOST_COLUMNS: usize = 16_384;

/// Outputs add a column of this name.
const RESERVED: &str = "_source";

/// Names that are trimmed and unique: a blank one becomes `Unnamed: 3`, and a second `x` becomes `x.1`.
pub fn column_names(header: &[impl AsRef<str>]) -> Result<Vec<String>, Failure> {
    if header.len() > MOST_COLUMNS {
        let message =
            format!("the header has {} columns; the limit is {MOST_COLUMNS}", header.len());
        return Err(Failure::new("too_many_columns", message));
    }
    let written: HashSet<&str> = header.iter().map(|cell| cell.as_ref().trim()).collect();
    let mut repeats = HashMap::from([(RESERVED.to_owned(), 0)]);
    let names = header.iter().enumerate().map(|(index, cell)| {
        let name = match cell.as_ref().trim() {
            "" => format!("Unnamed: {index}"),
            name => name.to_owned(),
        };
        let Some(count) = repeats.get_mut(&name) else {
            repeats.insert(name.clone(), 0);
            return name;
        };
        loop {
            *count += 1;
            let numbered = format!("{name}.{count}");
            if !written.contains(numbered.as_str()) {
                return numbered;
            }
        }
    });
    Ok(names.collect())
}
