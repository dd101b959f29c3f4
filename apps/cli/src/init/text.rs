//! The pipeline file that `init` writes.

use std::path::Path;

use serde_json::Value;

use super::look::{Found, Pinned, Sort, Unread};
use crate::console::{counted, printable};

pub(super) fn pipeline(folder_name: &str, input: &Path, out: &str, found: &Found) -> String {
    let is_allowed = |each: &char| each.is_ascii_alphanumeric() || "_-".contains(*each);
    let name: String = folder_name.replace(' ', "-").chars().filter(is_allowed).take(60).collect();
    let name = literal(&if name.is_empty() { "files" } else { &name }.into());
    let input = literal(&input.to_string_lossy().into());
    let mut text = format!(
        r#"# `twoport check` finds mistakes in this file, and `twoport readers` explains the options.

# The prefix of the Kafka topics.
name = {name}
# A file with more than this share of invalid records fails: its parser is likely the wrong one.
max_invalid_share = 0.5

[[inputs]]
path = {input}
# Files stay where they are, unless they have somewhere to go.
# archive = "archive"
# failed = "failed"
"#
    );
    let mut names = Vec::new();
    found.parsers.iter().for_each(|sort| text += &parser(sort, &mut names));
    if found.parsers.is_empty() {
        text += "\n# No file could be read yet, so this is a start.\n[[parsers]]\nparser_type = \"csv\"\nfiles = \"*.csv\"\n";
    }
    found.unread.iter().for_each(|unread| text += &stub(unread));
    format!(
        r#"{text}
[output]
# Records, invalid tuples and metrics go to this folder, or with `brokers` to Kafka.
dir = "{out}"
# brokers = "localhost:9092"
"#
    )
}

/// As TOML, with nothing in it that would read the environment.
fn literal(value: &Value) -> String {
    let value = toml::Value::try_from(value).expect("text, booleans and lists of them are TOML");
    let text = value.to_string();
    let is_variable = |rest: &str| {
        rest.split_once('}').is_some_and(|(name, _)| {
            name.starts_with(|first: char| !first.is_ascii_digit())
                && name.chars().all(|each| each.is_ascii_alphanumeric() || each == '_')
        })
    };
    let mut pieces = text.split("${");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, rest| text + if is_variable(rest) { "$${" } else { "${" } + rest)
}

fn comment(text: &str) -> String {
    format!("# {}\n", printable(text))
}

fn parser(sort: &Sort, names: &mut Vec<String>) -> String {
    let example = &sort.samples[0].0;
    let (parsed, invalid) = sort.samples.iter().fold((0, 0), |(parsed, invalid), (_, sample)| {
        (parsed + sample.counts.parsed, invalid + sample.counts.invalid)
    });
    let (files, records) = (counted(sort.files as u64, "file"), counted(parsed, "record"));
    let read = match sort.samples.len() {
        all if all == sort.files => String::new(),
        some => format!(" in {some} of them"),
    };
    let mut text = format!(
        "\n{}",
        comment(&format!("{files}, such as {example}: {records} and {invalid} invalid{read}."))
    );
    text.extend(sort.notes.iter().map(|note| comment(note)));

    let base = example.rsplit('/').next().unwrap_or(example);
    let word = base
        .split(|each: char| !each.is_alphabetic())
        .find(|word| !word.is_empty())
        .unwrap_or(sort.reader);
    let number = names.iter().filter(|name| *name == word).count();
    names.push(word.to_owned());
    let name = if number == 0 { word.to_owned() } else { format!("{word} {}", number + 1) };
    let globs =
        if let [one] = &sort.globs[..] { one.as_str().into() } else { sort.globs.clone().into() };
    let keys =
        [("parser_name", &name.into()), ("parser_type", &sort.reader.into()), ("files", &globs)];
    text += "[[parsers]]\n";
    for (key, value) in
        keys.into_iter().chain(sort.options.iter().map(|(key, value)| (&**key, value)))
    {
        text += &format!("{key} = {}\n", literal(value));
    }
    if !sort.columns.is_empty() {
        text += "# A row whose cell does not fit its type is invalid. With `strict`, so is one with a number such as 007.\n# Make codes `string`.\n";
        let settings = sort.settings();
        if !settings.is_empty() {
            text += "# Each file must show by itself how it means 01/02/2026 or 1.200, or that row is invalid.\n# If all will be written as these are, take the # off:\n";
            text.extend(settings.into_iter().map(comment));
        }
        text += "column_data_types = [\n";
        for column @ Pinned { name, kind, why } in &sort.columns {
            let strict = if column.is_number() { ", strict = true" } else { "" };
            let why = why.as_ref().map_or("\n".into(), |why| format!(" {}", comment(why)));
            text += &format!(
                "  {{ column_name = {}, data_type = \"{kind}\"{strict} }},{why}",
                literal(&name.as_str().into())
            );
        }
        text += "]\n";
    }
    text
}

fn stub(unread: &Unread) -> String {
    let Unread { glob, files, reader, why } = unread;
    let lines = [
        format!("{} cannot be read yet: {why}.", counted(*files as u64, "file")),
        "[[parsers]]".into(),
        match reader {
            Some(reader) => format!("parser_type = \"{reader}\""),
            None => "parser_type = \"attachment\"   # or \"csv\", \"asn1\", \"structure\"".into(),
        },
        format!("files = {}", literal(&glob.as_str().into())),
    ];
    lines.iter().fold("\n".into(), |text, line| text + &comment(line))
}
